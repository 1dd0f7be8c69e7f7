"""Judges detections and masks against the truth, and turns margins into calibrated scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamface import Array, Detections, iou

MATCH_IOU = 0.4
IGNORE_IOU = 0.25
SMALLEST_DETECTION = 0.75
"""Of the size limit."""
TONE_GROUPS = {"I-II": ("I", "II"), "III-IV": ("III", "IV"), "V-VI": ("V", "VI")}


def sigmoid(odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * odds))


def calibration(margins: Array, hits: Array) -> tuple[float, float]:
    """Platt's slope and offset: `sigmoid(slope * margin + offset)` is the chance of a hit."""
    from sklearn.linear_model import LogisticRegression

    # A hit and a miss at the extremes keep the fit finite and rising on few, clean examples.
    ends = [margins.max(initial=1), margins.min(initial=-1)]
    fit = LogisticRegression(C=10).fit(np.r_[margins, ends][:, None], np.r_[hits, 1, 0])
    return max(float(fit.coef_[0, 0]), 0.1), float(fit.intercept_[0])


class Curve(NamedTuple):
    """Precision and recall at each threshold, from the highest to the lowest."""

    thresholds: Array
    precision: Array
    recall: Array

    @property
    def envelope(self) -> Array:
        return np.maximum.accumulate(self.precision[::-1])[::-1]

    @property
    def average_precision(self) -> float:
        return float(self.envelope @ np.diff(self.recall, prepend=0))

    @property
    def f1(self) -> Array:
        return np.asarray(2 * self.precision * self.recall / (self.precision + self.recall + 1e-12))

    @property
    def best_threshold(self) -> float:
        """Where F1 is highest: halfway down to the next score, which is the first to leave out."""
        if not len(self.thresholds):
            return 0.5
        best = int(self.f1.argmax())
        return float(np.r_[self.thresholds, 0][best : best + 2].mean())


def curve(scores: Array, hits: Array, wanted: int | None = None) -> Curve:
    """Equal scores stand or fall together. `wanted` counts the objects that were missed too."""
    thresholds, places = np.unique(-scores, return_inverse=True)
    found, reported = np.bincount(places, hits).cumsum(), np.bincount(places).cumsum()
    return Curve(-thresholds, found / reported, found / max(wanted or hits.sum(), 1))


@dataclass
class BoxScore:
    """Pools pictures. A detection takes the free object that it overlaps most, best score first.

    Objects under `min_face` or marked to be ignored are not required, and a detection on one is
    not counted.
    """

    min_face: float = 40
    wanted_tones: list[str | None] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)
    hit_tones: list[str | None] = field(default_factory=list)

    def add(
        self, found: Detections, boxes: Array, ignored: Array, tones: Sequence[str | None]
    ) -> None:
        ignored = ignored | (boxes[:, 3] < self.min_face)
        free = ~ignored
        self.wanted_tones += [tones[i] for i in np.flatnonzero(free).tolist()]
        found = found[found.boxes[:, 3] >= SMALLEST_DETECTION * self.min_face]
        found = found[np.argsort(-found.scores, kind="stable")]
        overlaps = iou(found.boxes, boxes)
        matches = np.full(len(found), -1)
        for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= MATCH_IOU):
            if (
                overlaps[row, best := int((overlaps[row] * free).argmax())] * free[best]
                >= MATCH_IOU
            ):
                matches[row], free[best] = best, False
        counted = (matches >= 0) | ~(overlaps[:, ignored] >= IGNORE_IOU).any(axis=1)
        self.scores += found.scores[counted].tolist()
        self.hits += (matches[counted] >= 0).tolist()
        self.hit_tones += [tones[i] if i >= 0 else None for i in matches[counted].tolist()]

    @property
    def curve(self) -> Curve:
        return curve(np.array(self.scores), np.array(self.hits, bool), len(self.wanted_tones))

    @property
    def recall(self) -> float:
        return sum(self.hits) / max(len(self.wanted_tones), 1)

    @property
    def precision(self) -> float:
        return sum(self.hits) / max(len(self.hits), 1)

    def recall_by_tone(self, precision: float = 0.9) -> dict[str, float]:
        """At the lowest threshold with this precision, for the groups that have any faces."""
        line = self.curve
        lowest = line.thresholds[line.precision >= precision].min(initial=np.inf)
        found = [t for t, score in zip(self.hit_tones, self.scores, strict=True) if score >= lowest]
        return {
            group: sum(tone in tones for tone in found) / total
            for group, tones in TONE_GROUPS.items()
            if (total := sum(tone in tones for tone in self.wanted_tones))
        }


@dataclass
class MaskScore:
    """Pools pixels: how many of the background (row 0) and the object (row 1) had each level."""

    counts: Array = field(default_factory=lambda: np.zeros((2, 256), np.int64))

    def add(self, levels: Array, truth: Array) -> None:
        for row, chosen in enumerate((~truth, truth)):
            self.counts[row] += np.bincount(levels[chosen], minlength=256)

    @property
    def passing(self) -> Array:
        """How many pixels of each row reach each level."""
        return np.asarray(self.counts[:, ::-1].cumsum(axis=1)[:, ::-1])

    @property
    def curve(self) -> Curve:
        """With levels from 0 to 1; a Mask's own threshold is at row 127."""
        wrong, right = self.passing[:, ::-1]
        precision = np.where(right + wrong, right / np.maximum(right + wrong, 1), 0)
        return Curve(np.linspace(1, 0, 256), precision, right / max(right[-1], 1))
