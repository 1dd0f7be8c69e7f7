"""The `follow-back` stage."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from streamface import NO_TRACK, Array, Delayed, Detections, Frame, iou, option
from streamface_vision.camera import Camera, Move

_TEMPLATE_HEIGHT = 20
_REACH = 8
"""Template pixels searched on each side of where the box should be."""
_LEAST_VISIBLE = 0.4
_LEAST_CONTRAST = 1
"""OpenCV says that a flat template matches anywhere."""
_TAKEN_IOU = 0.3


@dataclass
class _Held:
    frame: Frame
    move: Move
    found: Detections
    added: list[Detections] = field(default_factory=list)

    def is_free(self, box: Array) -> bool:
        taken = np.concatenate([each.boxes for each in (self.found, *self.added)])
        return not (iou(box[None], taken) > _TAKEN_IOU).any()


@dataclass
class _History:
    last: _Held
    row: int
    sightings: int = 1
    best_score: float = 0
    cut_short: bool = False


class FollowBack(Delayed):
    """Completes tracks in files: follows new ones back to where they appeared, and bridges gaps.

    It matches pixels, so it works after any detector. Live frames pass at once and unchanged.
    """

    likeness: float = option(0.75, "The least correlation with the first sighting.", ge=0, le=1)
    longest_gap: float = option(0.5, "The longest gap in a track to bridge, in seconds.", ge=0)
    min_sightings: int = option(4, "Unsure tracks that vanish sooner are dropped.", ge=1)
    sure_score: float = option(0.9, "The score from which a track is never dropped.", ge=0, le=1)

    def open(self) -> None:
        self._camera, self._held = Camera(), deque[_Held]()
        self._tracks: dict[int, _History] = {}

    def process(self, frame: Frame, detections: Detections) -> Iterator[Detections]:
        if frame.still or self.context.input.live or detections.exact:
            yield from self.flush()
            yield detections
            return
        now = _Held(frame, self._camera.move_to(frame), detections)
        if now.move.cut:
            yield from self.flush()
        for row, track in enumerate(detections.tracks.tolist()):
            if track != NO_TRACK:
                self._sighted(now, row, track)
        self._held.append(now)
        while self._held and frame.time - self._held[0].frame.time >= self.delay:
            yield self._release()

    def flush(self) -> Iterator[Detections]:
        for history in self._tracks.values():
            history.cut_short = bool(self._held) and history.last is self._held[-1]
        while self._held:
            yield self._release()
        self._tracks.clear()

    def _sighted(self, now: _Held, row: int, track: int) -> None:
        history = self._tracks.get(track)
        if history is None:
            history = self._tracks[track] = _History(now, row)
            self._follow_back(now, now.found[[row]], until=None)
        else:
            if self._held and history.last is not self._held[-1]:
                self._bridge(history, now, row)
            history.last, history.row, history.sightings = now, row, history.sightings + 1
        history.best_score = max(history.best_score, now.found.scores[row])

    def _bridge(self, history: _History, now: _Held, row: int) -> None:
        before, after = history.last.found[[history.row]], now.found[[row]]
        start, length = history.last.frame.time, now.frame.time - history.last.frame.time
        if not 0 < length <= self.longest_gap:
            self._follow_back(now, after, until=history.last)
            return
        score = min(before.scores[0], after.scores[0])
        for held in self._held:
            if held.frame.index > history.last.frame.index:
                share = float((held.frame.time - start) / length)
                box = before.boxes + share * (after.boxes - before.boxes)
                if held.is_free(box[0]):
                    held.added.append(after.replace(boxes=box, scores=score, landmarks=None))

    def _follow_back(self, now: _Held, sighting: Detections, until: _Held | None) -> None:
        first, later = sighting.boxes[0], now
        box, drift = first, np.zeros(2)
        for held in reversed(self._held):
            expected = box + np.append(drift - later.move.shift, (0, 0))
            found = None if held is until else self._match(now.frame, first, held.frame, expected)
            if found is None or not held.is_free(found):
                return
            held.added.append(sighting.replace(boxes=found, landmarks=None))
            box, later, drift = found, held, drift + 0.5 * (found - expected)[:2]

    def _match(self, seen_in: Frame, seen: Array, frame: Frame, expected: Array) -> Array | None:
        """Compares only the part of the box that lies inside both frames."""
        low = np.maximum(0, np.maximum(-seen[:2], -expected[:2]))
        high = np.minimum(seen[2:], frame.size - np.maximum(seen[:2], expected[:2]))
        step = seen[3] / _TEMPLATE_HEIGHT
        if step <= 0 or (high - low).clip(0).prod() <= _LEAST_VISIBLE * seen[2:].prod():
            return None
        cells = np.maximum(2, (high - low) // step).astype(int)
        template = _grey_patch(seen_in, seen[:2] + low, cells, step)
        if template.std() < _LEAST_CONTRAST:
            return None
        around = _grey_patch(frame, expected[:2] + low - _REACH * step, cells + 2 * _REACH, step)
        _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(around, template, cv2.TM_CCOEFF_NORMED))
        if best < self.likeness:
            return None
        return np.asarray(expected + np.append((np.array(place) - _REACH) * step, (0, 0)))

    def _release(self) -> Detections:
        held = self._held.popleft()
        found = Detections.concatenate([held.found, *held.added])
        flickers = [self._is_flicker(self._tracks.get(track)) for track in found.tracks.tolist()]
        for track in held.found.tracks.tolist():
            if track in self._tracks and self._tracks[track].last is held:
                del self._tracks[track]  # or it would keep this frame's pixels alive
        return found[~np.array(flickers)] if any(flickers) else found

    def _is_flicker(self, history: _History | None) -> bool:
        """Not while it is still in sight: it may only just have begun."""
        if history is None or history.cut_short or history.best_score >= self.sure_score:
            return False
        return history.sightings < self.min_sightings and not (
            self._held and history.last is self._held[-1]
        )


def _grey_patch(frame: Frame, corner: Array, cells: Array, step: float) -> Array:
    box = np.append(corner, cells * step)
    patches = frame.patches(box[None], (int(cells[0]), int(cells[1])))
    return np.asarray(cv2.cvtColor(patches[0], cv2.COLOR_RGB2GRAY))
