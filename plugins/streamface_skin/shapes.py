"""Scores every window of a picture against a face template, on a grid of cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from streamface import Array, Frame, Mask
from streamface_vision.boxes import around

CELL = 4
"""Pixels to a cell's side, at the level where a face is FACE_CELLS."""
FACE_CELLS = np.array([4.8, 6.0])
ROWS, COLUMNS = 7, 7
"""The cells of a window: the face and a little of what surrounds it."""
DIRECTIONS = 8
BRIGHTNESS, SKIN = DIRECTIONS, DIRECTIONS + 1
CHANNELS = DIRECTIONS + 2
WINDOW = (ROWS, CHANNELS, COLUMNS)
FEATURES = ROWS * CHANNELS * COLUMNS
_MARGIN = ROWS // 2
_REACH = _MARGIN + 3
"""The cells, from a window's middle, that its score and its neighbours' depend on."""
_ROUND_OUT = np.array([[0], [0.99]])
_SCALE_STEP = 2**0.5
_FIRST_HEIGHT = 1.2
"""Of `min_face`: each level serves faces within about a fifth of its own height."""
_ROOTS = np.sqrt(np.linspace(0, 1, 256, dtype=np.float32))
_FLAT = 28.0
"""The edge strength of a cell below which contrast is taken for noise."""
# A gradient's part along each of eight directions is the lesser of two projections, or zero.
_PROJECTIONS = np.array(
    [(s, 1, s, -1) for s in (1, -1)]
    + [(1, s, -1, s) for s in (1, -1)]
    + [(s * 2**0.5, 0, 0, t * 2**0.5) for s in (1, -1) for t in (1, -1)],
    np.float32,
)


@dataclass(frozen=True)
class Level:
    """The cells of one scale. The window at (row, column) is centred on that cell."""

    cells: Array
    """Rows x CHANNELS x columns, with a margin of zeros."""
    origin: Array
    cell_size: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[0] - 2 * _MARGIN, self.cells.shape[2] - 2 * _MARGIN

    def boxes(self, places: Array) -> Array:
        middles = self.origin + (places[:, ::-1] + 0.5) * self.cell_size
        return around(middles, np.full(middles.shape, FACE_CELLS * self.cell_size))

    def windows(self, places: Array) -> Array:
        windows = np.empty((len(places), *WINDOW), np.float32)
        _gather(self.cells, np.ascontiguousarray(places), windows)
        return windows.reshape(-1, FEATURES)

    def scores(self, template: Array) -> Array:
        scores = np.zeros(self.shape, np.float32)
        _correlate(self.cells, template, scores)
        return scores

    def centred_in(self, corners: Array) -> Array:
        """Which windows have their middle cell in some (left, top, right, bottom)."""
        inside = np.zeros(self.shape, bool)
        cells = (corners.reshape(-1, 2, 2) - self.origin) / self.cell_size
        for (left, top), (right, bottom) in np.maximum(cells + _ROUND_OUT, 0).astype(int).tolist():
            inside[top:bottom, left:right] = True
        return inside


def levels(frame: Frame, mask: Mask, min_face: float, area: Array | None = None) -> Iterator[Level]:
    """From small faces to large ones; only around `area` (left, top, right, bottom) if given."""
    size = np.array(frame.size)
    cell_size = _FIRST_HEIGHT * min_face / FACE_CELLS[1]
    halvings = int(np.log2(np.clip(1.1 * cell_size / CELL, 1, size.min())))
    grey = frame.grey((frame.width >> halvings, frame.height >> halvings))
    skin = cv2.blur(mask.pixels, (3, 3))
    while (grid := np.round(size / cell_size).astype(int)).min() >= 4:
        grey = cv2.resize(grey, (grid * CELL).tolist())
        skin = cv2.resize(skin, grid.tolist())
        exact, low, high = size / grid, np.zeros(2, int), grid
        if area is not None:
            low = np.minimum(np.maximum(area[:2] // exact - _REACH, 0), grid - 1).astype(int)
            high = np.minimum(np.maximum(area[2:] // exact + _REACH + 1, 1), grid).astype(int)
        (left, top), (right, bottom) = low, high
        part = grey[top * CELL : bottom * CELL, left * CELL : right * CELL]
        yield Level(_cells(part, skin[top:bottom, left:right]), low * exact, exact)
        cell_size *= _SCALE_STEP


def _cells(grey: Array, skin: Array) -> Array:
    """Edges and brightness relative to the contrast nearby, so that dark faces count as much."""
    rows, columns = skin.shape
    cells = np.zeros((rows + 2 * _MARGIN, CHANNELS, columns + 2 * _MARGIN), np.float32)
    strength = np.zeros((rows, columns), np.float32)
    _sum_edges(cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE), cells, strength)
    gains = 1 / (_nearby(strength) + _FLAT)
    _normalise(cells, gains)
    brightness = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    inner = cells[_MARGIN:-_MARGIN, :, _MARGIN:-_MARGIN]
    inner[:, BRIGHTNESS] = (brightness - _nearby(brightness)) * gains * (CELL**2 / 2)
    inner[:, SKIN] = cv2.LUT(skin, _ROOTS)
    return cells


def _nearby(values: Array) -> Array:
    return cv2.blur(values, (3, 3), borderType=cv2.BORDER_REPLICATE)


@njit(cache=True, nogil=True, fastmath=True)
def _sum_edges(padded: Array, cells: Array, strength: Array) -> None:
    """For each cell, the edge strength in each direction, and in all."""
    rows, columns = strength.shape
    width, zero = columns * CELL, np.float32(0)
    across, down = np.empty((CELL, width), np.float32), np.empty((CELL, width), np.float32)
    strip = np.empty((1, width), np.float32)[0]
    for row in range(rows):
        for line in range(CELL):
            y = row * CELL + line
            above, here, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(width):
                across[line, x] = np.float32(here[x + 2]) - np.float32(here[x])
            for x in range(width):
                down[line, x] = np.float32(below[x + 1]) - np.float32(above[x + 1])
        for channel in range(DIRECTIONS):
            a, b, c, d = _PROJECTIONS[channel]
            for x in range(width):
                total = zero
                for line in range(CELL):
                    dx, dy = across[line, x], down[line, x]
                    total += max(min(a * dx + b * dy, c * dx + d * dy), zero)
                strip[x] = total
            for column in range(columns):
                total = zero
                for x in range(CELL):
                    total += strip[column * CELL + x]
                cells[row + _MARGIN, channel, column + _MARGIN] = total
                strength[row, column] += total


@njit(cache=True, nogil=True, fastmath=True)
def _normalise(cells: Array, gains: Array) -> None:
    for row in range(gains.shape[0]):
        for channel in range(DIRECTIONS):
            line = cells[row + _MARGIN, channel]
            for x in range(gains.shape[1]):
                line[x + _MARGIN] = np.sqrt(line[x + _MARGIN] * gains[row, x])


@njit(cache=True, nogil=True, fastmath=True)
def _correlate(cells: Array, template: Array, scores: Array) -> None:
    for row in range(scores.shape[0]):
        total = scores[row]
        for down in range(ROWS):
            for channel in range(CHANNELS):
                line = cells[row + down, channel]
                a, b, c, d, e, f, g = template[down, channel]
                for x in range(scores.shape[1]):
                    left = a * line[x] + b * line[x + 1] + c * line[x + 2] + d * line[x + 3]
                    total[x] += left + e * line[x + 4] + f * line[x + 5] + g * line[x + 6]


@njit(cache=True, nogil=True)
def _gather(cells: Array, places: Array, windows: Array) -> None:
    for i in range(len(places)):
        row, column = places[i, 0], places[i, 1]
        for down in range(ROWS):
            for channel in range(CHANNELS):
                for x in range(COLUMNS):
                    value = cells[np.uint32(row + down), channel, np.uint32(column + x)]
                    windows[i, down, channel, x] = value
