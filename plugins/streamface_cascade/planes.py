"""What features read: integral images for Haar features, distance transforms for fragments."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamface import Array, Size
from streamface_cascade.compiled import inlined, kernel, uint64
from streamface_cascade.kernels import DISTANCE_UNITS

GREY, SQUARES, TILTED = 0, 1, 2
GRADIENT, ORIENTATIONS = 2, (3, 4, 5, 6)
HUES = 7, 8
DIRECTIONS = 8
"""Edges are told apart by which way the picture gets brighter across them."""
FARTHEST_EDGE = 4
"""Pixels at which distances are capped, so that one hidden point cannot spoil a match."""

# The square root spreads the shadows, so that a dark face has the gradients of a light one.
_LIFTED = np.round(255 * np.sqrt(np.arange(256) / 255)).astype(np.uint8)
_STEPS = np.arange(1 - FARTHEST_EDGE, FARTHEST_EDGE)
_STAMP = np.round(np.hypot(_STEPS, _STEPS[:, None]) * DISTANCE_UNITS).astype(np.uint8)
_EDGE_LEVELS = 190, 280
"""Canny's thresholds, where the mean gradient nearby is about 200."""


@dataclass(frozen=True)
class Kind:
    """A kind of feature, and how windows are laid over its planes."""

    name: str
    planes: Callable[[Array, Array], Array]
    """Made from grey pixels and, if it is coloured, an RGB pixel for each cell."""
    plane_count: int
    cell: int = 1
    """The pixels to one step in the planes."""
    border: int = 0
    """Cells round a window that its features depend on but do not cover."""
    stride: int = 1
    """Cells between windows."""
    least_contrast: float = 1
    """Windows with a lower standard deviation are passed over."""

    @property
    def is_coloured(self) -> bool:
        return self.plane_count > HUES[-1]

    def blank(self, count: int, cells: Size) -> Array:
        """Black pictures with the two fields that `planes` takes: grey and colour."""
        width, height = cells
        grey, colour = (
            (height * self.cell, width * self.cell),
            (height * self.is_coloured, width, 3),
        )
        return np.zeros(count, [("grey", np.uint8, grey), ("colour", np.uint8, colour)])


@inlined
def _accumulate(values: Array, above: Array, row: Array) -> None:
    total = np.int32(0)
    for x in range(uint64(len(values))):
        total = np.int32(total + values[x])
        values[x] = total
    for x in range(uint64(len(values))):
        row[x] = above[x] + values[x]


@kernel
def _add_gradients(above: Array, row: Array, below: Array, sums: Array) -> None:
    """Share each pixel's gradient between the two nearest of four orientations."""
    upright, level, rising, falling = sums[0], sums[1], sums[2], sums[3]
    zero, one, two, diagonal = np.float32(0), uint64(1), uint64(2), np.float32(0.70710678)
    for x in range(uint64(len(row) - 2)):
        dx = np.float32(row[x + two]) - np.float32(row[x])
        dy = np.float32(below[x + one]) - np.float32(above[x + one])
        straight, slanted = abs(dx) - abs(dy), (abs(dx + dy) - abs(dx - dy)) * diagonal
        upright[x + one] += max(straight, zero)
        level[x + one] += max(-straight, zero)
        rising[x + one] += max(slanted, zero)
        falling[x + one] += max(-slanted, zero)


@kernel
def _integrate_channels(grey: Array, colour: Array) -> Array:
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    planes = np.empty((9 if len(colour) else 7, height + 1, width + 1), np.int32)
    planes[:, 0], planes[:, :, 0] = 0, 0
    sums, cells = np.empty((4, 2 * width), np.float32), np.empty((9, width), np.int32)
    one, two = uint64(1), uint64(2)
    for y in range(height):
        top, bottom = grey[2 * y], grey[2 * y + 1]
        sums[:] = 0
        _add_gradients(grey[max(2 * y - 1, 0)], top, bottom, sums)
        _add_gradients(top, bottom, grey[min(2 * y + 2, 2 * height - 1)], sums)
        for x in range(uint64(width)):
            left, right = two * x, two * x + one
            mean = np.int32(top[left] + top[right] + bottom[left] + bottom[right]) >> 2
            cells[GREY, x], cells[SQUARES, x], cells[GRADIENT, x] = mean, mean * mean, 0
        for orientation in range(4):
            pixels, channel, total = sums[orientation], cells[3 + orientation], cells[GRADIENT]
            for x in range(uint64(width)):
                # The root keeps one strong edge from drowning the faint ones.
                strength = np.sqrt(pixels[two * x] + pixels[two * x + one])
                channel[x] = np.int32(np.float32(4) * strength)
            for x in range(uint64(width)):
                total[x] += channel[x]
        for x in range(uint64(width if len(colour) else 0)):
            red, green = np.float32(colour[y, x, 0]), np.float32(colour[y, x, 1])
            blue = np.float32(colour[y, x, 2])
            # As shares of the brightness, which dark and light skin have nearly in common.
            gain = np.float32(1024) / (red + green + blue + np.float32(24))
            cells[HUES[0], x], cells[HUES[1], x] = (red - green) * gain, (green - blue) * gain
        for plane in range(len(planes)):
            _accumulate(cells[plane], planes[plane, y, 1:], planes[plane, y + 1, 1:])
    return planes


def _channel_integrals(grey: Array, colour: Array) -> Array:
    return _integrate_channels(cv2.LUT(grey, _LIFTED), colour)


@kernel
def _integrate_grey(grey: Array) -> Array:
    height, width = grey.shape
    planes = np.zeros((3, height + 1, width + 1), np.int32)
    cells = np.empty((2, width), np.int32)
    for y in range(height):
        for x in range(uint64(width)):
            cells[GREY, x], cells[SQUARES, x] = grey[y, x], grey[y, x] * grey[y, x]
        for plane in range(2):
            _accumulate(cells[plane], planes[plane, y, 1:], planes[plane, y + 1, 1:])
    return planes


def _tilted_integrals(grey: Array, _colour: Array) -> Array:
    planes = _integrate_grey(grey)
    planes[TILTED] = cv2.integral3(grey, sdepth=cv2.CV_32S)[2]
    return planes


def gradients(grey: Array) -> tuple[Array, Array]:
    """Across and down, relative to their neighbours', so that edges do not depend on contrast."""
    smooth = cv2.GaussianBlur(cv2.LUT(grey, _LIFTED), (3, 3), 0)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    gain = 256 / (cv2.blur(np.abs(across) + np.abs(down), (7, 7)) + 16)
    return (across * gain).astype(np.int16), (down * gain).astype(np.int16)


@kernel
def _stamp_distances(edges: Array, across: Array, down: Array) -> Array:
    """Capped distances to the edges of each direction; an edge counts for the two nearest."""
    height, width = edges.shape
    planes = np.full((DIRECTIONS, height, width), FARTHEST_EDGE * DISTANCE_UNITS, np.uint8)
    flat, reach = planes.ravel(), FARTHEST_EDGE - 1
    for y in range(reach, height - reach):
        for x in range(reach, width - reach):
            if not edges[uint64(y), uint64(x)]:
                continue
            dx, dy = across[y, x], down[y, x]
            quadrant = 2 * (dy < 0) + ((dx < 0) != (dy < 0))
            octant = 2 * quadrant + ((abs(dy) >= abs(dx)) != (quadrant & 1))
            for turn in range(2):
                corner = (((octant + turn) % DIRECTIONS) * height + y - reach) * width + x - reach
                for row in range(2 * reach + 1):
                    for column in range(2 * reach + 1):
                        at = uint64(corner + row * width + column)
                        flat[at] = min(flat[at], _STAMP[row, column])
    return planes


def _edge_distances(grey: Array, _colour: Array) -> Array:
    across, down = gradients(grey)
    return _stamp_distances(cv2.Canny(across, down, *_EDGE_LEVELS, L2gradient=True), across, down)


CHANNELS = Kind("channels", _channel_integrals, 7, cell=2, border=1, least_contrast=1.5)
COLOUR_CHANNELS = replace(CHANNELS, plane_count=9)
EDGES = Kind("edges", _edge_distances, DIRECTIONS, border=6, stride=2)
OPENCV = Kind("opencv", lambda grey, _: _integrate_grey(grey), 3, least_contrast=10)
OPENCV_TILTED = Kind("opencv", _tilted_integrals, 3, least_contrast=10)
