"""Counts the colours of skin and of everything else, for the tables."""

import cv2
import numpy as np

from streamface import Array, Size
from streamface_skin import tables
from streamface_skin.masks import WORKING_SIZE, working_size
from streamface_skin.tables import SPACES
from streamface_vision.datasets import Example

SHAPE = (2, len(SPACES), *tables.SHAPE)
"""Other, then skin."""
# Parts of a face's box, in its own units: left, top, width and height.
_CHEEKS = np.array([0.2, 0.45, 0.6, 0.23])
_HEAD_AND_NECK = np.array([-0.3, -0.2, 1.6, 1.8])
_SMALLEST_FACE = 30


def count(example: Example, counts: Array) -> None:
    """From the mask; or else from the faces' cheeks, and whatever lies away from the faces."""
    size = working_size(example.frame, WORKING_SIZE)
    rgb = example.frame.rgb(size)
    if example.mask is not None:
        skin = shrunk(example.mask, size)
        sides = [rgb[~skin], rgb[skin]]
    elif np.ptp(rgb[::8, ::8], axis=2).mean() < 4:  # the faces of a grey photo have no skin colour
        return
    else:
        sides = [rgb[::3, ::3][_away_from_faces(example, size)[::3, ::3]], _cheeks(example)]
    for side, pixels in enumerate(sides):
        for row, space in enumerate(SPACES if len(pixels) else ()):
            tables.count(tables.converted(pixels[None], space), counts[side, row])


def odds_from(sources: list[Array]) -> Array:
    """Each source of counts (masks, faces) weighs the same, however many pixels it has."""
    other, skin = np.sum([c / c.sum(axis=(3, 4), keepdims=True).clip(1) for c in sources], axis=0)
    return np.array([tables.log_odds(*pair) for pair in zip(skin, other, strict=True)])


def shrunk(mask: Array, size: Size) -> Array:
    return cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def _parts(boxes: Array, part: Array) -> Array:
    return np.hstack([boxes[:, :2] + part[:2] * boxes[:, 2:], part[2:] * boxes[:, 2:]])


def _cheeks(example: Example) -> Array:
    faces = example.balanced_boxes()
    cheeks = _parts(faces[faces[:, 3] >= _SMALLEST_FACE], _CHEEKS)
    return example.frame.patches(cheeks, (12, 6)).reshape(-1, 3)


def _away_from_faces(example: Example, size: Size) -> Array:
    away = np.ones(size[::-1], np.uint8)
    for box in _parts(example.boxes, _HEAD_AND_NECK) * size[0] / example.frame.width:
        cv2.rectangle(away, box.round().astype(int).tolist(), 0, cv2.FILLED)
    return away.view(bool)
