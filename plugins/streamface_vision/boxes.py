"""Geometry of boxes, which are rows of x, y, width and height."""

import cv2
import numpy as np

from streamface import Array, Detections, Size
from streamface import area as area
from streamface import intersection as intersection
from streamface import iou as iou


def centres(boxes: Array) -> Array:
    return boxes[..., :2] + boxes[..., 2:] / 2


def around(middles: Array, sizes: Array) -> Array:
    """Boxes with these centres and these widths and heights."""
    return np.concatenate([middles - sizes / 2, sizes], axis=-1)


def grown(boxes: Array, factor: float | Array) -> Array:
    return around(centres(boxes), boxes[..., 2:] * factor)


def suppress(found: Detections, overlap: float = 0.3) -> Detections:
    """Best first, without those whose IoU with a better one is above `overlap`."""
    if len(found) < 2:
        return found
    # OpenCV drops scores of zero, and refuses a negative threshold.
    kept = cv2.dnn.NMSBoxes(found.boxes.tolist(), (found.scores + 1).tolist(), 0, overlap)
    return found[np.asarray(kept, int)]


def smallest_face(min_face: float | None, size: Size) -> float:
    """The `min_face` option, or its default for a frame of this size."""
    return max(20, 0.05 * min(size)) if min_face is None else min_face
