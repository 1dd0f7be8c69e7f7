"""The stages with which a detector follows known faces, and scans only where it must."""

import cv2
import numpy as np

from streamface import Array, Detections, Frame, Search, Stage, iou, option
from streamface_track.tracker import Tracked
from streamface_vision.camera import Camera, thumbnail

_NOWHERE = np.empty((0, 4))
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)
_SAME_FACE = 0.6
"""A candidate with this IoU with an expected box would only be confirmed twice."""
_MOST_REGIONS = 4
_MOST_OF_THE_FRAME = 0.5


class Watch(Stage):
    """Tells a detector where to look: everywhere at cuts, and on a budget at what changed.

    Wire `known` to the tracker's last answer, `in: {known: previous.tracks}`. Without it, nothing
    can be followed, so every frame is scanned in full.
    """

    every: float = option(0.2, "Seconds between scans of what changed; 0 for every frame.", ge=0)
    every_in_files: float | None = option(
        None, "The same for files, if not `every`: follow-back makes up for a late start.", ge=0
    )
    full_every: float = option(1.0, "Seconds between scans of the whole frame.", ge=0)
    change: int = option(10, "Grey levels by which a spot must change to be scanned.", ge=0, le=255)
    retry: float = option(0.3, "Seconds for which a missed face is still looked for.", ge=0)
    coast: float = option(
        0, "Seconds between looks at a face that moves as predicted. Needs add-settled.", ge=0, le=1
    )
    calm: float = option(0.1, "How near its prediction that is, in box heights.", ge=0, le=1)

    def open(self) -> None:
        self._camera, self._time = Camera(), 0.0
        self._scanned: Array = _NOWHERE

    def process(self, frame: Frame, known: Detections | None = None) -> Search:
        move, last, self._time = self._camera.move_to(frame), self._time, float(frame.time)
        if known is None or move.cut:
            return Search(self._everywhere(frame), Detections())
        now, regions, every = self._time, _NOWHERE, self.every
        if every and self.every_in_files is not None and not self.context.input.live:
            every = self.every_in_files
        if _ticked(last, now, self.full_every):
            regions = self._everywhere(frame)
        elif _ticked(last, now, every):
            regions = self._changed(frame)
        if not isinstance(known, Tracked):
            return Search(regions, known)
        if len(regions) or _ticked(last, now, self.coast):
            return Search(regions, known.forecast(known.recent(self.retry), now, move))
        in_sight = known.recent(0)
        restless = [each for each in in_sight if each.surprise > self.calm]
        settled = [each for each in in_sight if each.surprise <= self.calm]
        return Search(regions, *(known.forecast(each, now, move) for each in (restless, settled)))

    def _everywhere(self, frame: Frame) -> Array:
        if not frame.still:
            self._scanned = thumbnail(frame)
        return np.array([[0.0, 0, *frame.size]])

    def _changed(self, frame: Frame) -> Array:
        """Measured from each spot's last scan, so that slow changes add up."""
        small = thumbnail(frame)
        changed: Array = (cv2.absdiff(small, self._scanned) >= self.change).view(np.uint8)
        if not cv2.countNonZero(changed):
            return _NOWHERE
        changed = cv2.dilate(changed, _NEIGHBOURHOOD)
        outlines, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        parts = outlines if len(outlines) <= _MOST_REGIONS else [changed]
        regions = np.array([cv2.boundingRect(part) for part in parts])
        if regions[:, 2:].prod(axis=1).sum() > _MOST_OF_THE_FRAME * small.size:
            return self._everywhere(frame)
        self._scanned = np.where(changed, small, self._scanned)
        return np.asarray(regions * np.tile(np.divide(frame.size, small.shape[::-1]), 2))


def _ticked(before: float, now: float, period: float) -> bool:
    """On the stream's own clock, so that a run begun midway scans the same frames."""
    nudge = 1e-3  # containers round timestamps to milliseconds
    return not period or (now + nudge) // period > (before + nudge) // period


class AddExpected(Stage):
    """Adds the boxes where known faces should be to the candidates, to be confirmed."""

    def process(self, candidates: Detections, search: Search) -> Detections:
        return _joined(search.expected, candidates)


class AddSettled(Stage):
    """Adds the known faces that `watch` let coast, at their predicted places."""

    def process(self, detections: Detections, search: Search) -> Detections:
        return _joined(detections, search.settled)


def _joined(first: Detections, second: Detections) -> Detections:
    """Without those of `second` that `first` has already."""
    if len(first) and len(second):
        second = second[iou(second.boxes, first.boxes).max(axis=1) < _SAME_FACE]
    return Detections.concatenate([first, second])
