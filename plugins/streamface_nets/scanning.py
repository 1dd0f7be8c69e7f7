"""Runs the scanning network over a pyramid of a picture."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, log

import numpy as np

from streamface import Array, Detections, Raster
from streamface_nets.geometry import FOLD, SCAN_FACES, SCAN_STRIDE, SCAN_UNIT, from_offsets
from streamface_nets.sessions import Network
from streamface_vision.boxes import suppress
from streamface_vision.scoring import sigmoid

MAX_SIDE = 1024
"""Larger levels are scanned in tiles, which keeps the network's memory small at any size."""
_MARGIN = 24
"""Pixels of a level that a face's centre needs around it."""


def scan(
    network: Network,
    picture: Raster,
    scale: float,
    threshold: float,
    regions: Array | None = None,
    levels_per_octave: int = 1,
) -> Detections:
    """Proposals whose centres lie in `regions`, from levels of `scale` and smaller."""
    parts = [(0, 0, *picture.size)] if regions is None else regions.tolist()
    least_logit = log(threshold / (1 - threshold))
    answers, cells, places = [], [], []
    while min(picture.size) * scale >= SCAN_FACES[0] * 0.8:
        width, height = picture.scaled_size(scale)
        width = FOLD * round(width / FOLD)
        level = picture.rgb((width, height))
        for left, top, right, bottom in _tiles(parts, scale, width, height):
            said = network(np.ascontiguousarray(level[None, top:bottom, left:right]))[0][0]
            found = (said[..., 0] > least_logit).nonzero()
            answers.append(said[found])
            cells.append(found)
            places.append((left, top, picture.width / width, picture.height / height))
        scale /= 2 ** (1 / levels_per_octave)
    counts = [len(each) for each in answers]
    if not any(counts):
        return Detections()
    said, place = np.concatenate(answers), np.repeat(places, counts, axis=0)
    anchors = (np.concatenate(cells, axis=1)[::-1].T + 0.5) * SCAN_STRIDE + place[:, :2]
    boxes = from_offsets(said[:, 1:], anchors, SCAN_UNIT) * place[:, [2, 3, 2, 3]]
    return suppress(Detections(boxes, sigmoid(said[:, 0])), 0.35)


def _tiles(
    regions: Sequence[Sequence[float]], scale: float, width: int, height: int
) -> list[tuple[int, int, int, int]]:
    tiles = {
        (left // FOLD * FOLD, top, ceil(right / FOLD) * FOLD, bottom)
        for x, y, wide, high in regions
        for left, right in _spans(x * scale, (x + wide) * scale, width)
        for top, bottom in _spans(y * scale, (y + high) * scale, height)
    }
    if len(regions) > 1 and sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in tiles) > width * height:
        return _tiles([(0, 0, width, height)], 1, width, height)
    return sorted(tiles)


def _spans(start: float, end: float, limit: int) -> list[tuple[int, int]]:
    first, last = max(0, int(start) - _MARGIN // 2), min(limit, ceil(end) + _MARGIN // 2)
    count = ceil((last - first) / MAX_SIDE)
    edges = [first + (last - first) * i // count for i in range(count + 1)] if count > 0 else []
    return [(max(first, low - _MARGIN), min(last, high + _MARGIN)) for low, high in pairwise(edges)]
