"""The sound and subtitles that go with a video, and where their packets come from."""

import io
import threading
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from streamface_media.containers import fraction, open_file, video_of

_SPOOL_PACKETS = 4000
"""Over a minute of most sound: far more than the frames between a decoder and an encoder."""
STRAGGLER_SECONDS = 2
"""How far out of order a file's tracks may be stored."""


class Feed(Protocol):
    """Times are on the input's own clock."""

    description: "Description"

    def until(self, time: Fraction | None) -> Iterator[tuple[int, "av.Packet[Any]"]]:
        """The next packets, each with the index of its stream, up to about this time."""

    def has_video_after(self, time: Fraction, origin: Fraction) -> bool: ...

    def close(self) -> None: ...


class Description:
    """What a container holds besides its video's frames."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self.metadata, self.chapters = dict(container.metadata), container.chapters()
        self.video_metadata = dict(video.metadata)
        tagged = [video.metadata, *(each.metadata for each in container.streams), self.metadata]
        found = (tags[key] for tags in tagged for key in ("timecode", "TIMECODE") if key in tags)
        self.timecode = next(found, None)
        self.tracks: dict[int, Stream] = {
            each.index: each
            for each in container.streams
            if each.type in ("audio", "subtitle", "attachment")
        }
        self.has_other_video = len(container.streams.video) > 1


class FileFeed:
    """Reads the file a second time, so that nothing waits in memory for its frame."""

    def __init__(self, path: Path, start: Fraction | None) -> None:
        self._path, self._container = path, open_file(path)
        video = video_of(self._container, str(path))
        self.description = Description(self._container, video)
        tracks = [each for each in self.description.tracks.values() if each.type != "attachment"]
        if start is not None and tracks and not self._container.streams.subtitles:
            _seek(self._container, video, start - STRAGGLER_SECONDS)
        video.discard = Discard.all
        self._packets = self._readable(tracks)
        self._reached: Fraction | None = None

    def _readable(self, tracks: list[Stream]) -> Iterator["av.Packet[Any]"]:
        try:
            yield from self._container.demux(tuple(tracks)) if tracks else ()
        except av.InvalidDataError:
            return  # the decoder meets the same damage, and reports it

    def until(self, time: Fraction | None) -> Iterator[tuple[int, "av.Packet[Any]"]]:
        while time is None or self._reached is None or self._reached <= time:
            packet = next(self._packets, None)
            if packet is None:
                return
            if packet.size:
                if packet.pts is not None:
                    self._reached = packet.pts * fraction(packet.time_base)
                yield packet.stream_index, packet

    def has_video_after(self, time: Fraction, origin: Fraction) -> bool:
        with open_file(self._path) as container:
            video = video_of(container, str(self._path))
            _seek(container, video, time - STRAGGLER_SECONDS)
            stamp = time / fraction(video.time_base)
            packets = (each for each in container.demux(video) if not each.is_discard)
            try:
                return any((each.pts or each.dts or 0) > stamp for each in packets)
            except av.InvalidDataError:
                return True

    def close(self) -> None:
        self._container.close()


class Spool:
    """The latest sound of a pipe or a stream, which the decoder sets aside for any encoder."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self.description = Description(container, video)
        self.sources = [*container.streams.audio, *container.streams.subtitles]
        self.last_frame_time = Fraction(0)
        # Copies, as the input may be closed before its first frame reaches an encoder.
        self._holder = av.open(io.BytesIO(), "w", "null")
        self.description.tracks = {
            each.index: copy_of(each, self._holder) for each in self.sources if each.codec_context
        }
        self._packets: deque[av.Packet[Any]] = deque(maxlen=_SPOOL_PACKETS)
        self._indices: deque[int] = deque(maxlen=_SPOOL_PACKETS)
        self._count, self._lock = 0, threading.Lock()

    def add(self, packet: "av.Packet[Any]") -> None:
        with self._lock:
            self._packets.append(packet)
            self._indices.append(packet.stream_index)
            self._count += 1

    def after(self, count: int) -> tuple[int, list[tuple[int, "av.Packet[Any]"]]]:
        """How many packets there have been, and those after the first `count`."""
        with self._lock:
            newest_first = zip(reversed(self._indices), reversed(self._packets), strict=True)
            return self._count, list(islice(newest_first, self._count - count))[::-1]


class SpoolFeed:
    """One encoder's place in a spool."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self.description, self._count = spool, spool.description, 0
        self._waiting: deque[tuple[int, av.Packet[Any]]] = deque()

    def until(self, time: Fraction | None) -> Iterator[tuple[int, "av.Packet[Any]"]]:
        self._count, fresh = self._spool.after(self._count)
        self._waiting += fresh
        while self._waiting:
            index, packet = self._waiting[0]
            if time is not None and (packet.pts or 0) * fraction(packet.time_base) > time:
                return
            self._waiting.popleft()
            copy = av.Packet(bytes(packet))  # muxing changes a packet, and others need it too
            copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
            copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
            yield index, copy

    def has_video_after(self, time: Fraction, origin: Fraction) -> bool:
        return origin + self._spool.last_frame_time > time

    def close(self) -> None:
        self._waiting.clear()


def copy_of(stream: Stream, container: av.container.OutputContainer) -> Stream:
    copy = container.add_stream_from_template(stream, opaque=True)
    copy.metadata.update(stream.metadata)
    copy.disposition = stream.disposition
    return copy


def _seek(container: InputContainer, video: av.VideoStream, time: Fraction) -> None:
    stamp = int(time / fraction(video.time_base))
    if stamp > (video.start_time or 0):
        try:
            container.seek(stamp, stream=video)
        except av.FFmpegError:
            return  # it is read from the start instead
