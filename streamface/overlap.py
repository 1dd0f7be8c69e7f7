"""How much boxes overlap. Boxes are rows of x, y, width and height."""

import numpy as np

from streamface.raster import Array


def area(boxes: Array) -> Array:
    return np.asarray(boxes[:, 2] * boxes[:, 3])


def intersection(first: Array, second: Array) -> Array:
    """The area that each box of `first` (rows) shares with each of `second` (columns)."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    sides = np.maximum(sides - np.maximum(a[..., :2], b[..., :2]), 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def iou(first: Array, second: Array) -> Array:
    shared = intersection(first, second)
    return np.asarray(shared / (area(first)[:, None] + area(second) - shared + 1e-9))
