"""Chen and Liu's histograms of colour and of the colour gradient, for many boxes at once."""

import numpy as np
from numba import njit

from streamface import Array, Frame
from streamface_histograms.layout import COLOUR_BINS, CONTEXT, SIDE, STRENGTH_BINS, Layout
from streamface_vision.boxes import grown

_PADDED = SIDE + 2
_PIXELS = SIDE * _PADDED - 2
"""Rows of the padded patch lie end to end, so that one long loop serves them all."""
_STRONGEST = 255 * 6**0.5
_FLAT = 3.0
"""The mean gradient below which contrast is taken for noise."""
_f32 = np.float32


def describe(frame: Frame, boxes: Array, layout: Layout) -> Array:
    """One row for each box: the square roots of its histograms, which suit an RBF kernel."""
    vectors = np.zeros((len(boxes), layout.length), np.float32)
    patches = grown(boxes, CONTEXT * _PADDED / SIDE)
    steps = np.sqrt(np.maximum(patches[:, 2] * patches[:, 3], 1)) / _PADDED
    halvings = np.log2(steps * 1.25).clip(0, np.log2(min(frame.size))).astype(int)
    for level in np.unique(halvings).tolist():
        size = (frame.width >> level, frame.height >> level)
        rgb = np.ascontiguousarray(frame.rgb(size)).reshape(size[1], -1)
        scaled = patches * np.tile(np.divide(size, frame.size), 2)
        rows = np.flatnonzero(halvings == level)
        _describe(rgb, scaled, rows, layout.starts, layout.cells, layout.directions, vectors)
    return np.sqrt(vectors, out=vectors)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _describe(
    rgb: Array, boxes: Array, rows: Array, starts: Array, cells: int, directions: int, out: Array
) -> None:
    patch = np.empty((3, _PADDED * _PADDED), np.float32)
    line = np.empty(rgb.shape[1] + 3, np.float32)
    strength, angle = np.empty(_PIXELS, np.float32), np.empty(_PIXELS, np.float32)
    along = np.minimum(np.arange(_PADDED) * cells // SIDE, cells - 1)
    cell_of = (along[:SIDE].reshape(-1, 1) * cells + along).ravel()[:_PIXELS].astype(np.int32)
    colour, gradient, ceom180, ceom90 = starts
    length = cells * cells * directions
    for row in rows:
        vector = out[row]
        _sample(rgb, boxes[row], line, patch)
        colour_gradient(patch, strength, angle)
        if colour >= 0:
            _count_colours(patch, vector[colour:])
        if gradient >= 0:
            _count_strengths(strength, vector[gradient:])
        for start, folded in ((ceom180, False), (ceom90, True)):
            if start >= 0:
                counts = vector[start : start + length]
                _count_directions(strength, angle, cell_of, directions, folded, counts)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sample(rgb: Array, box: Array, line: Array, patch: Array) -> None:
    """Bilinear, with the picture's border repeated. `Frame.patches` takes five times as long."""
    height, width = rgb.shape[0], rgb.shape[1] // 3
    lefts, shares = np.empty(_PADDED, np.uint32), np.empty(_PADDED, np.float32)
    first = int(min(max(box[0] - 1.0, 0), width - 1))
    for i in range(_PADDED):
        x = min(max(box[0] + (i + 0.5) * box[2] / _PADDED - 0.5, first), width - 1)
        lefts[i], shares[i] = 3 * (int(x) - first), x - int(x)
    span = min(lefts.max() + 6, 3 * (width - first))
    line[span : span + 3] = 0
    for j in range(_PADDED):
        y = min(max(box[1] + (j + 0.5) * box[3] / _PADDED - 0.5, 0), height - 1)
        above, below = rgb[int(y), 3 * first :], rgb[min(int(y) + 1, height - 1), 3 * first :]
        share = _f32(y - int(y))
        for k in range(span):
            line[k] = _f32(above[k]) + share * (_f32(below[k]) - _f32(above[k]))
        for i in range(_PADDED):
            left, share = lefts[i], shares[i]
            for channel in range(3):
                a, b = line[left + channel], line[left + channel + 3]
                patch[channel, np.uint32(j * _PADDED + i)] = a + share * (b - a)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def colour_gradient(patch: Array, strength: Array, angle: Array) -> None:
    """The paper's G, and its theta as a share of 180 degrees. G is zero in the padding."""
    for i in range(_PIXELS):
        p = q = t = _f32(0)
        for channel in range(3):
            dx = patch[channel, i + _PADDED + 2] - patch[channel, i + _PADDED]
            dy = patch[channel, i + 2 * _PADDED + 1] - patch[channel, i + 1]
            p, q, t = p + dx * dx, q + dy * dy, t + dx * dy
        x, y = p - q, t + t
        strength[i] = np.sqrt(_f32(0.5) * (p + q + np.sqrt(x * x + y * y)))
        # atan2(y, x) in turns, within a quarter of a degree; the library's does not vectorise.
        ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + _f32(1e-6))
        turn = ratio * (_f32(0.125) + _f32(0.04345) * (_f32(1) - ratio))
        turn = _f32(0.25) - turn if abs(y) > abs(x) else turn
        turn = _f32(0.5) - turn if x < 0 else turn
        angle[i] = _f32(1) - turn if y < 0 else turn
    for end in range(SIDE, _PIXELS, _PADDED):
        strength[end] = strength[end + 1] = 0


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _count_colours(patch: Array, counts: Array) -> None:
    """Every other pixel of the box itself, without its context."""
    margin = round(SIDE * (1 - 1 / CONTEXT) / 2) + 1
    share = _f32(1 / (3 * ((_PADDED - 2 * margin + 1) // 2) ** 2))
    for y in range(margin, _PADDED - margin, 2):
        for x in range(margin, _PADDED - margin, 2):
            for channel in range(3):
                level = np.uint32(patch[channel, y * _PADDED + x] * _f32(COLOUR_BINS / 256))
                counts[channel * COLOUR_BINS + level] += share


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _count_strengths(strength: Array, counts: Array) -> None:
    """The bins widen with G, since strong edges are rare."""
    for y in range(0, SIDE, 2):
        for x in range(0, SIDE, 2):
            root = np.sqrt(strength[y * _PADDED + x] * _f32(1 / _STRONGEST))
            counts[min(np.uint32(root * STRENGTH_BINS), STRENGTH_BINS - 1)] += _f32(4 / SIDE**2)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _count_directions(
    strength: Array, angle: Array, cell_of: Array, directions: int, folded: bool, counts: Array
) -> None:
    """Each pixel gives its G to the two nearest bins of its cell."""
    lower, upper = np.empty(_PIXELS, np.uint32), np.empty(_PIXELS, np.uint32)
    spill = np.empty(_PIXELS, np.float32)
    span, last = _f32(2 * (directions - 1) if folded else directions), np.int32(directions - 1)
    for i in range(_PIXELS):
        place = (min(angle[i], _f32(1) - angle[i]) if folded else angle[i]) * span
        index, start = min(np.int32(place), last), cell_of[i] * np.int32(directions)
        spill[i] = min(place - _f32(index), _f32(1)) * strength[i]
        lower[i], upper[i] = start + index, start + (index + 1 if index < last else 0)
    # Down the columns, so that one addition seldom waits for the one before.
    for x in range(SIDE):
        for y in range(SIDE):
            i = (y * 5 % SIDE) * _PADDED + x
            counts[lower[i]] += strength[i] - spill[i]
            counts[upper[i]] += spill[i]
    # Halfway between one scale for the box and one for each cell: lighting is often uneven.
    cells = len(counts) // directions
    usual = (counts.sum() + _f32(_FLAT * SIDE**2)) / _f32(cells)
    for cell in range(cells):
        own = _f32(0)
        for k in range(directions):
            own += counts[cell * directions + k]
        gain = _f32(2 * cells**-0.5) / (own + usual)
        for k in range(directions):
            counts[cell * directions + k] *= gain
