"""Picks the windows that fit a face template best, and moves each onto its face."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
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

    @cached_property
    def _ranker(self) -> Array:
        return self.weights[:-1, 0].reshape(WINDOW).copy()

    def peaks(self, level: Level, inside: Array | None = None) -> tuple[Array, Array]:
        """The (row, column) and the score of each window that beats its four neighbours."""
        scores = level.scores(self._ranker) + self.weights[-1, 0]
        best = scores >= np.maximum(cv2.dilate(scores, _CROSS), self.floor)
        chosen = np.flatnonzero(best if inside is None else best & inside)
        return np.array(np.divmod(chosen, scores.shape[1])).T, scores.take(chosen)

    def propose(
        self, frame: Frame, mask: Mask, min_face: float, share: float, regions: Array | None
    ) -> Detections:
        corners = area = None
        if regions is not None:
            corners = Detections(regions).xyxy
            area = np.hstack([corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)])
        found, searched = [], 0
        for depth, level in enumerate(levels(frame, mask, min_face, area)):
            inside = None if corners is None else level.centred_in(corners)
            places, scores = self.peaks(level, inside)
            found.append((level, places, scores + _LEVEL_BONUS * depth))
            searched += prod(level.shape) if inside is None else int(np.count_nonzero(inside))
        ranks = np.concatenate([[], *(scores for *_, scores in found)])
        if not len(ranks):
            return Detections()
        least = np.sort(ranks)[-max(_FEWEST, round(share * searched)) :][0]
        kept = [(level, places[scores >= least]) for level, places, scores in found]
        moves = np.concatenate([level.windows(at) @ self.weights[:-1, 1:] for level, at in kept])
        boxes = np.concatenate([level.boxes(at) for level, at in kept])
        ranks = ranks[ranks >= least]
        order = np.argsort(-ranks, kind="stable")
        return Detections(_moved(boxes, moves + self.weights[-1, 1:])[order], sigmoid(ranks[order]))


def _moved(windows: Array, moves: Array) -> Array:
    sizes, moves = windows[:, 2:], moves.clip(-0.4, 0.4)
    return around(centres(windows) + moves[:, :2] * sizes, sizes * np.exp(moves[:, 2:]))


def offsets(windows: Array, faces: Array) -> Array:
    """How each window must move and grow to be its face: the moves of `_moved`."""
    sizes = windows[:, 2:]
    return np.hstack([(centres(faces) - centres(windows)) / sizes, np.log(faces[:, 2:] / sizes)])
