"""Decides which kind of live input a location is, and reads it."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from streamface import Event, Frame, Input, is_url
from streamface_media.finding import PHOTO_ENDINGS
from streamface_media.live import browser, cameras, network
from streamface_media.live.timeline import paced, reconnecting, repeated, within
from streamface_media.photos import read_photo
from streamface_media.reading import read_video
from streamface_vision import browser_camera

if TYPE_CHECKING:
    from streamface_media.decode import Decode


def find(stage: "Decode", location: str) -> Input:
    """A URL, or `camera:` and what follows it."""
    if is_url(location):
        return network.find(location, stage.timeout)
    if location == browser_camera.LOCATION:
        return Input(location, "browser", location, live=True)
    return cameras.find(location)


def read(stage: "Decode") -> Iterator[Frame | Event]:
    context, selection, location = stage.context, stage.selection, stage.context.input.location
    if not context.input.live:
        return network.read_download(selection, context, stage.timeout)
    if not context.input.path and not is_url(location) and not location.startswith("camera:"):
        return paced(read_video(selection, context), context.stop)  # a pipe
    if context.input.path or network.is_download(location):
        play = partial(_played_once, stage)
        return paced(repeated(play) if stage.loop else play(), context.stop)
    # A span counts from the first connection, so no single connection can apply it.
    endless = replace(selection, start=Fraction(0), end=None)
    if is_url(location):
        connect = partial(network.read_stream, endless, context, stage.timeout)
    elif location == browser_camera.LOCATION:
        connect = partial(browser.read, endless, context, stage.timeout)
    else:
        camera = cameras.Capture(location, stage.camera_size, stage.camera_rate)
        connect = partial(camera.read, endless, context, stage.timeout)
    return within(selection, reconnecting(connect, context))


def _played_once(stage: "Decode") -> Iterator[Frame]:
    source = stage.context.input
    if source.path is None:
        yield from network.read_download(stage.selection, stage.context, stage.timeout)
    elif source.path.suffix.lower() in PHOTO_ENDINGS:
        yield replace(read_photo(source.path, stage.selection), still=False)
    else:
        yield from read_video(stage.selection, stage.context)
