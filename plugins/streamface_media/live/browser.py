"""The camera of the browser that has the preview page open."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import count
from queue import Empty
from time import monotonic

import av

from streamface import Context, Frame, Unreachable, UsageError
from streamface_media.frames import FrameMaker
from streamface_media.selection import MAX_VIDEO_PIXELS, Selection
from streamface_vision.browser_camera import INBOX, LOCATION, Upload

_POLL_SECONDS = 0.1


def read(selection: Selection, context: Context, timeout: float) -> Iterator[Frame]:
    if not INBOX.is_served:
        raise UsageError(f"{LOCATION} needs the preview page; use `streamface run` or `.run()`")
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options, decoder.thread_count = {"max_pixels": str(MAX_VIDEO_PIXELS)}, 1
    maker, indices, zero = FrameMaker(selection), count(), None
    for jpeg, arrived in _uploads(context, timeout):
        zero = zero or arrived
        time = Fraction(round(1000 * (arrived - zero)), 1000)
        with suppress(av.FFmpegError):  # what is no JPEG is passed over
            for picture in decoder.decode(av.Packet(jpeg)) if jpeg else ():
                if selection.wants(index := next(indices), time):
                    yield maker.frame(picture, index, time)


def _uploads(context: Context, timeout: float) -> Iterator[Upload]:
    """Waiting for a page to open is no outage."""
    last = None
    while not context.stop.is_set():
        try:
            upload = INBOX.uploads.get(timeout=_POLL_SECONDS)
        except Empty:
            if last and monotonic() - last > timeout:
                raise Unreachable("the page has stopped sending") from None
            continue
        if upload:
            last = monotonic()
            yield upload
        elif last:
            raise Unreachable("the page was closed")
