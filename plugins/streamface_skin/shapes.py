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
_SCALE_STEP = 2**0.5
_FIRST_HEIGHT = 1.2
"""Of `min_face`: each level serves faces within about a fifth of its own height."""
_FLAT = 250.0
"""The edge strength, summed over nine cells, below which contrast is taken for noise."""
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
        return around(middles, np.broadcast_to(FACE_CELLS * self.cell_size, middles.shape))

    def windows(self, places: Array) -> Array:
        return np.asarray(_windows(self.cells, places.copy())).reshape(len(places), FEATURES)

    def scores(self, template: Array) -> Array:
        return np.asarray(_scores(self.cells, template))

    def centred_in(self, corners: Array) -> Array:
        """Which windows have their middle cell in some (left, top, right, bottom)."""
        inside = np.zeros(self.shape, bool)
        cells = (corners.reshape(-1, 2, 2) - self.origin) / self.cell_size
        for (left, top), (right, bottom) in (cells + np.c_[[0, 0.99]]).clip(0).astype(int).tolist():
            inside[top:bottom, left:right] = True
        return inside


def levels(frame: Frame, mask: Mask, min_face: float, area: Array | None = None) -> Iterator[Level]:
    """From small faces to large ones; only around `area` (left, top, right, bottom) if given."""
    size = np.array(frame.size)
    cell_size = _FIRST_HEIGHT * min_face / FACE_CELLS[1]
    grey, skin = None, mask.pixels
    while (grid := np.round(size / cell_size).astype(int)).min() >= 4:
        pixels = (int(grid[0]) * CELL, int(grid[1]) * CELL)
        if grey is None:
            grey, skin = frame.grey(pixels), cv2.blur(skin, (3, 3))
        else:
            grey = cv2.resize(grey, pixels)
        skin = cv2.resize(skin, grid.tolist())
        exact, low, high = size / grid, np.zeros(2, int), grid
        if area is not None:
            low = np.clip(area[:2] // exact - _MARGIN - 3, 0, grid - 1).astype(int)
            high = np.clip(area[2:] // exact + _MARGIN + 4, low + 1, grid).astype(int)
        (left, top), (right, bottom) = low, high
        part = grey[top * CELL : bottom * CELL, left * CELL : right * CELL]
        padded = cv2.copyMakeBorder(part, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        yield Level(_cells(padded, skin[top:bottom, left:right].copy()), low * exact, exact)
        cell_size *= _SCALE_STEP


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sums(padded: Array) -> Array:
    """For each cell, the edge strength in each direction, and the brightness."""
    width = padded.shape[1] - 2
    rows, columns = (padded.shape[0] - 2) // CELL, width // CELL
    sums = np.empty((rows, DIRECTIONS + 1, columns), np.float32)
    across, down = np.empty((CELL, width), np.float32), np.empty((CELL, width), np.float32)
    strip, zero = np.empty(width, np.float32), np.float32(0)
    for row in range(rows):
        for line in range(CELL):
            y = row * CELL + line
            above, here, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(width):
                across[line, x] = np.float32(here[x + 2]) - np.float32(here[x])
            for x in range(width):
                down[line, x] = np.float32(below[x + 1]) - np.float32(above[x + 1])
        for channel in range(DIRECTIONS + 1):
            if channel == BRIGHTNESS:
                block = padded[row * CELL + 1 :]
                for x in range(width):
                    total = zero
                    for line in range(CELL):
                        total += np.float32(block[line, x + 1])
                    strip[x] = total
            else:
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
                sums[row, channel, column] = total
    return sums


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _nine(values: Array) -> Array:
    """The sum of each cell and its eight neighbours; the border repeats."""
    rows, columns = values.shape
    sums, strip = np.empty_like(values), np.empty(columns + 2, np.float32)
    for row in range(rows):
        above, here, below = values[max(row - 1, 0)], values[row], values[min(row + 1, rows - 1)]
        for x in range(columns):
            strip[x + 1] = above[x] + here[x] + below[x]
        strip[0], strip[-1] = strip[1], strip[-2]
        for x in range(columns):
            sums[row, x] = strip[x] + strip[x + 1] + strip[x + 2]
    return sums


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cells(padded: Array, skin: Array) -> Array:
    """Edges and brightness relative to the contrast nearby, so that dark faces count as much."""
    sums = _sums(padded)
    rows, columns = skin.shape
    strength, brightness = np.zeros((rows, columns), np.float32), sums[:, BRIGHTNESS].copy()
    for row in range(rows):
        for channel in range(DIRECTIONS):
            for x in range(columns):
                strength[row, x] += sums[row, channel, x]
    gains = np.float32(9) / (_nine(strength) + np.float32(_FLAT))
    contrast = (brightness - _nine(brightness) * np.float32(1 / 9)) * gains
    cells = np.zeros((rows + 2 * _MARGIN, CHANNELS, columns + 2 * _MARGIN), np.float32)
    for row in range(rows):
        out = cells[row + _MARGIN]
        for channel in range(DIRECTIONS):
            for x in range(columns):
                out[channel, x + _MARGIN] = np.sqrt(sums[row, channel, x] * gains[row, x])
        for x in range(columns):
            out[BRIGHTNESS, x + _MARGIN] = contrast[row, x] * np.float32(0.5)
            out[SKIN, x + _MARGIN] = np.sqrt(np.float32(skin[row, x]) * np.float32(1 / 255))
    return cells


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _scores(cells: Array, template: Array) -> Array:
    rows, columns = cells.shape[0] - ROWS + 1, cells.shape[2] - COLUMNS + 1
    scores = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        total = scores[row]
        for down in range(ROWS):
            for channel in range(CHANNELS):
                line = cells[row + down, channel]
                a, b, c, d, e, f, g = template[down, channel]
                for x in range(columns):
                    left = a * line[x] + b * line[x + 1] + c * line[x + 2] + d * line[x + 3]
                    total[x] += left + e * line[x + 4] + f * line[x + 5] + g * line[x + 6]
    return scores


@njit(cache=True, nogil=True)
def _windows(cells: Array, places: Array) -> Array:
    windows = np.empty((len(places), ROWS, CHANNELS, COLUMNS), np.float32)
    for i, (row, column) in enumerate(places):
        for down in range(ROWS):
            for channel in range(CHANNELS):
                for x in range(COLUMNS):
                    value = cells[np.uint32(row + down), channel, np.uint32(column + x)]
                    windows[i, down, channel, x] = value
    return windows
