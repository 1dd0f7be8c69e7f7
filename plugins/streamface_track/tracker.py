"""The `track` stage."""

from collections.abc import Iterable
from itertools import count
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from streamface import LOST, NO_TRACK, Detections, Event, Frame, Stage, iou, option
from streamface_track.motion import Box, Motion
from streamface_vision.boxes import grown
from streamface_vision.camera import Camera, Move

_MOST_SMOOTHING = 0.12
"""In box heights: jitter is smoothed away, but a box never trails a sudden move by more."""
_SLACK = 1.4
"""Boxes are compared this much larger, so that small, quick ones still overlap."""
_MOST_EXACT_IDS_A_FRAME = 10_000


class Followed(NamedTuple):
    id: int
    label: str
    score: float
    seen: float
    """When it was last detected."""
    motion: Motion
    surprise: float = inf
    """How far from its prediction it was then, in box heights."""


class Tracked(Detections):
    """Detections with ids, which also know of the tracks that were missed in this frame."""

    __slots__ = ("alive", "time")
    alive: tuple[Followed, ...]
    time: float

    def recent(self, seconds: float) -> list[Followed]:
        return [each for each in self.alive if self.time - each.seen <= seconds]

    def forecast(self, tracks: list[Followed], time: float, move: Move) -> Detections:
        """Where these tracks should be at `time`."""
        return Detections(
            [each.motion.predicted(time - self.time, move.shift).box for each in tracks],
            [each.score for each in tracks],
            [each.label for each in tracks],
            [each.id for each in tracks],
        )


class Track(Stage):
    """Gives each object a stable id and a steady box, and starts afresh at cuts.

    Every detection is reported, from its first frame. Photos get no ids.
    """

    memory: float = option(2.0, "Seconds for which an unseen object keeps its id.", ge=0, le=30)
    min_overlap: float = option(0.2, "The least IoU with a track's predicted box.", gt=0, le=1)
    steady: bool = option(True, "Smooth the jitter out of boxes.")

    def open(self) -> None:
        self._camera, self._alive, self._time = Camera(), list[Followed](), 0.0
        self._ids = count(1)
        if self.context.start:  # clear of the ids that earlier segments of a cut video gave
            self._ids = count(1 + self.context.start.number * _MOST_EXACT_IDS_A_FRAME)

    def notice(self, event: Event) -> Iterable[Event]:
        if event.event == LOST:
            self._alive = []
        return ()

    def process(self, frame: Frame, detections: Detections) -> Detections:
        if frame.still:
            return detections.replace(tracks=NO_TRACK)
        if detections.exact and (detections.tracks != NO_TRACK).any():
            return detections
        self._predict(float(frame.time), self._camera.move_to(frame))
        pairs, boxes, ids = self._pairs(detections), [], []
        rows = zip(
            detections.boxes.tolist(), detections.labels, detections.scores.tolist(), strict=True
        )
        for row, (box, label, score) in enumerate(rows):
            if row in pairs:
                old = self._alive[pairs[row]]
                motion, surprise = old.motion.corrected(box, score), old.motion.distance_to(box)
                followed = Followed(old.id, label, score, self._time, motion, surprise)
                self._alive[pairs[row]] = followed
            else:
                followed = Followed(next(self._ids), label, score, self._time, Motion.at(box))
                self._alive.append(followed)
            ids.append(followed.id)
            boxes.append(
                _steadied(box, followed.motion.box) if self.steady and not detections.exact else box
            )
        tracked = Tracked(
            boxes, detections.scores, detections.labels, ids, detections.landmarks, detections.exact
        )
        tracked.alive, tracked.time = tuple(self._alive), self._time
        return tracked

    def _predict(self, time: float, move: Move) -> None:
        # Measured at the last frame: frames that were skipped or dropped are not misses.
        kept = [
            each for each in self._alive if self._time - each.seen <= self.memory and not move.cut
        ]
        self._alive = [
            each._replace(motion=each.motion.predicted(time - self._time, move.shift))
            for each in kept
        ]
        self._last_time, self._time = self._time, time

    def _pairs(self, detections: Detections) -> dict[int, int]:
        """For each matched detection's row, its track's position."""
        if not (self._alive and len(detections)):
            return {}
        predicted = np.array([each.motion.box for each in self._alive])
        overlaps = iou(grown(detections.boxes, _SLACK), grown(predicted, _SLACK))
        candidates = []
        for row, column in zip(*np.nonzero(overlaps >= self.min_overlap), strict=True):
            track = self._alive[column]
            if track.label == detections.labels[row]:
                staleness = 0.1 * (track.seen < self._last_time)
                candidates.append((overlaps[row, column] - staleness, int(row), int(column)))
        return _best_first(candidates)


def _best_first(candidates: list[tuple[float, int, int]]) -> dict[int, int]:
    pairs, taken = dict[int, int](), set[int]()
    for _, row, column in sorted(candidates, reverse=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs


def _steadied(seen: Box, filtered: Box) -> list[float]:
    lag = [smooth - raw for raw, smooth in zip(seen, filtered, strict=True)]
    share = min(1, _MOST_SMOOTHING * seen[3] / (hypot(*lag) + 1e-9))
    return [raw + share * behind for raw, behind in zip(seen, lag, strict=True)]
