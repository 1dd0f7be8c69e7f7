"""One segment's detections on disk, and the carrying of track ids from one segment to the next."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamface.jobs.targets import Claim, Target
from streamface.overlap import iou
from streamface.raster import Size
from streamface.values import NO_TRACK, Detections

SAME_OBJECT_IOU = 0.5


class Entry(NamedTuple):
    time: Fraction
    size: Size
    found: Detections


@dataclass
class Ledger:
    entries: dict[int, Entry] = field(default_factory=dict)
    """By frame index."""
    next_id: int = 1

    def save(self, path: Path) -> None:
        found = Detections.concatenate([entry.found for entry in self.entries.values()])
        frames = [
            (index, *time.as_integer_ratio(), *size, len(boxes), boxes.exact)
            for index, (time, size, boxes) in self.entries.items()
        ]
        claim = Claim(Target(str(path), path.suffix, replace=True))
        np.savez(
            claim.target.partial,
            frames=np.array(frames, np.int64),
            next_id=self.next_id,
            boxes=found.boxes,
            scores=found.scores,
            labels=found.labels.astype(str),
            tracks=found.tracks,
            landmarks=np.empty(0) if found.landmarks is None else found.landmarks,
        )
        claim.commit()

    @staticmethod
    def load(path: Path) -> "Ledger":
        with np.load(path) as saved:
            landmarks = saved["landmarks"] if saved["landmarks"].size else None
            boxes, scores, labels = saved["boxes"], saved["scores"], saved["labels"]
            found = Detections(boxes, scores, labels, saved["tracks"], landmarks)
            ledger, row = Ledger(next_id=int(saved["next_id"])), 0
            for index, ticks, rate, width, height, count, exact in saved["frames"].tolist():
                rows = found[row : row + count].replace(exact=bool(exact))
                ledger.entries[index] = Entry(Fraction(ticks, rate), (width, height), rows)
                row += count
        return ledger


class Stitcher:
    """Renames the ids of a run that began a little before the end of the ledger `before`.

    Where the two overlap, a track takes the id of the box that it lies on. The others get new ids.
    """

    def __init__(self, before: Ledger) -> None:
        self._before, self._ids = before.entries, dict[int, int]()
        self.next_id = before.next_id

    def renamed(self, index: int, found: Detections) -> Detections:
        if index in self._before:
            earlier = self._before[index].found
            self._match(found, earlier)
            return earlier
        tracks = found.tracks.tolist()
        if found.exact:  # the ids come from the user's file, and edits may name them
            return found.replace(tracks=[self._ids.get(track, track) for track in tracks])
        for track in tracks:
            if track != NO_TRACK and track not in self._ids:
                self._ids[track] = self.next_id
                self.next_id += 1
        return found.replace(tracks=[self._ids.get(track, NO_TRACK) for track in tracks])

    def _match(self, found: Detections, earlier: Detections) -> None:
        if not (len(found) and len(earlier)):
            return
        overlaps = iou(found.boxes, earlier.boxes)
        for row, column in enumerate(overlaps.argmax(axis=1)):
            own, theirs = int(found.tracks[row]), int(earlier.tracks[column])
            mutual = overlaps[:, column].argmax() == row and overlaps[row, column] > SAME_OBJECT_IOU
            if mutual and NO_TRACK not in (own, theirs):
                self._ids = {a: b for a, b in self._ids.items() if b != theirs} | {own: theirs}
