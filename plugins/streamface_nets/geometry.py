"""What the networks see and what their outputs mean, shared by training and detection."""

import numpy as np

from streamface import Array
from streamface_vision.boxes import around, centres

SCAN_STRIDE = 8
SCAN_FACES = (12, 30)
"""The face sizes that the scan knows, in pixels: an octave, and some overlap with the next."""
SCAN_UNIT = 16
FOLD = 4
"""The width of every network's input is a multiple of this."""
CROP_SIDE = 40
CROP_CONTEXT = 1.65
"""A crop's side in face sizes. Hair and shoulders settle what a blurred face cannot."""


def face_size(boxes: Array) -> Array:
    """The longer side, which changes least as a head turns or tilts."""
    return np.maximum(boxes[..., 2], boxes[..., 3])


def crop_windows(boxes: Array) -> Array:
    return around(centres(boxes), (face_size(boxes) * CROP_CONTEXT)[:, None].repeat(2, axis=1))


def to_offsets(boxes: Array, anchors: Array, unit: Array | float) -> Array:
    """What a network should say of `boxes`, seen from the points `anchors`."""
    return np.concatenate([(centres(boxes) - anchors) / unit, np.log(boxes[..., 2:] / unit)], -1)


def from_offsets(offsets: Array, anchors: Array, unit: Array | float) -> Array:
    return around(anchors + offsets[..., :2] * unit, np.exp(offsets[..., 2:]) * unit)
