"""Carries one track of sound or subtitles into an output: copied, or converted where it must be."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.subtitle import AssSubtitle, SubtitleSet

from streamface_media.clock import RESTART_SECONDS
from streamface_media.containers import fraction
from streamface_media.formats import Format
from streamface_media.sidetracks import copy_of

_BITS_A_CHANNEL = 96_000
_OPUS_RATE = 48_000
_MILLISECOND = Fraction(1, 1000)
_TEXT_SUBTITLES = ("subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text")
_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}


class Track:
    """Moves packets to the output's clock, and leaves out those outside the video."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._restarts = Fraction(0)
        self._last: Fraction | None = None
        self._reached: Fraction | None = None
        self._length = Fraction(0)

    def carry(
        self, packet: "av.Packet[Any]", zero: Fraction, since: Fraction | None, end: Fraction | None
    ) -> Iterator["av.Packet[Any]"]:
        """`zero` is the output's start on the input's clock; `since` and `end` count from it."""
        tick = fraction(packet.time_base)
        time = (self._reached or 0) + self._length
        if packet.pts is not None:
            stated = packet.pts * tick - zero + self._restarts
            went_back = self._reached is not None and stated < self._reached - RESTART_SECONDS
            if went_back and self.stream.type == "audio":
                self._restarts += time - stated
            else:
                time = stated
        self._reached, self._length = time, (packet.duration or 0) * tick
        length = self._length
        if since is not None and time < since:
            if self.stream.type == "audio" or time + length <= since:
                return
            time, length = since, time + length - since
        if end is not None:
            if time >= end:
                return
            length = length if self.stream.type == "audio" else min(length, end - time)
        if self._last is not None:
            time = max(time, self._last + tick)  # muxers refuse time that stands still
        self._last = time
        packet.pts = packet.dts = round(time / tick)
        packet.duration = round(length / tick)
        yield from self._converted(packet)

    def reconnect(self) -> None:
        self._restarts, self._reached = Fraction(0), None

    def finish(self) -> Iterator["av.Packet[Any]"]:
        yield from ()

    def _converted(self, packet: "av.Packet[Any]") -> Iterator["av.Packet[Any]"]:
        packet.stream = self.stream
        yield packet


class ConvertedSound(Track):
    def __init__(self, source: av.AudioStream, output: OutputContainer, codec: str) -> None:
        old = source.codec_context
        self._decoder = _decoder_like(source)
        layout = _LAYOUTS.get(old.channels, "stereo")
        is_usual_rate = codec == "aac" and old.sample_rate in (
            av.Codec(codec, "w").audio_rates or ()
        )
        rate = old.sample_rate if is_usual_rate else _OPUS_RATE
        # FFmpeg 9.1's other AAC coders can loop for ever on a tone that follows silence.
        options = {"aac_coder": "fast"} if codec == "aac" else {}
        tick = Fraction(1, rate)
        stream: Any = output.add_stream(codec, rate, options, layout=layout, time_base=tick)
        super().__init__(stream)
        self._encoder, self._encode = stream.codec_context, stream.encode
        self._encoder.bit_rate = _BITS_A_CHANNEL * self._encoder.channels
        self._resampler: av.AudioResampler | None = None
        self._kind: object = None
        self._next: int | None = None

    def _converted(self, packet: "av.Packet[Any]") -> Iterator["av.Packet[Any]"]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            return  # a moment of silence
        for frame in frames:
            # Broadcasts change between stereo and surround as they go.
            kind = (frame.format.name, frame.layout.name, frame.sample_rate)
            if kind != self._kind or self._resampler is None:
                wanted = self._encoder.format, self._encoder.layout, self._encoder.sample_rate
                self._kind, self._resampler = kind, av.AudioResampler(*wanted)
            yield from self._encoded(self._resampler.resample(frame))

    def finish(self) -> Iterator["av.Packet[Any]"]:
        if self._resampler:
            yield from self._encoded(self._resampler.resample(None))
        yield from self._encode(None)

    def _encoded(self, frames: list[av.AudioFrame]) -> Iterator["av.Packet[Any]"]:
        rate = self._encoder.sample_rate
        for frame in frames:
            stated = round((frame.time or 0) * rate)
            # Sample by sample, since coarse timestamps would overlap; but a real gap is kept.
            if self._next is None or stated > self._next + rate // 20:
                self._next = stated
            frame.pts, frame.time_base = self._next, Fraction(1, rate)
            self._next += frame.samples
            yield from self._encode(frame)


class ConvertedSubtitles(Track):
    def __init__(self, source: Stream, output: OutputContainer, codec: str) -> None:
        self._decoder = _decoder_like(source)
        self._decoder.open(strict=False)
        stream: Any = output.add_stream(codec, time_base=_MILLISECOND)
        stream.codec_context.subtitle_header = self._decoder.subtitle_header
        super().__init__(stream)
        self._encoder = stream.codec_context

    def _converted(self, packet: "av.Packet[Any]") -> Iterator["av.Packet[Any]"]:
        try:
            lines = [each for each in self._decoder.decode(packet) if isinstance(each, AssSubtitle)]
        except av.FFmpegError:
            return
        scale = fraction(packet.time_base) / _MILLISECOND
        start, length = round((packet.pts or 0) * scale), round((packet.duration or 0) * scale)
        for line in lines:
            made = self._encoder.encode_subtitle(SubtitleSet.create(line.ass, 0, length))
            made.stream, made.time_base = self.stream, _MILLISECOND
            made.pts, made.dts, made.duration = start, start, length
            yield made


def add_track(source: Stream, output: OutputContainer, format: Format) -> Track | None:
    """None where the output cannot hold it in any form."""
    if source.codec_context is None:
        return None
    codec = source.codec_context.codec.canonical_name
    track: Track
    if isinstance(source, av.AudioStream):
        if not source.codec_context.sample_rate:  # a broadcast lists tracks that it never sends
            return None
        # Without a header, AAC is in the framing of broadcasts, which FFmpeg undoes by going back.
        is_unframed = (
            codec == "aac" and not format.can_go_back and not source.codec_context.extradata
        )
        if codec.startswith(format.sounds) and not is_unframed:
            return Track(copy_of(source, output))
        track = ConvertedSound(source, output, format.sound_encoder)
    elif codec in format.subtitles:
        return Track(copy_of(source, output))
    elif codec in _TEXT_SUBTITLES and format.subtitles:
        track = ConvertedSubtitles(source, output, format.subtitles[0])
    else:
        return None
    track.stream.metadata.update(source.metadata)
    track.stream.disposition = source.disposition
    return track


def _decoder_like(source: Stream) -> Any:
    """A decoder of its own, since several outputs may convert one track."""
    return copy_of(source, av.open("", "w", "null")).codec_context
