"""Stages that pick among detections."""

import numpy as np

from streamface import Detections, Frame, Stage, option
from streamface_glue.areas import Area, inside, outline
from streamface_vision.boxes import suppress


class Filter(Stage):
    """Keeps the detections of a given size, score, label or zone."""

    min_size: float = option(0, "The least box height, in pixels.", ge=0)
    max_size: float | None = option(None, "The greatest box height, in pixels.", gt=0)
    min_score: float = option(0, "The lowest score.", ge=0, le=1)
    label: list[str] | str | None = option(None, "The label to keep, or a list of them.")
    zone: Area | None = option(None, "Where the box's centre must lie, in fractions of the frame.")
    invert: bool = option(False, "Keep the others instead.")

    def __post_init__(self) -> None:
        self._corners = None if self.zone is None else outline(self.zone)
        if self.max_size is not None and self.max_size < self.min_size:
            raise ValueError(f"max_size {self.max_size:g} is below min_size {self.min_size:g}")

    def process(self, frame: Frame, detections: Detections) -> Detections:
        heights = detections.boxes[:, 3]
        kept = (heights >= self.min_size) & (detections.scores >= self.min_score)
        if self.max_size is not None:
            kept &= heights <= self.max_size
        if self.label is not None:
            wanted = [self.label] if isinstance(self.label, str) else self.label
            kept &= np.isin(detections.labels, wanted)
        if self._corners is not None:
            kept &= inside(self._corners, detections, frame.size)
        return detections[kept != self.invert]


class Merge(Stage):
    """Joins the findings of several detectors; where two of one label overlap, the surer stays."""

    overlap: float = option(0.3, "The IoU from which two boxes are one; 1 keeps all.", ge=0, le=1)

    def process(self, detections: list[Detections]) -> Detections:
        found = Detections.concatenate(detections)
        labels = dict.fromkeys(found.labels)
        return Detections.concatenate(
            [suppress(found[found.labels == label], self.overlap) for label in labels]
        )
