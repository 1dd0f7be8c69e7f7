"""Stages that show what was found."""

from collections import deque
from fractions import Fraction
from functools import lru_cache

import cv2
import numpy as np

from streamface import (
    NO_TRACK,
    Array,
    Colour,
    Detections,
    Frame,
    Mask,
    Picture,
    Raster,
    Stage,
    option,
)
from streamface_draw.canvas import Canvas, Corners, Rgb

# All are light enough for black letters, and neighbouring ids differ in more than hue.
_PALETTE: tuple[Rgb, ...] = (
    (80, 220, 120),
    (70, 190, 255),
    (255, 200, 50),
    (255, 120, 170),
    (170, 240, 70),
    (190, 150, 255),
    (255, 145, 70),
    (70, 230, 220),
)
_MASK_COLOUR = (255, 40, 200)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SMALLEST_LABEL = 12
_LONGEST_LABEL = 40


class Draw(Stage):
    """Draws boxes with their ids and scores, and trails, landmarks and a mask."""

    ids: bool = option(True, "Show each track's id.")
    scores: bool = option(True, "Show scores.")
    landmarks: bool = option(True, "Show landmarks, where the detector gives them.")
    trail: float = option(0, "The seconds of each track's path to show.", ge=0, le=2)
    scale: float = option(1, "The size of lines and text, beyond the picture's own.", ge=0.3, le=5)
    mask_opacity: float = option(0.45, "How strongly a mask shows.", ge=0, le=1)

    def open(self) -> None:
        self._past: deque[tuple[Fraction, dict[int, Array]]] = deque()

    def process(
        self, canvas: Raster, frame: Frame, detections: Detections, mask: Mask | None = None
    ) -> Picture:
        found = detections.clipped(canvas.size) if len(detections) else detections
        self._remember(frame, found)
        if not len(found) and mask is None:
            return Picture(canvas.planes, canvas.colour)
        paint = Canvas(canvas)
        if mask is not None:
            paint.tint(mask.pixels, _MASK_COLOUR, self.mask_opacity)
        unit = self.scale * (canvas.width * canvas.height) ** 0.5 / 400
        thickness = max(2, round(unit))
        # On even pixels, so that colour, which has half the resolution, keeps to its line.
        grid = 1 if canvas.is_rgb else 2
        corners = (np.rint(found.xyxy / grid) * grid).clip(0, canvas.size * 2).astype(int).tolist()
        tracks = found.tracks.tolist()
        colours = [_PALETTE[max(track - 1, 0) % len(_PALETTE)] for track in tracks]
        for row, (box, track, colour) in enumerate(zip(corners, tracks, colours, strict=True)):
            if path := [places[track] for _, places in self._past if track in places]:
                paint.line(np.array(path), colour, max(1, thickness * 2 // 3))
            paint.outline(box, colour, min(thickness, max(2, (box[3] - box[1]) // 12)))
            if self.landmarks and found.landmarks is not None:
                for point in found.landmarks[row][np.isfinite(found.landmarks[row]).all(axis=1)]:
                    paint.line(point[None], colour, max(2, (box[3] - box[1]) // 25))
        for row, (box, colour) in enumerate(zip(corners, colours, strict=True)):
            if text := self._text(found.labels[row], tracks[row], found.scores[row]):
                _label(paint, box, text, colour, unit)
        return paint.picture()

    def _remember(self, frame: Frame, found: Detections) -> None:
        while self._past and frame.time - self._past[0][0] >= self.trail:
            self._past.popleft()
        if self.trail:
            # From below the chin, so that the trail does not cross the face.
            tracked = found[found.tracks != NO_TRACK]
            places = tracked.boxes[:, :2] + tracked.boxes[:, 2:] * [0.5, 1]
            self._past.append((frame.time, dict(zip(tracked.tracks.tolist(), places, strict=True))))

    def _text(self, label: str, track: int, score: float) -> str:
        words = [
            "" if label == "face" else label[:_LONGEST_LABEL],
            f"#{track}" if self.ids and track != NO_TRACK else "",
            f"{score:.0%}" if self.scores else "",
        ]
        return "  ".join(filter(None, words))


class MaskPicture(Stage):
    """Turns a mask into a picture of the frame's size: 255 where it says yes, and 0 elsewhere."""

    def process(self, frame: Frame, mask: Mask) -> Picture:
        luma = cv2.threshold(mask.resized(frame.size), 127, 255, cv2.THRESH_BINARY)[1]
        neutral = np.full(((frame.height + 1) // 2, (frame.width + 1) // 2), 128, np.uint8)
        return Picture((luma, neutral, neutral), Colour(frame.colour.matrix, full_range=True))


def _label(paint: Canvas, box: Corners, text: str, colour: Rgb, unit: float) -> None:
    """Above the box where there is room; smaller on a small box, so that a crowd stays visible."""
    left, top, right, bottom = box
    height = max(_SMALLEST_LABEL, 2 * round(min(5 * unit, max(3.2 * unit, (right - left) / 7))))
    letters = _letters(text, height)
    x = max(0, min(left, (paint.size[0] - letters.shape[1]) // 2 * 2))
    y = top - height if top >= height else bottom if bottom + height <= paint.size[1] else top
    paint.label(x, y, letters, colour)


@lru_cache(maxsize=2048)
def _letters(text: str, height: int) -> Array:
    """The opacity of a line of text. It is drawn large and shrunk, which keeps small text clear."""
    (width, rise), _ = cv2.getTextSize(text, _FONT, 2, 4)
    large = np.zeros((round(rise * 1.4), width + rise // 2), np.uint8)
    cv2.putText(large, text, (rise // 4, round(rise * 1.12)), _FONT, 2, [255], 4, cv2.LINE_AA)
    size = 2 * round(large.shape[1] * height / large.shape[0] / 2), height
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)
