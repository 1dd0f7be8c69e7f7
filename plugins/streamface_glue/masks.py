"""Stages that make, mend and read masks."""

from math import exp

import cv2
import numpy as np

from streamface import Array, Detections, Frame, Mask, Stage, option

_MOTION_SIDE = 320


class CleanMask(Stage):
    """Removes a mask's specks and fills its holes."""

    specks: float = option(
        0.01, "Remove what is thinner than this share of the height.", ge=0, le=0.2
    )
    holes: float = option(0.02, "Fill gaps narrower than this share of the height.", ge=0, le=0.2)

    def process(self, mask: Mask) -> Mask:
        pixels = mask.pixels
        for operation, share in ((cv2.MORPH_OPEN, self.specks), (cv2.MORPH_CLOSE, self.holes)):
            side = 2 * round(share * len(pixels) / 2) + 1
            pixels = cv2.morphologyEx(pixels, operation, np.ones((side, side), np.uint8))
        return Mask(pixels)


class MotionMask(Stage):
    """Marks what differs from the recent past, for a camera that stands still."""

    can_be_cut = False

    threshold: int = option(20, "Grey levels of change that count as motion.", ge=1, le=255)
    memory: float = option(
        1.0, "Seconds in which a still object fades into the past.", gt=0, le=600
    )

    def open(self) -> None:
        self._past: Array | None = None
        self._time = 0.0

    def process(self, frame: Frame) -> Mask:
        size = frame.scaled_size(min(1, _MOTION_SIDE / max(frame.size)))
        grey = cv2.blur(frame.grey(size), (3, 3)).astype(np.float32)
        if self._past is None or self._past.shape != grey.shape:
            self._past = grey
        moving = cv2.absdiff(grey, self._past) >= self.threshold
        elapsed, self._time = float(frame.time) - self._time, float(frame.time)
        cv2.accumulateWeighted(grey, self._past, 1 - exp(-elapsed / self.memory))
        return Mask(moving)


class MaskBoxes(Stage):
    """Gives a box for each blob of a mask, scored by how much of the box it fills."""

    min_size: float = option(10, "The least box height, in pixels of the frame.", ge=0)
    label: str = option("blob", "What to call the boxes.")

    def process(self, frame: Frame, mask: Mask) -> Detections:
        blobs = cv2.connectedComponentsWithStats((mask.pixels >= 128).view(np.uint8))[2][1:]
        boxes = blobs[:, :4] * np.tile(np.divide(frame.size, mask.pixels.shape[::-1]), 2)
        found = Detections(boxes, blobs[:, 4] / (blobs[:, 2] * blobs[:, 3]), self.label)
        return found[boxes[:, 3] >= self.min_size]
