"""The `hide` stage."""

import math
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from streamface import Array, Detections, Frame, Picture, Raster, Size, Stage, option
from streamface_draw.canvas import Canvas, Corners
from streamface_draw.edits_file import AREA
from streamface_draw.review import Review

_BLACK = (0, 0, 0)
_RISE = 0.3
"""Hair lies above the box, so the margin moves up by this share of itself."""
_DISC_SIDE = 512
_LARGEST_COVER = 3
"""In picture sizes. A cover that reaches further is cut square, which hides no less."""


class Hide(Stage):
    """Hides each box with a margin for the whole head, and blacks out damaged frames.

    Its pipeline's outputs then hold no metadata, subtitles or other streams besides sound.
    """

    protects_privacy = True

    style: Literal["blur", "mosaic", "solid"] = option("blur", "What takes a face's place.")
    shape: Literal["ellipse", "box"] = option("ellipse", "Either one covers the whole box.")
    margin: float = option(0.3, "What to add on each side, as a share of the box.", ge=0, le=2)
    cells: int = option(4, "How many patches of colour are left across a head.", ge=1, le=8)

    def open(self) -> None:
        self._review = Review()

    def process(self, canvas: Raster, frame: Frame, detections: Detections) -> Picture:
        self._review.add(frame, detections)
        if not (len(detections) or frame.damaged):
            return Picture(canvas.planes, canvas.colour)
        paint = Canvas(canvas)
        if frame.damaged or not np.isfinite(detections.boxes).all():
            paint.fill((0, 0, *canvas.size), _BLACK)
            return paint.picture()
        boxes = detections.boxes * np.tile(np.divide(canvas.size, frame.size), 2)
        for box, label in zip(boxes.tolist(), detections.labels, strict=True):
            is_round = self.shape == "ellipse" and label != AREA
            corners = self._cover(box, 0 if label == AREA else self.margin, is_round)
            if max(map(abs, corners)) > _LARGEST_COVER * max(canvas.size):
                left, top, right, bottom = np.clip(corners, 0, canvas.size * 2).tolist()
                corners, is_round = (left, top, right, bottom), False
            self._paint(paint, corners, is_round)
        return paint.picture()

    def close(self) -> None:
        self.context.report.notes += self._review.notes()

    def _cover(self, box: list[float], margin: float, is_round: bool) -> Corners:
        x, y, width, height = box
        rise, reach = _RISE * margin, 0.5 + margin
        if is_round:
            reach = max(reach, math.hypot(0.5, 0.5 + rise))  # out to the box's lower corners
        x, y = x + width / 2, y + height * (0.5 - rise)
        across, down = reach * abs(width), reach * abs(height)
        return (
            math.floor(x - across),
            math.floor(y - down),
            math.ceil(x + across),
            math.ceil(y + down),
        )

    def _paint(self, paint: Canvas, corners: Corners, is_round: bool) -> None:
        for (region, inside, box), ink in zip(
            paint.regions(corners), paint.inks(_BLACK), strict=True
        ):
            if not region.size:
                continue
            size = box[2] - box[0], box[3] - box[1]
            cover = (
                np.full_like(region, ink) if self.style == "solid" else self._smeared(region, size)
            )
            if is_round:
                cv2.copyTo(cover, _ellipse(size)[inside], region)
            else:
                region[:] = cover

    def _smeared(self, region: Array, whole: Size) -> Array:
        """Only a few averages survive, however large the face: no deblurring can add to them."""
        rows, columns = region.shape[:2]
        cell = max(max(whole) / self.cells, 2)
        grid = max(1, round(columns / cell)), max(1, round(rows / cell))
        stride = max(1, int(cell) // 16)
        few = cv2.resize(region[::stride, ::stride], grid, interpolation=cv2.INTER_AREA)
        if self.style == "mosaic":
            return cv2.resize(few, (columns, rows), interpolation=cv2.INTER_NEAREST)
        smooth = cv2.blur(cv2.resize(few, None, fx=6, fy=6), (5, 5))
        return cv2.resize(smooth, (columns, rows))


def _ellipse(size: Size) -> Array:
    return cv2.resize(_disc(), size, interpolation=cv2.INTER_NEAREST_EXACT)


@lru_cache(maxsize=1)
def _disc() -> Array:
    """A shade too large, so that rounding never bares a pixel."""
    steps = np.linspace(-1, 1, _DISC_SIDE)
    return np.asarray(np.hypot(steps, steps[:, None]) <= 1.02, np.uint8)
