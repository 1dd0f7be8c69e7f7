"""Packs the parts of a picture's pyramid that are to be searched into a few sheets.

One call then makes the planes of a whole sheet and one scans it, whether it holds whole levels
or the surroundings of a hundred candidates.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from streamface import Array, Raster
from streamface_cascade.compiled import kernel

_LONGEST_SIDE = 512
"""Of a tile, in windows. It bounds memory, and keeps the rows being read in the cache."""
_SHEET_CELLS = 1 << 18
_WIDE_ENOUGH = 192
"""Small tiles stand side by side, since loops along short rows are slow."""
_CELLS_A_CALL = 500
"""What the calls for one more tile cost, in the time of so many cells."""
_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Sheet(NamedTuple):
    """Lengths are in cells."""

    tiles: Array
    """A row for each: level, x and y in the level, width, height, x and y in the sheet."""
    owners: Array
    """For each window of the sheet, one more than its tile's row if it is to be tried; else 0."""


def resample(
    picture: Raster, to_picture: Sequence[float], grey: Array, colour: Array, smooth: bool = True
) -> None:
    """Fill `grey`, and `colour` at half its resolution unless that is empty.

    `to_picture` is the two rows of the affine map from `grey` to the picture. `smooth` shrinks by
    halving first, against aliasing.
    """
    a, b, x, c, d, y = to_picture
    octave = max(0, int(math.log2(math.hypot(a, c)))) if smooth else 0
    for view, out, coarseness in ((picture.grey, grey, 1), (picture.rgb, colour, 2)):
        if out.size:
            step, shrink = 1 << octave, coarseness << octave
            source = view((max(1, picture.width // shrink), max(1, picture.height // shrink)))
            # OpenCV counts from pixel centres, and boxes from pixel corners.
            left, top = (
                x / shrink + (a + b - step) / (2 * step),
                y / shrink + (c + d - step) / (2 * step),
            )
            to_source = np.array([[a / step, b / step, left], [c / step, d / step, top]])
            cv2.warpAffine(
                source, to_source, out.shape[1::-1], out, _BILINEAR, cv2.BORDER_REPLICATE
            )


def lay_out(spans: Array, width: int, height: int) -> Iterator[Sheet]:
    """Sheets on which windows of this size can be tried at all these spans.

    A span is a row of level, stride, and the left, top, right and bottom of the windows' corners.
    """
    spans = _cut(spans)
    bounds, tile_of_span = _merge(spans, width, height)
    sizes = bounds[:, 4:] - bounds[:, 2:4] + (width - 1, height - 1)
    order = np.argsort(-sizes[:, 1], kind="stable")
    while len(order):
        places = _shelve(sizes[order])
        chosen, order = order[: len(places)], order[len(places) :]
        tiles = np.column_stack([bounds[chosen, 0], bounds[chosen, 2:4], sizes[chosen], places])
        rows = np.full(len(bounds), -1)
        rows[chosen] = np.arange(len(chosen))
        across, down = (places + sizes[chosen]).max(axis=0)
        yield Sheet(tiles, _paint(spans, rows[tile_of_span], tiles, across, down))


def _cut(spans: Array) -> Array:
    for side in (2, 3):
        while (long := spans[:, side + 2] - spans[:, side] > _LONGEST_SIDE).any():
            rest = spans[long]
            rest[:, side] += _LONGEST_SIDE
            spans[long, side + 2] = rest[:, side]
            spans = np.concatenate([spans, rest])
    return spans


def _shelve(sizes: Array) -> Array:
    """Corners for as many of these tiles, the tallest first, as one sheet takes."""
    width = max(sizes[:, 0].max(), min(sizes[:, 0].sum() // 2, _WIDE_ENOUGH))
    shelves: list[list[int]] = []
    places, bottom = [], 0
    for across, down in sizes.tolist():
        shelf = next((shelf for shelf in shelves if shelf[0] + across <= width), None)
        if shelf is None:
            if bottom * width > _SHEET_CELLS:
                break
            shelves.append(shelf := [0, bottom])
            bottom += down
        places.append(tuple(shelf))
        shelf[0] += across
    return np.array(places)


@kernel
def _merge(spans: Array, width: int, height: int) -> tuple[Array, Array]:
    """Join the spans of a level wherever one tile is smaller than two, until none can be."""
    tiles, owners, count = spans.copy(), np.arange(len(spans)), len(spans)
    while True:
        kept, moved = 0, np.empty(count, np.int64)
        for tile in range(count):
            level, _, left, top, right, bottom = tiles[tile]
            moved[tile] = kept
            for other in range(kept - 1, -1, -1):
                old = tiles[other]
                if old[0] != level:
                    continue
                x, y = min(left, old[2]), min(top, old[3])
                across, down = max(right, old[4]) - x, max(bottom, old[5]) - y
                apart = _CELLS_A_CALL + (right - left + width) * (bottom - top + height)
                apart += (old[4] - old[2] + width) * (old[5] - old[3] + height)
                if (across + width) * (down + height) <= apart and max(
                    across, down
                ) <= _LONGEST_SIDE:
                    old[2], old[3], old[4], old[5] = x, y, x + across, y + down
                    moved[tile] = other
                    break
            if moved[tile] == kept:
                for column in range(6):
                    tiles[kept, column] = tiles[tile, column]
                kept += 1
        for span in range(len(owners)):
            owners[span] = moved[owners[span]]
        if kept == count:
            return tiles[:kept], owners
        count = kept


@kernel
def _paint(spans: Array, rows: Array, tiles: Array, width: int, height: int) -> Array:
    # Integral images have one more row and column than their picture.
    owners = np.zeros((height + 1, width + 1), np.int32)
    for span in range(len(spans)):
        if rows[span] >= 0:
            _, stride, left, top, right, bottom = spans[span]
            _, x, y, _, _, sheet_x, sheet_y = tiles[rows[span]]
            first, last = left + -left % stride + sheet_x - x, right + sheet_x - x
            for row in range(top + -top % stride, bottom, stride):
                owners[row + sheet_y - y, first:last:stride] = rows[span] + 1
    return owners
