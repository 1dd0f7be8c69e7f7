"""Reads a video's frames, with their numbers and times."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, dropwhile
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from streamface import Context, Frame, Keyframe, StreamfaceError
from streamface_media.clock import Clock
from streamface_media.containers import (
    fraction,
    is_matroska,
    is_mp4,
    is_truncated,
    open_input,
    seconds_of,
    video_of,
)
from streamface_media.decoding import Decoded, Decoder, with_backward_damage
from streamface_media.frames import FrameMaker
from streamface_media.keyframes import is_countable, packets_from, scan_keyframes
from streamface_media.recording import USUAL_RATE, Recording
from streamface_media.selection import MAX_VIDEO_PIXELS, Selection, refuse_oversize
from streamface_media.sidetracks import Spool
from streamface_vision.times import span_text, time_text

_FASTEST_RATE = 500
"""Above this, a rate is only the tick of a file's clock."""
_WORTH_SEEKING_SECONDS = 10
_LARGEST_STEP_TO_CUT = 100
_DAMAGE_NAMED = 10


def read_video(selection: Selection, context: Context) -> Iterator[Frame]:
    """The frames of a file or a pipe."""
    source, start = context.input, context.start
    if source.path and selection.start > _WORTH_SEEKING_SECONDS:
        keyframes = starting_points(context, until=selection.start)
        start = max((key for key in keyframes if key.time <= selection.start), default=None)
    with open_input(source) as container:
        reader = VideoReader(container, selection, context)
        yield from reader.frames(start)
        if reader.reached_end and source.path:
            if is_truncated(container, reader.video, source.path):
                ending = time_text(reader.last_time)
                raise StreamfaceError(f"{source.label} is truncated: it breaks off at {ending}")
            if reader.last_time < selection.start:
                ending, wanted = time_text(reader.last_time), time_text(selection.start)
                raise StreamfaceError(f"{source.label} ends at {ending}, before start ({wanted})")


def starting_points(
    context: Context, step: int = 1, until: Fraction | None = None
) -> list[Keyframe]:
    """The keyframes at which a run gives the very frames that a whole run does."""
    if step > _LARGEST_STEP_TO_CUT:  # a segment might have no frame at all
        return []
    plain = Context(context.input)
    with open_input(context.input) as container:
        first = next(VideoReader(container, Selection(), plain).decoded()).stamp
    if first is None:
        return []
    with open_input(context.input) as container:
        video = video_of(container, context.input.label)
        keyframes, count = scan_keyframes(container, video, first, until)
        keyframes = [key for key in keyframes if key.number + step <= count]
        if keyframes:
            # Some streams mark frames as keys that only begin to refresh the picture.
            stamp = first + round(keyframes[0].time / fraction(video.time_base))
            trial = Decoder(video, False).frames(packets_from(container, video, stamp))
            shown = next((each for each in trial if (each.stamp or 0) >= stamp), None)
            if not shown or shown.stamp != stamp or shown.damaged:
                return []
    return [Keyframe(0, Fraction(0)), *keyframes] if keyframes else []


class VideoReader:
    """Reads one open container, once."""

    def __init__(self, container: InputContainer, selection: Selection, context: Context) -> None:
        self._container, self._selection, self._context = container, selection, context
        source = context.input
        self.video = video = video_of(container, source.label)
        self.reached_end, self.last_time = False, Fraction(0)
        codec = video.codec_context
        refuse_oversize((codec.width, codec.height), MAX_VIDEO_PIXELS)
        codec.options = {"max_pixels": str(MAX_VIDEO_PIXELS)}
        # Frame threads are faster, but each holds a frame back.
        codec.thread_type, codec.thread_count = "SLICE" if source.live else "AUTO", context.threads
        rates = map(fraction, (video.guessed_rate, video.average_rate))
        self._rate = next((rate for rate in rates if 0 < rate <= _FASTEST_RATE), USUAL_RATE)
        self._time_base = fraction(video.time_base)
        self._spool = None if source.path and not source.live else Spool(container, video)
        has_index = is_mp4(container) or is_matroska(container)
        self._fills_losses = has_index and is_countable(container, video) and not source.live
        self._damage: list[list[Fraction]] = []

    def frames(self, start: Keyframe | None = None) -> Iterator[Frame]:
        selection, report = self._selection, self._context.report
        self._count_frames()
        decoded = self.decoded()
        first = next(decoded)
        clock = Clock(self._time_base, self._rate, first.stamp or 0)
        maker = FrameMaker(selection, self._recording(first), self._context.threads)
        index = start.number if start else 0
        if index or selection.start:
            maker.frame(first.frame, 0, Fraction(0))  # outputs take their form from this frame
        if start and index:
            decoded = self._decoded_from((first.stamp or 0) + round(start.time / self._time_base))
        else:
            decoded = chain([first], decoded)
        del first
        was_damaged = False
        try:
            for frame, stamp, damaged in decoded:
                self.last_time = time = clock.time(stamp)
                if self._spool:
                    self._spool.last_frame_time = time
                if selection.is_past(time):
                    return
                if damaged and time >= selection.start:
                    self._damage += [[time, time]] * (not was_damaged or not self._damage)
                    self._damage[-1][1] = time
                was_damaged = damaged
                if selection.wants(index, time):
                    yield maker.frame(frame, index, time, damaged)
                index += 1
        finally:
            self._report_damage()
        self.reached_end = True
        if not self._context.input.live:
            report.total_frames = index

    def decoded(self) -> Iterator[Decoded]:
        """Every frame from the start; there is at least one."""
        frames = Decoder(self.video, self._fills_losses).frames(self._packets())
        if not self._context.input.live:
            frames = with_backward_damage(frames)
        first = next(frames, None)
        if first is None:
            advice = "" if self._context.input.path else "; an MP4 or MOV file cannot be piped"
            raise StreamfaceError(
                f"{self._context.input.label} has no frame that can be decoded: it is truncated "
                f"or damaged{advice * is_mp4(self._container)}"
            )
        return chain([first], frames)

    def _decoded_from(self, stamp: int) -> Iterator[Decoded]:
        packets = packets_from(self._container, self.video, stamp)
        frames = with_backward_damage(Decoder(self.video, self._fills_losses).frames(packets))
        return dropwhile(lambda each: (each.stamp or 0) < stamp, frames)

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        streams = [self.video, *(self._spool.sources if self._spool else ())]
        for packet in self._demux(streams):
            if packet.stream_index == self.video.index:
                # An empty packet tells a decoder to finish; some files use one to repeat a frame.
                if packet.size or packet.dts is None:
                    yield packet
            elif self._spool and packet.size:
                self._spool.add(packet)

    def _demux(self, streams: list[Stream]) -> Iterator["av.Packet[Any]"]:
        return self._container.demux(tuple(streams))

    def _recording(self, first: Decoded) -> Recording:
        video, origin = self.video, (first.stamp or 0) * self._time_base
        starts = [
            track.start_time * fraction(track.time_base)
            for track in self._container.streams.audio
            if track.start_time is not None
        ]
        said = Recording(
            (0, 0),
            rate=self._rate / self._selection.step,
            time_base=self._time_base,
            pixel_aspect=fraction(video.sample_aspect_ratio) or Fraction(1),
            origin=origin,
            spool=self._spool,
        )
        if self._context.input.live or self._selection.start:
            return said
        return replace(
            said, lead=origin - min([origin, *(max(each, Fraction(0)) for each in starts)])
        )

    def _count_frames(self) -> None:
        report, selection, video = self._context.report, self._selection, self.video
        if self._context.input.live:
            return
        if is_mp4(self._container) and self._fills_losses and self._context.input.path:
            # Known this early, it lets `replay` refuse a file before anything is written.
            entries = video.index_entries
            if len(entries) == video.frames > 0:
                is_trimmed = entries[0].is_discard or entries[video.frames - 1].is_discard
                report.total_frames = None if is_trimmed else video.frames
        seconds = seconds_of(self._container)
        if seconds:
            count = video.frames or seconds * float(fraction(video.average_rate) or self._rate)
            share = (min(seconds, selection.end or seconds) - selection.start) / seconds
            report.expected_frames = max(1, round(count * share / selection.step))

    def _report_damage(self) -> None:
        spans = ", ".join(span_text(*span) for span in self._damage[:_DAMAGE_NAMED])
        more = len(self._damage) - _DAMAGE_NAMED
        if spans:
            report = self._context.report
            # A live picture breaks up now and then; that is no reason to call the run a failure.
            lines = report.notes if self._context.input.live else report.faults
            lines.append(f"damaged frames at {spans}" + f" and in {more} more spans" * (more > 0))
