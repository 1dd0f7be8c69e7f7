"""Chen and Liu's histograms of colour and of the colour gradient, for many boxes at once."""

from functools import cache

import numpy as np
from numba import njit

from streamface import Array, Frame
from streamface_histograms.layout import COLOUR_BINS, CONTEXT, SIDE, STRENGTH_BINS, Layout
from streamface_vision.boxes import grown

_PADDED = SIDE + 2
_PIXELS = SIDE * _PADDED - 2
"""Rows of the padded patch lie end to end, so that one long loop serves them all."""
_AREA = SIDE**2
_INSET = round(SIDE * (1 - 1 / CONTEXT) / 2) + 1
_COLOUR_SAMPLES = 3 * len(range(_INSET, _PADDED - _INSET, 2)) ** 2
_STRONGEST = 255 * 6**0.5
_FLAT = 3.0
"""The mean gradient below which contrast is taken for noise."""
_f32 = np.float32


_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def describe(frame: Frame, boxes: Array, layout: Layout) -> Array:
    """One row for each box: the square roots of its histograms, which suit an RBF kernel."""
    vectors = np.zeros((len(boxes), layout.length), np.float32)
    if not len(boxes):
        return vectors
    patches = grown(np.nan_to_num(boxes, posinf=0, neginf=0), CONTEXT * _PADDED / SIDE)
    steps = np.sqrt(np.maximum(patches[:, 2] * patches[:, 3], 1)) / _PADDED
    halvings = np.log2(steps * 1.25).clip(0, np.log2(min(frame.size))).astype(int)
    plan = layout.starts, _cell_starts(layout), layout.cells, layout.directions
    for level in set(halvings.tolist()):
        width, height = frame.width >> level, frame.height >> level
        rgb = np.ascontiguousarray(frame.rgb((width, height))).reshape(height, -1)
        rgb.flags.writeable = False  # a writable copy would be compiled for anew
        rows = np.flatnonzero(halvings == level)
        scaled = patches[rows] * ((width / frame.width, height / frame.height) * 2)
        _describe(rgb, scaled, rows, *plan, vectors)
    return np.sqrt(vectors, out=vectors)


@cache
def _cell_starts(layout: Layout) -> Array:
    """For each pixel, the first bin of its cell."""
    along = np.minimum(np.arange(_PADDED) * layout.cells // SIDE, layout.cells - 1)
    cells = (along[:SIDE, None] * layout.cells + along).ravel()
    return np.asarray(cells * layout.directions, np.int32)


@_kernel
def _describe(
    rgb: Array,
    boxes: Array,
    rows: Array,
    starts: Array,
    cell_starts: Array,
    cells: int,
    directions: int,
    out: Array,
) -> None:
    patch = np.empty((3, _PADDED * _PADDED), np.float32)
    line = np.empty(rgb.shape[1] + 3, np.float32)
    strength, angle = np.empty(_PIXELS, np.float32), np.empty(_PIXELS, np.float32)
    for i in range(len(rows)):
        vector = out[rows[i]]
        _sample(rgb, boxes[i], line, patch)
        _colour_gradient(patch, strength, angle)
        if starts[0] >= 0:
            _count_colours(patch, vector[starts[0] :])
        if starts[1] >= 0:
            _count_strengths(strength, vector[starts[1] :])
        for kind in range(2, 4):
            if starts[kind] >= 0:
                counts = vector[starts[kind] : starts[kind] + cells * cells * directions]
                _count_directions(strength, angle, cell_starts, directions, kind == 3, counts)


@_kernel
def _sample(rgb: Array, box: Array, line: Array, patch: Array) -> None:
    """Bilinear, with the picture's border repeated. `Frame.patches` takes five times as long."""
    height, width = rgb.shape[0], rgb.shape[1] // 3
    lefts, shares = np.empty(_PADDED, np.uint32), np.empty(_PADDED, np.float32)
    first = int(min(max(box[0] - 1.0, 0), width - 1))
    for i in range(_PADDED):
        x = min(max(box[0] + (i + 0.5) * box[2] / _PADDED - 0.5, first), width - 1)
        lefts[i], shares[i] = 3 * (int(x) - first), x - int(x)
    span = min(max(lefts[0], lefts[-1]) + 6, 3 * (width - first))
    line[span] = line[span + 1] = line[span + 2] = 0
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


@_kernel
def _colour_gradient(patch: Array, strength: Array, angle: Array) -> None:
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


@_kernel
def _count_colours(patch: Array, counts: Array) -> None:
    """Every other pixel of the box itself, without its context."""
    share = _f32(1 / _COLOUR_SAMPLES)
    for y in range(_INSET, _PADDED - _INSET, 2):
        for x in range(_INSET, _PADDED - _INSET, 2):
            for channel in range(3):
                level = np.uint32(patch[channel, y * _PADDED + x] * _f32(COLOUR_BINS / 256))
                counts[channel * COLOUR_BINS + level] += share


@_kernel
def _count_strengths(strength: Array, counts: Array) -> None:
    """The bins widen with G, since strong edges are rare."""
    for y in range(0, SIDE, 2):
        for x in range(0, SIDE, 2):
            root = np.sqrt(strength[y * _PADDED + x] * _f32(1 / _STRONGEST))
            counts[min(int(root * STRENGTH_BINS), STRENGTH_BINS - 1)] += _f32(4 / _AREA)


@_kernel
def _count_directions(
    strength: Array, angle: Array, cell_starts: Array, directions: int, folded: bool, counts: Array
) -> None:
    """Each pixel gives its G to the two nearest bins of its cell."""
    lower, upper = np.empty(_PIXELS, np.uint32), np.empty(_PIXELS, np.uint32)
    spill = np.empty(_PIXELS, np.float32)
    span, last = _f32(2 * (directions - 1) if folded else directions), np.int32(directions - 1)
    for i in range(_PIXELS):
        place = (min(angle[i], _f32(1) - angle[i]) if folded else angle[i]) * span
        index, start = min(np.int32(place), last), cell_starts[i]
        spill[i] = min(place - _f32(index), _f32(1)) * strength[i]
        lower[i], upper[i] = start + index, start + (index + 1 if index < last else 0)
    # Down the columns, so that one addition seldom waits for the one before.
    for x in range(SIDE):
        for y in range(SIDE):
            i = (y * 5 % SIDE) * _PADDED + x
            counts[lower[i]] += strength[i] - spill[i]
            counts[upper[i]] += spill[i]
    # Halfway between one scale for the box and one for each cell: lighting is often uneven.
    cells, total = len(counts) // directions, _f32(_FLAT * _AREA)
    for i in range(_PIXELS):
        total += strength[i]
    usual = total / _f32(cells)
    for cell in range(cells):
        own = _f32(0)
        for k in range(directions):
            own += counts[cell * directions + k]
        gain = _f32(2 / np.sqrt(cells)) / (own + usual)
        for k in range(directions):
            counts[cell * directions + k] *= gain
