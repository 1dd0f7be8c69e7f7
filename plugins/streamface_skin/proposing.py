"""Picks the windows that fit a face template best, and moves each onto its face."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamface import Array, Detections, Frame, Mask
from streamface_skin.shapes import FEATURES, WINDOW, Level, levels
from streamface_vision.boxes import around, centres
from streamface_vision.models import Model
from streamface_vision.scoring import sigmoid

_FEWEST = 32
_LEVEL_BONUS = 0.4
"""Each level has half the windows of the one before, and nearly as many faces."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class Template:
    weights: Array
    """FEATURES + 1 rows, the last a bias. The columns give the score, then four `offsets`."""
    floor: float
    """Hardly any face scores less."""

    @classmethod
    def of(cls, model: Model) -> Self:
        weights = model.shaped("weights", FEATURES + 1, 5).astype(np.float32)
        return cls(weights, float(model.shaped("floor")))

    def peaks(self, level: Level, inside: Array | bool = True) -> tuple[Array, Array]:
        """The (row, column) and the score of each window that beats its four neighbours."""
        scores = level.scores(self.weights[:-1, 0].reshape(WINDOW).copy()) + self.weights[-1, 0]
        best = scores >= np.maximum(cv2.dilate(scores, _CROSS), self.floor)
        chosen = np.flatnonzero(best & inside)
        return np.column_stack(np.divmod(chosen, scores.shape[1])), scores.take(chosen)

    def propose(
        self, frame: Frame, mask: Mask, min_face: float, share: float, regions: Array | None
    ) -> Detections:
        if regions is None:
            regions = np.array([[0, 0, *frame.size]])
        corners = Detections(regions).xyxy
        area = np.r_[corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)]
        found, windows = [], 0
        for depth, level in enumerate(levels(frame, mask, min_face, area)):
            inside = level.centred_in(corners)
            places, scores = self.peaks(level, inside)
            found.append((level, places, scores + _LEVEL_BONUS * depth))
            windows += int(np.count_nonzero(inside))
        ranked = np.sort(np.concatenate([[], *(scores for *_, scores in found)]))
        if not len(ranked):
            return Detections()
        least = ranked[-max(_FEWEST, round(share * windows)) :][0]
        boxes = [self._corrected(level, places[scores >= least]) for level, places, scores in found]
        kept = np.concatenate([scores[scores >= least] for *_, scores in found])
        order = np.argsort(-kept, kind="stable")
        return Detections(np.concatenate(boxes)[order], sigmoid(kept[order]))

    def _corrected(self, level: Level, places: Array) -> Array:
        moves = (level.windows(places) @ self.weights[:-1, 1:] + self.weights[-1, 1:]).clip(
            -0.4, 0.4
        )
        boxes = level.boxes(places)
        sizes = boxes[:, 2:]
        return around(centres(boxes) + moves[:, :2] * sizes, sizes * np.exp(moves[:, 2:]))


def offsets(windows: Array, faces: Array) -> Array:
    """How each window must move and grow to be its face: what `_corrected` undoes."""
    sizes = windows[:, 2:]
    return np.hstack([(centres(faces) - centres(windows)) / sizes, np.log(faces[:, 2:] / sizes)])
