"""Draws Haar features at random: there are too many to try them all."""

import numpy as np

from streamface import Array
from streamface_cascade.cascade import TAPS, FeatureTable
from streamface_cascade.planes import GRADIENT, GREY, HUES, ORIENTATIONS
from streamface_cascade.scanner import Scanner, corners

_PLANES = (GREY, GREY, GREY, GRADIENT, *ORIENTATIONS)
_COUNT = 3000

Rectangle = tuple[int, int, int, int]


def random_haar_features(
    scanner: Scanner, _objects: Array, rng: np.random.Generator
) -> FeatureTable:
    """Each is the mean of one rectangle less that of another, or one's mean gradient alone."""
    border = scanner.kind.border
    room = np.subtract(scanner.cells, 2 * border)
    taps, weights = np.zeros((_COUNT, TAPS, 3), np.int16), np.zeros((_COUNT, 4), np.float32)
    choices = _PLANES + HUES * scanner.kind.is_coloured
    for row in range(_COUNT):
        plane = choices[rng.integers(len(choices))]
        pair = _pair(room, rng)
        planes = [plane, plane]
        signs = [1, -1]
        # Brightness and hue count only as differences, which the light changes little.
        if plane == GRADIENT or plane in ORIENTATIONS:
            chance = rng.random()
            if chance < 0.35:
                signs = [1, 0]
            elif chance < 0.5 and plane in ORIENTATIONS:
                pair, planes[1] = (
                    (pair[0], pair[0]),
                    ORIENTATIONS[plane - ORIENTATIONS[0] - rng.integers(1, 4)],
                )
        for place, (x, y, width, height) in enumerate(pair):
            points = corners(planes[place], x + border, y + border, width, height)
            taps[row, 4 * place : 4 * place + 4] = points
            weights[row, place] = signs[place] * room.prod() / (width * height)
        weights[row, 3] = 0 if plane == GREY else 2 if plane in HUES else 1
    return FeatureTable(taps, weights)


def _pair(room: Array, rng: np.random.Generator) -> tuple[Rectangle, Rectangle]:
    """Side by side, one above the other, one within the other, or apart. Most are small."""
    while True:
        size = np.exp(rng.random(2) * np.log(room * 0.7 + 1)).astype(int)
        corner = (rng.random(2) * (room - size + 1)).astype(int)
        shape, axis = rng.integers(5), np.array([(1, 0), (0, 1)])[rng.integers(2)]
        if shape < 2:
            other = corner + size * axis, size
        elif shape == 2:
            other = corner - size * axis, size * (1 + 2 * axis)
        elif shape == 3:
            margin = rng.integers(1, 3, 2)
            other = corner - margin, size + 2 * margin
        else:
            other = corner + rng.integers(-4, 5, 2), size
        if (other[0] >= 0).all() and (other[0] + other[1] <= room).all():
            return (*corner, *size), (*other[0], *other[1])
