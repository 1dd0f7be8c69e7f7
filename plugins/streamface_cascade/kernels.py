"""The scanner's inner loops: feature values, and a cascade run over windows.

`planes` is flat, and a window is the index of its top-left value, so neighbouring windows read
neighbouring values. Planes of bytes are distance transforms; all others are integral images.
"""

from typing import Any, NamedTuple

import numpy as np

from streamface import Array
from streamface_cascade.compiled import inlined, kernel, uint64

FRAGMENT_POINTS = 8
DISTANCE_UNITS = 8
"""Distance transforms count in these fractions of a pixel."""
_RUN = 1024
"""Neighbouring windows that go through the cascade together."""
_DENSE_SHARE = 9
"""A run is computed whole, in vector registers, while one in this many of its windows is alive."""


class Reader(NamedTuple):
    """Features, laid over particular planes."""

    planes: Array
    offsets: Array
    weights: Array
    inner: Array
    """The offsets of the rectangle over which contrast is measured, in the first three planes."""
    area: int
    """Of that rectangle."""


class Trees(NamedTuple):
    """As in `Cascade`."""

    splits: Array
    leaves: Array
    tree_starts: Array
    stage_starts: Array
    thresholds: Array


@kernel
def flat_offsets(taps: Array, height: int, width: int) -> Array:
    offsets = np.empty(taps.shape[:2], np.uint32)
    for node in range(uint64(len(taps))):
        for tap in range(uint64(taps.shape[1])):
            plane, row, column = taps[node, tap, 0], taps[node, tap, 1], taps[node, tap, 2]
            offsets[node, tap] = (plane * height + row) * width + column
    return offsets


@inlined
def _rectangles(offsets: Array, node: int) -> Any:
    """Copied to registers, so that LLVM knows that no write in a loop changes them."""
    row = offsets[node]
    return (
        (row[0], row[1], row[2], row[3]),
        (row[4], row[5], row[6], row[7]),
        (row[8], row[9], row[10], row[11]),
    )


@inlined
def _sum(planes: Array, at: int, corners: Any) -> np.int32:
    # Integral images may wrap round; the sum of a rectangle does not.
    a, b, c, d = corners
    return np.int32(planes[at + a] - planes[at + b] - planes[at + c] + planes[at + d])


@inlined
def _haar(planes: Array, at: int, rectangles: Any, weights: Any, has_third: bool) -> Any:
    value = weights[0] * np.float32(_sum(planes, at, rectangles[0]))
    value += weights[1] * np.float32(_sum(planes, at, rectangles[1]))
    if has_third:
        value += weights[2] * np.float32(_sum(planes, at, rectangles[2]))
    return value


@inlined
def _fragment(reader: Reader, node: int, at: int) -> Any:
    """S^2 + lambda D^2: the least chamfer distance S within R, which lies D from home."""
    planes, offsets, weights = reader.planes, reader.offsets, reader.weights
    reach, row = int(weights[node, 1]), np.int64(offsets[node, FRAGMENT_POINTS])
    best = 1 << 30
    for down in range(-reach, reach + 1):
        for right in range(-reach, reach + 1):
            moved, total = uint64(np.int64(at) + down * row + right), 0
            for point in range(FRAGMENT_POINTS):
                total += np.int32(planes[moved + offsets[node, point]])  # type: ignore[assignment]
            # One key orders by distance, and equal distances by displacement.
            best = min(best, total << 8 | (down * down + right * right))
    chamfer = np.float32(best >> 8) / np.float32(FRAGMENT_POINTS * DISTANCE_UNITS)
    return chamfer * chamfer + weights[node, 0] * np.float32(best & 255)


@inlined
def _value(reader: Reader, node: int, at: int, gains: Array, window: int, has_third: bool) -> Any:
    if reader.planes.itemsize == 1:
        return _fragment(reader, node, at)
    weights = reader.weights[node]
    value = _haar(reader.planes, at, _rectangles(reader.offsets, node), weights, has_third)
    return value * gains[uint64(np.int32(weights[3])), window]


@inlined
def _normalise(reader: Reader, start: int, length: int, gains: Array) -> None:
    """Gain 0 undoes each window's contrast, 1 the strength of its gradients; 2 stays one."""
    planes, area, one = reader.planes, reader.area, np.float32(1)
    grey, squared, gradient = _rectangles(reader.inner, 0)
    for window in range(length):
        total = np.float64(_sum(planes, start + window, grey))
        squares = np.float64(np.uint32(_sum(planes, start + window, squared)))
        gains[0, window] = one / np.sqrt(np.float32(max(area * squares - total * total, 1.0)))
    for window in range(length):
        gains[1, window] = one / (np.float32(_sum(planes, start + window, gradient)) + one * area)


@kernel
def respond(reader: Reader, windows: Array) -> Array:
    """The value of each feature (columns) in each window (rows)."""
    values = np.empty((len(windows), len(reader.offsets)), np.float32)
    gains, has_third = np.ones((3, 1), np.float32), bool(reader.weights[:, 2].any())
    for window in range(len(windows)):
        at = uint64(windows[window])
        if reader.planes.itemsize > 1:
            _normalise(reader, at, uint64(1), gains)
        for node in range(uint64(len(reader.offsets))):
            values[window, node] = _value(reader, node, at, gains, 0, has_third)
    return values


@inlined
def _add_densely(
    reader: Reader, trees: Trees, tree: int, start: int, gains: Array, places: Array, scores: Array
) -> None:
    """Add a tree to the scores of a whole run: every node is computed for every window."""
    planes, windows = reader.planes, range(uint64(len(places)))
    root, end = trees.tree_starts[tree], trees.tree_starts[tree + 1]
    for window in windows:
        places[window] = 0
    for node in range(root, end):
        rectangles, row, split = (
            _rectangles(reader.offsets, node),
            reader.weights[node],
            trees.splits[node],
        )
        weights, gain = (row[0], row[1], row[2]), gains[int(row[3])]
        here = np.int32(node - root)
        left, right = np.int32(2 * here + 1), np.int32(2 * here + 2)
        for window in windows:
            value = _haar(planes, start + window, rectangles, weights, weights[2] != 0)
            child = left if value * gain[window] < split else right
            places[window] = child if places[window] == here else places[window]
    for leaf in range(end - root + 1):
        added, here = trees.leaves[root + tree + leaf], np.int32(end - root + leaf)
        for window in windows:
            scores[window] += added if places[window] == here else np.float32(0)


@inlined
def _add_sparsely(
    reader: Reader,
    trees: Trees,
    tree: int,
    start: int,
    gains: Array,
    places: Array,
    scores: Array,
    alive: Array,
    has_third: bool,
) -> None:
    """Add a tree to the scores of the living, level by level: no read then waits for another."""
    root, ranks = uint64(trees.tree_starts[tree]), range(uint64(len(alive)))
    size, level = uint64(trees.tree_starts[tree + 1]) - root, uint64(1)
    for rank in ranks:
        places[rank] = 0
    while level <= size:
        for rank in ranks:
            window, node = uint64(alive[rank]), root + uint64(places[rank])
            value = _value(reader, node, start + window, gains, window, has_third)
            places[rank] = 2 * places[rank] + 1 + (value >= trees.splits[node])
        level += level
    for rank in ranks:
        scores[alive[rank]] += trees.leaves[root + uint64(tree + places[rank]) - size]


@kernel
def scan(
    reader: Reader, trees: Trees, allowed: Array, least_contrast: float, carries: bool, needed: int
) -> Array:
    """A row of index, score and depth for each allowed window that passes `needed` stages.

    Those windows go through all the later stages too, so that their scores compare. A depth is
    the number of stages passed before the first that failed.
    """
    found, total = np.empty((len(allowed), 3)), 0
    gains, scores = np.ones((3, _RUN), np.float32), np.zeros(_RUN, np.float32)
    alive, places = np.empty(_RUN, np.uint32), np.empty(_RUN, np.int32)
    depths, stages = np.empty(_RUN, np.int16), len(trees.thresholds)
    is_haar, has_third = reader.planes.itemsize > 1, bool(reader.weights[:, 2].any())
    greatest_gain = np.float32(1 / (least_contrast * reader.area) if is_haar else np.inf)

    for run in range(0, len(allowed), _RUN):
        first, stop = run, min(run + _RUN, len(allowed))
        while first < stop and not allowed[uint64(first)]:
            first += 1
        while first < stop and not allowed[uint64(stop - 1)]:
            stop -= 1
        start, length, count = uint64(first), uint64(stop - first), uint64(0)
        if is_haar:
            _normalise(reader, start, length, gains)
        for window in range(length):
            alive[count] = window
            count += uint64(allowed[start + window] & (gains[0, window] < greatest_gain))
        depths[:] = stages

        for stage in range(stages):
            if count == 0:
                break
            if stage == 0 or not carries:
                scores[:] = 0
            is_crowded = is_haar and count * _DENSE_SHARE > length + 32
            for tree in range(trees.stage_starts[stage], trees.stage_starts[stage + 1]):
                if is_crowded:
                    _add_densely(reader, trees, tree, start, gains, places[:length], scores)
                else:
                    _add_sparsely(
                        reader, trees, tree, start, gains, places, scores, alive[:count], has_third
                    )
            threshold, kept = trees.thresholds[stage], uint64(0)
            if stage < needed:
                for rank in range(count):
                    alive[kept] = alive[rank]
                    kept += uint64(scores[alive[rank]] >= threshold)
                count = kept
            else:
                for living in alive[:count]:
                    if scores[living] < threshold:
                        depths[living] = min(depths[living], stage)

        for living in alive[:count]:
            found[total, 0], found[total, 1] = first + living, scores[living]
            found[total, 2] = depths[living]
            total += 1
    return found[:total]
