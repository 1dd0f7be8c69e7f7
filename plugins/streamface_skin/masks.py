"""The stages that say which pixels are skin."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from streamface import Array, Detections, Frame, Mask, Search, Size, Stage, option
from streamface_skin import adaptation, tables
from streamface_skin.tables import COMBINES, SPACES, Combine, Space
from streamface_vision.models import load_model

KIND = "skin tables"
SHIPPED = Path(__file__).parent / "models" / "skin.npz"
WORKING_SIZE = 384
_SIZE_HELP = "The mask's longer side, at most, in pixels."
_NOT_LOOKED_AT = Mask(np.zeros((1, 1), np.uint8))


def working_size(frame: Frame, longer_side: int) -> Size:
    return frame.scaled_size(min(1, longer_side / max(frame.size)))


class SkinYcgcr(Stage):
    """Skin by Kang and Wang's Bayesian Y-Cg and Y-Cr tables, adapted to the picture.

    If an earlier stage gives faces, their colours count as skin too, whatever the light or tone.
    """

    model: Path | None = option(None, "A file from `train skin`. Default: ours.", fixed=True)
    space: Space = option("ycgcr", "ycbcr is the paper's control.", fixed=True)
    adapt: bool = option(True, "Weigh neighbours, backdrop and faces; false is the paper's rule.")
    combine: Combine = option("both", "How the paper's rule joins its two look-ups.")
    threshold: float | None = option(None, "Higher finds less. Default: the model's.", gt=0, lt=1)
    size: int = option(WORKING_SIZE, _SIZE_HELP, ge=16)

    def open(self) -> None:
        model, spaces = load_model(self.model or SHIPPED, KIND), len(SPACES)
        row, cues = SPACES.index(self.space), adaptation.PICTURE_CUES
        self._odds = model.shaped("odds", spaces, *tables.SHAPE)[row].astype(np.float32)
        self._thresholds = model.shaped("thresholds", spaces, len(COMBINES))[row]
        self._weights = model.shaped("weights", spaces, cues)[row]
        self._face_weights = model.shaped("face_weights", spaces, cues + adaptation.FACE_CUES)[row]
        self._normalised: Array | None = None

    def process(self, frame: Frame, faces: Detections | None, search: Search | None) -> Mask:
        if search and not len(search.regions):
            return _NOT_LOOKED_AT
        size = working_size(frame, self.size)
        pixels = tables.converted(frame.rgb(size), self.space)
        if self.adapt:
            boxes = (faces or Detections()).boxes * size[0] / frame.width
            cues = adaptation.cues(self._odds, pixels, boxes)
            weights = self._weights if len(cues) == len(self._weights) else self._face_weights
            return _mask(adaptation.probability(cues, weights), self.threshold or 0.5)
        if self._normalised is None:
            self._normalised = tables.normalised(self._odds)
        scores = tables.table_scores(self._normalised, pixels, self.combine)
        return _mask(scores, self.threshold or self._thresholds[COMBINES.index(self.combine)])


class SkinRange(Stage):
    """Skin by a plain rule: Y, Cg and Cr each lie in a range."""

    y: tuple[int, int] = option((30, 235), "The lowest and highest luma.")
    cg: tuple[int, int] = option((80, 127), "The lowest and highest Cg.")
    cr: tuple[int, int] = option((135, 179), "The lowest and highest Cr.")
    size: int = option(WORKING_SIZE, _SIZE_HELP, ge=16)

    def __post_init__(self) -> None:
        for name, (low, high) in (("y", self.y), ("cg", self.cg), ("cr", self.cr)):
            if not 0 <= low <= high <= 255:
                raise ValueError(f"{name} is [{low}, {high}]; give [low, high] within 0 to 255")

    def process(self, frame: Frame, search: Search | None) -> Mask:
        if search and not len(search.regions):
            return _NOT_LOOKED_AT
        pixels = tables.converted(frame.rgb(working_size(frame, self.size)), "ycgcr")
        lows, highs = np.transpose([self.y, self.cg, self.cr])
        return Mask(cv2.inRange(pixels, lows, highs))


def _mask(scores: Array, threshold: float) -> Mask:
    return Mask(cv2.LUT(cv2.convertScaleAbs(scores, alpha=255), _levels(float(threshold))))


@lru_cache(maxsize=16)
def _levels(threshold: float) -> Array:
    """Stretches scores so that the threshold falls where a Mask has it."""
    levels = np.interp(np.linspace(0, 1, 256), [0, threshold, 1], [0, 128, 255])
    return np.asarray(levels, np.uint8)
