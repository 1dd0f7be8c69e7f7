"""What the networks see and what their outputs mean, shared by training and detection."""

from typing import NamedTuple

import numpy as np

from streamface import Array
from streamface_vision.boxes import around, centres

SCAN_STRIDE = 8
SCAN_FACES = (12, 30)
"""The face sizes that the scan knows, in pixels: an octave, and some overlap with the next."""
SCAN_UNIT = 16
FOLD = 4
"""The width of every network's input is a multiple of this."""


class Crop(NamedTuple):
    """The square around a candidate that a verifying network sees."""

    side: int
    """In the network's pixels."""
    context: float
    """In face sizes. Hair and shoulders settle what a blurred or turned face cannot."""

    @property
    def face_pixels(self) -> float:
        return self.side / self.context

    def windows(self, boxes: Array) -> Array:
        return around(centres(boxes), (face_size(boxes) * self.context)[:, None].repeat(2, axis=1))


CLOSE, WIDE = Crop(40, 1.65), Crop(48, 2.3)


def face_size(boxes: Array) -> Array:
    """The longer side, which changes least as a head turns or tilts."""
    return np.maximum(boxes[..., 2], boxes[..., 3])


def to_offsets(boxes: Array, anchors: Array, unit: Array | float) -> Array:
    """What a network should say of `boxes`, seen from the points `anchors`."""
    return np.concatenate([(centres(boxes) - anchors) / unit, np.log(boxes[..., 2:] / unit)], -1)


def from_offsets(offsets: Array, anchors: Array, unit: Array | float) -> Array:
    return around(anchors + offsets[..., :2] * unit, np.exp(offsets[..., 2:]) * unit)
