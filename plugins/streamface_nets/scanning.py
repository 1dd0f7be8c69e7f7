"""Runs the scanning network over a pyramid of a picture."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, log

import numpy as np

from streamface import Array, Detections, Raster
from streamface_nets.geometry import SCAN_FACES, SCAN_STRIDE, SCAN_UNIT, from_offsets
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
    if regions is None:
        regions = np.array([[0, 0, *picture.size]])
    least_logit = log(threshold / (1 - threshold))
    answers, anchors, zooms = [], [], []
    while min(picture.size) * scale >= SCAN_FACES[0] * 0.8:
        level = picture.rgb(picture.scaled_size(scale))
        zoom = np.divide(picture.size, level.shape[1::-1])
        for left, top, right, bottom in _tiles(regions * scale, level):
            cells = network(np.ascontiguousarray(level[None, top:bottom, left:right]))[0][0]
            rows, columns = np.nonzero(cells[..., 0] > least_logit)
            answers.append(cells[rows, columns])
            anchors.append((np.column_stack([columns, rows]) + 0.5) * SCAN_STRIDE + (left, top))
            zooms.append(np.broadcast_to(np.tile(zoom, 2), (len(rows), 4)))
        scale /= 2 ** (1 / levels_per_octave)
    if not answers:
        return Detections()
    said = np.concatenate(answers)
    boxes = from_offsets(said[:, 1:], np.concatenate(anchors), SCAN_UNIT) * np.concatenate(zooms)
    return suppress(Detections(boxes, sigmoid(said[:, 0])), 0.35)


def _tiles(regions: Array, level: Array) -> Iterator[tuple[int, int, int, int]]:
    height, width = level.shape[:2]
    spans = [
        (_spans(x, x + wide, width), _spans(y, y + high, height))
        for x, y, wide, high in regions.tolist()
    ]
    tiles = {(x0, y0, x1, y1) for across, down in spans for x0, x1 in across for y0, y1 in down}
    if len(regions) > 1 and sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in tiles) > width * height:
        return _tiles(np.array([[0, 0, width, height]]), level)
    return iter(sorted(tiles))


def _spans(start: float, end: float, limit: int) -> list[tuple[int, int]]:
    first, last = max(0, int(start) - _MARGIN // 2), min(limit, ceil(end) + _MARGIN // 2)
    count = ceil((last - first) / MAX_SIDE)
    edges = [first + (last - first) * i // count for i in range(count + 1)] if count > 0 else []
    return [(max(first, low - _MARGIN), min(last, high + _MARGIN)) for low, high in pairwise(edges)]
