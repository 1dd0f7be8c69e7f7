"""Turns the many windows that fire on one object into one box."""

from typing import NamedTuple

import numpy as np

from streamface import Array
from streamface_cascade.compiled import kernel
from streamface_cascade.scanner import Hits, Scanner

_SAME_OBJECT = 0.5
_HIDDEN_SHARE = 0.45


class Groups(NamedTuple):
    boxes: Array
    evidence: Array
    """N x 2: the best score in each group, and the log of its number of windows."""
    depths: Array
    """The most stages that any of its windows passed."""


@kernel
def _leaders(boxes: Array, overlap: float, of_smaller: bool) -> Array:
    """For each box, the first leader that it overlaps; with none, it becomes a leader itself."""
    leader_of, leaders, count = np.arange(len(boxes)), np.empty(len(boxes), np.int64), 0
    for box in range(len(boxes)):
        x, y, width, height = boxes[box]
        for leader in leaders[:count]:
            across = min(x + width, boxes[leader, 0] + boxes[leader, 2]) - max(x, boxes[leader, 0])
            down = min(y + height, boxes[leader, 1] + boxes[leader, 3]) - max(y, boxes[leader, 1])
            shared = max(across, 0) * max(down, 0)
            one, other = width * height, boxes[leader, 2] * boxes[leader, 3]
            if shared > overlap * (min(one, other) if of_smaller else one + other - shared):
                leader_of[box] = leader
                break
        if leader_of[box] == box:
            leaders[count] = box
            count += 1
    return leader_of


def grouped(scanner: Scanner, hits: Hits) -> Groups:
    """Each group's box is the mean of its windows', in which the better ones count for more."""
    boxes = scanner.boxes(hits).reshape(-1, 4)
    scores, depths = (np.repeat(each, len(scanner.parts)) for each in (hits.scores, hits.depths))
    order = np.argsort(-scores, kind="stable")
    boxes, scores, depths = boxes[order], scores[order], depths[order]
    leaders, group = np.unique(_leaders(boxes, _SAME_OBJECT, False), return_inverse=True)
    weights = 1 / (1 + scores[leaders][group] - scores) ** 2
    sums, deepest = np.zeros((len(leaders), 4)), np.zeros(len(leaders))
    np.add.at(sums, group, boxes * weights[:, None])
    np.maximum.at(deepest, group, depths)
    evidence = np.column_stack([scores[leaders], np.log(np.bincount(group))])
    return Groups(sums / np.bincount(group, weights)[:, None], evidence, deepest)


def distinct(boxes: Array, scores: Array) -> Array:
    """Indices, best first, without boxes that cover much of a better one or lie in it."""
    order = np.argsort(-scores, kind="stable")
    return np.asarray(order[np.unique(_leaders(boxes[order], _HIDDEN_SHARE, True))])


@kernel
def best_in_zones(zones: Array, boxes: Array, scores: Array, depths: Array) -> Array:
    """For each zone, the best score, the greatest depth and the mean box of the windows in it.

    A zone without any has a depth of -1.
    """
    best = np.zeros((len(zones), 6))
    xs = boxes[:, 0] + boxes[:, 2] / 2
    for zone in range(len(zones)):
        left, top, right, bottom, least, greatest = zones[zone]
        score, depth, total = -np.inf, -1.0, 0.0
        for box in range(len(boxes)):
            y, height = boxes[box, 1] + boxes[box, 3] / 2, boxes[box, 3]
            if left <= xs[box] <= right and top <= y <= bottom and least <= height <= greatest:
                score, depth = max(score, scores[box]), max(depth, depths[box])
                weight = np.exp(min(max(scores[box], -99.0), 99.0))
                total += weight
                for side in range(4):
                    best[zone, 2 + side] += weight * boxes[box, side]
        best[zone, 0], best[zone, 1] = score, depth
        for side in range(4):
            best[zone, 2 + side] /= total
    return best
