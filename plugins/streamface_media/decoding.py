"""Decodes packets, and goes on past damage while keeping track of which frames it touched."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import av
from av.video.frame import PictureType

_MOST_B_FRAMES = 16
_REPORT_THEIR_DAMAGE = ("h264", "mpeg2video", "mpeg4")
"""These are believed over the container, which also cries damage where recordings were joined."""


class Decoded(NamedTuple):
    frame: av.VideoFrame
    stamp: int | None
    damaged: bool


class Decoder:
    def __init__(self, video: av.VideoStream, fills_losses: bool) -> None:
        """With `fills_losses`, the last frame stands in for any that cannot be decoded."""
        self._video, self._fills_losses = video, fills_losses
        self._awaited: list[int] = []
        self._corrupt: set[int | None] = set()
        self._last: av.VideoFrame | None = None
        self._saw_keyframe = self._has_failed = self._damaged = False

    def frames(self, packets: Iterable["av.Packet[Any]"]) -> Iterator[Decoded]:
        """Damage lasts until the next keyframe, as each frame builds on those before it."""
        for packet in packets:
            for frame in self._decode(packet):
                stamp = frame.best_effort_timestamp
                yield from self._lost_before(stamp, self._last or frame)
                is_bad = frame.is_corrupt or frame.pts in self._corrupt
                self._corrupt.discard(frame.pts)
                self._has_failed |= is_bad
                self._damaged = is_bad or (self._damaged and not frame.key_frame)
                self._last = frame
                yield Decoded(frame, stamp, self._damaged)
        if self._last:
            yield from self._lost_before(max(self._awaited, default=0) + 1, self._last)

    def _decode(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        # A stream that is joined midway has nothing to show before its first keyframe.
        self._saw_keyframe |= packet.is_keyframe
        if packet.is_corrupt and self._video.codec_context.name not in _REPORT_THEIR_DAMAGE:
            self._corrupt.add(packet.pts)
        if self._fills_losses and packet.pts is not None and not packet.is_discard:
            heapq.heappush(self._awaited, packet.pts)
        frames: list[av.VideoFrame] = []
        for _ in range(1 if packet.size else _MOST_B_FRAMES):
            try:
                return frames + self._video.decode(packet)
            except EOFError:
                break
            except av.FFmpegError:
                self._has_failed = self._damaged = self._saw_keyframe
        return frames

    def _lost_before(self, stamp: int | None, stand_in: av.VideoFrame) -> Iterator[Decoded]:
        while stamp is not None and self._awaited and self._awaited[0] <= stamp:
            awaited = heapq.heappop(self._awaited)
            if awaited == stamp:
                break
            if self._has_failed:  # without an error, it is only a file with odd timestamps
                self._damaged = True
                yield Decoded(stand_in, awaited, True)


def with_backward_damage(frames: Iterable[Decoded]) -> Iterator[Decoded]:
    """B-frames build on a frame that is shown after them, so they wait for its verdict."""
    held: list[Decoded] = []
    for decoded in frames:
        if decoded.damaged:
            held = [each._replace(damaged=True) for each in held]
        held.append(decoded)
        if decoded.frame.pict_type != PictureType.B or len(held) > _MOST_B_FRAMES:
            yield from held
            held = []
    yield from held
