"""Reads a container that should never end."""

from collections.abc import Iterator
from fractions import Fraction
from time import monotonic, sleep
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from streamface import Context, StreamfaceError, Unreachable
from streamface_media.containers import fraction
from streamface_media.reading import VideoReader
from streamface_media.selection import Selection

_POLL_SECONDS = 0.003


class LiveReader(VideoReader):
    def __init__(
        self, container: InputContainer, selection: Selection, context: Context, timeout: float
    ) -> None:
        try:
            super().__init__(container, selection, context)
        except StreamfaceError as error:  # a stream that has only just begun may have no video yet
            raise Unreachable(str(error).replace(context.input.label, "it")) from None
        self._timeout = timeout
        # With so little probed, FFmpeg's own guess is often H.264's rate of fields.
        self._rate = min(self._rate, fraction(self.video.codec_context.framerate) or self._rate)
        # MJPEG has no timestamps, and FFmpeg takes every such camera for 25 frames a second.
        self._stamps_arrivals = container.format.name in ("mpjpeg", "mjpeg", "jpeg_pipe")
        if self._stamps_arrivals:
            self._time_base = Fraction(1, 1000)

    def _demux(self, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
        deadline = monotonic() + self._timeout
        for packet in self._polled(streams):
            if packet is not None and packet.size:
                if self._stamps_arrivals:
                    packet.pts = packet.dts = round(1000 * monotonic())
                    packet.duration = 0
                yield _detached(packet) if self.video.codec_context.name == "rawvideo" else packet
                if packet.stream_index == self.video.index:
                    deadline = monotonic() + self._timeout
            if monotonic() > deadline:
                raise Unreachable(f"no video for {self._timeout:g} s")
        raise Unreachable("the stream ended")

    def _polled(self, streams: list[Stream]) -> Iterator["av.Packet[Any] | None"]:
        """AVFoundation does not wait for a frame, but says to try again."""
        while True:
            try:
                yield from self._container.demux(tuple(streams))
                return
            except BlockingIOError:
                sleep(_POLL_SECONDS)
                yield None


def _detached(packet: "av.Packet[Any]") -> "av.Packet[Any]":
    """A raw frame shares its packet's memory, which V4L2 unmaps when the camera is closed."""
    copy: av.Packet[Any] = av.Packet(bytes(packet))
    copy.stream, copy.time_base, copy.is_keyframe = packet.stream, packet.time_base, True
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    return copy
