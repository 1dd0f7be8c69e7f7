"""Streams and videos that are read from a URL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import av
from av.container import InputContainer

from streamface import (
    Context,
    Frame,
    Input,
    StreamfaceError,
    Unreachable,
    UsageError,
    choices,
    without_secrets,
)
from streamface_media.containers import fraction, is_mp4, open_file, seconds_of
from streamface_media.live.reader import LiveReader
from streamface_media.live.timeline import caught_up, paced
from streamface_media.live.urls import download, failure, for_ffmpeg, tls_options
from streamface_media.reading import VideoReader
from streamface_media.selection import MAX_VIDEO_PIXELS, Selection

_SCHEMES = ("http", "https", "rtmp", "rtmps", "rtsp", "rtsps")
_FILE_ENDINGS = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")
_SLOW_STEPS = 10
"""Time-outs allowed for what takes many reads: opening, or waiting for a playlist's next part."""
_LEAST_DOWNLOAD_TIMEOUT = 30
_SHORTFALL_SECONDS = 1

_downloads: set[str] = set()
_cannot_seek: set[str] = set()
"""MP4 files with their index at the end, on servers that send only whole files."""
_already_open: dict[str, InputContainer] = {}
"""Streams that were opened to see what they are; some servers take only one connection."""


def find(url: str, timeout: float) -> Input:
    label = without_secrets(url)
    try:
        parts = urlsplit(for_ffmpeg(url))
        _ = parts.port
    except ValueError:
        raise UsageError(f"{label} has a host or a port that is not valid") from None
    if parts.scheme not in _SCHEMES:
        raise UsageError(f"cannot read {parts.scheme}://. {choices(parts.scheme, _SCHEMES)}")
    if not parts.hostname:
        raise UsageError(f"{label} names no host")
    path = PurePosixPath(unquote(label.partition("://")[2].partition("/")[2]))
    name = re.sub(r"[^\w.-]+", "-", path.stem or parts.hostname).strip(".-") or "stream"
    if parts.scheme.startswith("http") and _has_end(url, path.suffix.lower(), timeout):
        _downloads.add(url)
    return Input(url, name, label, live=not is_download(url))


def is_download(url: str) -> bool:
    return url in _downloads


def _has_end(url: str, ending: str, timeout: float) -> bool:
    """The server knows best: many a camera calls its stream video.mp4."""
    try:
        container = _open(url, timeout, is_live=True)
    except av.FFmpegError as error:
        # A page or a document, which will be no video tomorrow either.
        return ending in _FILE_ENDINGS or isinstance(error, av.InvalidDataError)
    if container.format.name == "hls":
        has_end = bool(container.duration)
    else:
        has_end = bool(container.size) or (ending in _FILE_ENDINGS and bool(container.duration))
    if has_end:
        with container:
            if is_mp4(container) and not _has_packets(container):
                _cannot_seek.add(url)
    else:
        _already_open[url] = container
    return has_end


def _has_packets(container: InputContainer) -> bool:
    try:
        return any(packet.size for packet in container.demux())
    except av.FFmpegError:
        return False


def read_stream(selection: Selection, context: Context, timeout: float) -> Iterator[Frame]:
    url = context.input.location
    with _errors(context), _already_open.pop(url, None) or _open(url, timeout, True) as container:
        is_playlist = container.format.name == "hls"
        patience = timeout * (_SLOW_STEPS if is_playlist else 1)
        frames = LiveReader(container, selection, context, patience).frames()
        # A playlist arrives seconds at a time, and all but the last frame would be dropped.
        yield from paced(frames, context.stop) if is_playlist else caught_up(frames)


def read_download(selection: Selection, context: Context, timeout: float) -> Iterator[Frame]:
    """A video that ends is a file like any other: no frame is dropped, and a failure is final."""
    source, timeout = context.input, max(timeout, _LEAST_DOWNLOAD_TIMEOUT)
    try:
        with _errors(context), _opened_file(source.location, timeout) as container:
            reader = VideoReader(container, selection, context)
            yield from reader.frames()
            promised = _seconds_of_video(container, reader.video)
            if reader.reached_end and reader.last_time < promised - _SHORTFALL_SECONDS:
                raise Unreachable(f"it breaks off at {float(reader.last_time):.1f} s")
    except Unreachable as error:
        raise StreamfaceError(f"cannot read {source.label}: {error}") from None


@contextmanager
def _opened_file(url: str, timeout: float) -> Iterator[InputContainer]:
    if url not in _cannot_seek:
        with _open(url, timeout, is_live=False) as container:
            yield container
        return
    with TemporaryDirectory(prefix="streamface") as folder:
        download(url, Path(folder, "video.mp4"), timeout)
        with open_file(Path(folder, "video.mp4")) as container:
            yield container


def _seconds_of_video(container: InputContainer, video: av.VideoStream) -> float:
    """0 where that is unknown: sound may run on for longer."""
    if video.duration:
        return float(video.duration * fraction(video.time_base))
    return (seconds_of(container) or 0) * (len(container.streams) == 1)


def _open(url: str, timeout: float, is_live: bool) -> InputContainer:
    url, microseconds = for_ffmpeg(url), str(round(timeout * 1e6))
    options = {"rw_timeout": microseconds, "max_pixels": str(MAX_VIDEO_PIXELS)}
    options |= tls_options(url, timeout)
    if url.startswith("rtsp"):
        # Over TCP, since lost packets smear faces. For RTMP, `timeout` would mean to listen.
        options |= {"rtsp_transport": "tcp", "timeout": microseconds}
    if is_live:  # what is read in order to guess at a stream is stale before it is shown
        options |= {"fpsprobesize": "0", "analyzeduration": "500000"}
    else:
        options |= {"reconnect": "1", "reconnect_delay_max": "2"}
    slow = timeout * _SLOW_STEPS
    limits = (slow, slow if url.startswith("http") else timeout) if is_live else None
    return av.open(url, options=options, timeout=limits)


@contextmanager
def _errors(context: Context) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise failure(error, context.input.label) from None
