"""The `edit` stage."""

from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamface import ENDED, NO_TRACK, Array, Detections, Event, Frame, Stage, UsageError, option
from streamface_draw.edits_file import AREA, Entry, read_edits
from streamface_vision.times import time_text


class _Mark(NamedTuple):
    """A face, known by its first sighting."""

    number: int
    box: Array


class Edit(Stage):
    """Applies an edits file: adds boxes to hide, and takes out the faces to keep visible."""

    reads_pixels = False

    edits: Path | None = option(None, "The edits file. {name} is the input's name.")

    @cached_property
    def _entries(self) -> tuple[list[Entry], list[Entry]]:
        return read_edits(self.edits) if self.edits else ([], [])

    @property
    def can_be_cut(self) -> bool:  # type: ignore[override]
        """A face that is pointed out is followed from where it first appeared."""
        return all(entry.point is None for entry in self._entries[1])

    def open(self) -> None:
        self._hides, self._keeps = self._entries
        self._unused, self._frames = set(self._hides), 0
        self._ids = {entry: entry.track for entry in self._keeps if entry.track is not None}
        pointers = [entry for entry in self._keeps if entry.point is not None]
        self._marks = self._pointed_out(pointers) if pointers else {}

    def process(self, frame: Frame, detections: Detections) -> Detections:
        time, self._frames = float(frame.time), self._frames + 1
        if self._keeps:
            kept = [
                self._kept(entry, frame, detections) & entry.holds_at(time) for entry in self._keeps
            ]
            detections = detections[~np.any(kept, axis=0)]
        hides = [entry for entry in self._hides if entry.holds_at(time)]
        if not hides:
            return detections
        areas = Detections([entry.box_at(time) for entry in hides], 1, AREA, exact=detections.exact)
        for row, entry in enumerate(hides):
            if len(areas[[row]].clipped(frame.size)):
                self._unused.discard(entry)
        return Detections.concatenate([detections, areas])

    def notice(self, event: Event) -> Iterable[Event]:
        report = self.context.report
        saw_everything = self._frames == report.total_frames
        if event.event == ENDED and saw_everything:
            for entry in filter(self._unused.__contains__, self._hides):
                cause = "its span holds no frame, or its box lies outside the picture"
                report.notes.append(f"{entry.place} hid nothing: {cause}.")
        return ()

    def _kept(self, entry: Entry, frame: Frame, found: Detections) -> Array:
        if entry.zone is not None:
            corners = found.xyxy.clip(0, frame.size * 2)
            low, high = entry.zone[:2], entry.zone[:2] + entry.zone[2:]
            return np.asarray(((corners[:, :2] >= low) & (corners[:, 2:] <= high)).all(axis=1))
        if entry.track is not None and not found.exact:
            raise UsageError(
                f"{entry.place}: ids differ between runs, so 'track' needs detector=replay; "
                "or point the face out, like  {point: [x, y], at: 1.5}"
            )
        mark = self._marks.get(entry)
        if mark and mark.number == frame.index:
            is_marked = np.isclose(found.boxes, mark.box, atol=0.5).all(axis=1)
            if is_marked.sum() == 1 and found.tracks[is_marked][0] != NO_TRACK:
                self._ids[entry] = found.tracks[is_marked][0]
            return np.asarray(is_marked)
        return np.asarray(found.tracks == self._ids.get(entry, np.nan))

    def _pointed_out(self, entries: list[Entry]) -> dict[Entry, _Mark | None]:
        """Detects up to the latest `at` beforehand, as a face shows before it is pointed out."""
        if self.context.rehearse is None:
            raise UsageError(f"{entries[0].place}: 'point' needs a file as input; use 'zone'")
        for entry in entries:
            if entry.at is None and not self.context.input.still:
                raise UsageError(f"{entry.place}: in a video, 'point' needs a time: at: 1.5")
        waiting = sorted(entries, key=lambda entry: entry.at or 0)
        marks, firsts = dict[Entry, _Mark | None](), dict[int, _Mark]()
        before: tuple[Frame, Detections] | None = None
        with closing(self.context.rehearse()) as rehearsal:
            for given in rehearsal:
                frame, found = now = given["frame"], given["detections"]
                for track, box in zip(found.tracks.tolist(), found.boxes, strict=True):
                    firsts.setdefault(track, _Mark(frame.index, box))
                while waiting and (frame.still or (at := waiting[0].at or 0) <= frame.time):
                    is_earlier = before and at - before[0].time < frame.time - at
                    entry = waiting.pop(0)
                    nearest = before if before and is_earlier else now
                    marks[entry] = self._mark(entry, nearest[0], nearest[1], firsts)
                if not waiting:
                    break
                before = now
        for entry in waiting:
            self.context.report.notes.append(f"{entry.place} kept nothing: 'at' is past the end.")
        return marks

    def _mark(
        self, entry: Entry, frame: Frame, found: Detections, firsts: dict[int, _Mark]
    ) -> _Mark | None:
        assert entry.point is not None
        within = (found.xyxy[:, :2] <= entry.point) & (entry.point <= found.xyxy[:, 2:])
        hit = found[np.asarray(within.all(axis=1))]
        if len(hit) == 1:
            track = hit.tracks[0]
            return _Mark(frame.index, hit.boxes[0]) if track == NO_TRACK else firsts[track]
        cause = "several faces overlap" if len(hit) else "no face was found"
        when = time_text(frame.time)
        self.context.report.notes.append(f"{entry.place} kept nothing: at {when}, {cause} there.")
        return None
