"""Opens video files, and says what can be known of them without decoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from streamface import Input, StreamfaceError
from streamface_media.selection import MAX_VIDEO_PIXELS

# FFmpeg would show a text file as a video of a terminal, and follow a playlist to other files.
_NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat"}
_STILLS = Disposition.attached_pic | Disposition.timed_thumbnails
_TS_PACKET = 188
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def open_file(path: Path) -> InputContainer:
    return _open(f"file:{path}")  # the prefix keeps a colon in the name from naming a protocol


def _open(url: str) -> InputContainer:
    # FFmpeg decodes a few frames as it opens a file, so the size limit is needed already.
    return av.open(url, options={"max_pixels": str(MAX_VIDEO_PIXELS)})


@contextmanager
def open_input(source: Input) -> Iterator[InputContainer]:
    """A file or a pipe, with FFmpeg's errors put into words."""
    try:
        container = _open("pipe:0") if source.location == "-" else open_file(Path(source.location))
    except OSError as error:
        raise StreamfaceError(f"cannot read {source.label}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise StreamfaceError(f"{source.label} {_why_unreadable(source.path)}") from error
    with container:
        if container.format.name in _NOT_VIDEO:
            raise StreamfaceError(f"{source.label} is not a video or a photo")
        try:
            yield container
        except av.FFmpegError as error:
            raise StreamfaceError(f"cannot read {source.label}: {error.strerror}") from error


def _why_unreadable(path: Path | None) -> str:
    if path is None:
        return "is empty or not a video. Pipe a format that needs no seeking: ffmpeg -f matroska -"
    head = _head(path)
    if head[4:8] == b"ftyp":
        return "is truncated or damaged: the index that an MP4 or MOV file needs is missing"
    return "is not a video or a photo, or its start is damaged" if head else "is empty"


def video_of(container: InputContainer, label: str) -> av.VideoStream:
    """The first video stream that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & _STILLS:
            if stream.codec_context is None:
                raise StreamfaceError(f"{label} has video in a codec that cannot be decoded")
            return stream
    raise StreamfaceError(f"{label} has no video{', only sound' * bool(container.streams.audio)}")


def fraction(ratio: Any) -> Fraction:
    """One of PyAV's time bases or rates; 0 where unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def seconds_of(container: InputContainer) -> float | None:
    return container.duration / av.time_base if container.duration else None


def is_mp4(container: InputContainer) -> bool:
    return container.format.name.startswith("mov,")


def is_matroska(container: InputContainer) -> bool:
    return container.format.name.startswith("matroska")


def is_truncated(container: InputContainer, video: av.VideoStream, path: Path) -> bool:
    """Whether the file is shorter than it says. FFmpeg just ends early, as if all were well."""
    head, promised = _head(path), 0
    if is_mp4(container) and len(video.index_entries):
        last = video.index_entries[len(video.index_entries) - 1]
        promised = last.pos + last.size
    elif is_matroska(container) and (segment := head.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - segment[0].bit_length()
        unknown = (1 << 7 * width) - 1  # what recorders write, as they cannot go back
        promised = (int.from_bytes(segment[:width]) & unknown) % unknown
    elif container.format.name == "mpegts" and head[::_TS_PACKET] == b"GG":
        return path.stat().st_size % _TS_PACKET != 0
    elif head.startswith(b"RIFF"):
        promised = int.from_bytes(head[4:8], "little") % 0xFFFFFFFF
    return promised > path.stat().st_size


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)
