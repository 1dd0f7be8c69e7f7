"""Parts of the frame, given as fractions of it so that they hold at any resolution."""

import cv2
import numpy as np

from streamface import Array, Detections, Size

Area = tuple[float, float, float, float] | list[tuple[float, float]]
"""x, y, width and height; or the corners of a polygon."""


def outline(area: Area) -> Array:
    """The corners. Raises ValueError for an area that is none."""
    numbers = np.array(area, np.float32)
    if numbers.min(initial=0) < 0 or numbers.max(initial=0) > 1:
        raise ValueError(f"the zone {list(area)} must be in fractions of the frame, from 0 to 1")
    if numbers.shape == (4,):
        x, y, width, height = numbers
        numbers = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]])
        if numbers.max() > 1.001:
            raise ValueError(f"the zone {list(area)} leaves the frame; it is x, y, width, height")
    if len(numbers) < 3 or not cv2.contourArea(numbers):
        raise ValueError(f"the zone {list(area)} has no area")
    return numbers


def inside(corners: Array, found: Detections, size: Size) -> Array:
    """Whether each box's centre lies in the area."""
    points = (found.centres / size).clip(0, 1).tolist()
    return np.array([cv2.pointPolygonTest(corners, point, False) >= 0 for point in points], bool)
