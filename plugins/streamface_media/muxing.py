"""Puts encoded video into a container, together with all else that its input holds."""

from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.stream import Stream

from streamface import Report
from streamface_media.containers import fraction
from streamface_media.formats import Format
from streamface_media.metadata import copy_metadata
from streamface_media.sidetracks import STRAGGLER_SECONDS, Feed
from streamface_media.tracks import Track, add_track


@dataclass(frozen=True)
class Placing:
    """Where an output lies in its input, and what of that input it may hold."""

    origin: Fraction
    """The input's first frame, on the input's clock."""
    zero: Fraction
    """The output's start, on that clock."""
    is_excerpt: bool
    private: bool
    sound: bool


class Muxer:
    def __init__(
        self,
        container: OutputContainer,
        video: Stream,
        format: Format,
        placing: Placing,
        feed: Feed | None,
        report: Report,
    ) -> None:
        self._container, self._video, self._feed = container, video, feed
        self._origin, self._zero = placing.origin, placing.zero
        self._since = Fraction(0) if placing.is_excerpt else None
        self._tracks: dict[int, Track] = {}
        self._last_decoded: int | None = None
        self._latest = self._end = Fraction(0)
        if feed:
            self._add_tracks(feed, format, placing, report)
            streams = [track.stream for track in self._tracks.values()]
            copy_metadata(feed.description, container, video, streams, placing)

    def _add_tracks(self, feed: Feed, format: Format, placing: Placing, report: Report) -> None:
        for index, source in feed.description.tracks.items():
            if not (placing.sound if source.type == "audio" else not placing.private):
                continue
            if source.type == "attachment":
                if format.muxer == "matroska":  # the fonts of subtitles
                    self._container.add_stream_from_template(source)
            elif track := add_track(source, self._container, format):
                self._tracks[index] = track
            elif not format.is_stream:
                kind = "sound" if source.type == "audio" else source.type
                report.notes.append(
                    f"Track {index} ({kind}) cannot be carried over; it is left out."
                )
        if feed.description.has_other_video and not placing.private:
            report.notes.append("Only the first video stream is written.")

    def write(self, packet: "av.Packet[Any]") -> None:
        """Take a packet of video, timed from the output's start."""
        assert packet.pts is not None
        tick = fraction(packet.time_base)
        decoded = packet.pts if packet.dts is None else packet.dts
        if self._last_decoded is not None:
            # Each part's encoder starts its own count some frames early.
            decoded = max(decoded, self._last_decoded + 1)
        packet.dts = self._last_decoded = decoded
        packet.pts = max(packet.pts, decoded)
        if (time := packet.pts * tick) >= self._latest:
            self._latest, self._end = time, time + (packet.duration or 0) * tick
        packet.stream = self._video
        self._container.mux(packet)
        self._carry(self._zero + decoded * tick, None)

    def reconnect(self, feed: Feed, origin: Fraction, zero: Fraction) -> None:
        """Take the sound of a live source's new connection, which has a clock of its own."""
        if self._feed and _kinds(feed) == _kinds(self._feed):
            self._feed, self._origin, self._zero, self._since = feed, origin, zero, self._end
            for track in self._tracks.values():
                track.reconnect()

    def close(self) -> None:
        """Sound runs to its own end after the input's last frame, and otherwise ends with ours."""
        with ExitStack() as closing:
            closing.callback(self._container.close)
            if not self._feed:
                return
            closing.callback(self._feed.close)
            if self._tracks and self._last_decoded is not None:
                midway = self._zero + (self._latest + self._end) / 2
                if self._feed.has_video_after(midway, self._origin):
                    self._carry(self._zero + self._end + STRAGGLER_SECONDS, self._end)
                else:
                    self._carry(None, None)
                for track in self._tracks.values():
                    self._container.mux(list(track.finish()))

    def _carry(self, until: Fraction | None, end: Fraction | None) -> None:
        if self._feed and self._tracks:
            for index, packet in self._feed.until(until):
                if track := self._tracks.get(index):
                    self._container.mux(list(track.carry(packet, self._zero, self._since, end)))


def _kinds(feed: Feed) -> dict[int, object]:
    return {
        index: (track.name, track.codec_context and track.codec_context.extradata)
        for index, track in feed.description.tracks.items()
    }
