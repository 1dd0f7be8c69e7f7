"""The dictionary of edge fragments, cut from the boundaries of objects' regions."""

from collections.abc import Iterator

import cv2
import numpy as np

from streamface import Array, StreamfaceError
from streamface_cascade.cascade import TAPS, FeatureTable
from streamface_cascade.kernels import FRAGMENT_POINTS
from streamface_cascade.planes import DIRECTIONS, gradients
from streamface_cascade.scanner import Scanner
from streamface_cascade.training.srm import segment

_COUNT = 1500
_SOURCES = 150
_REACH = 2
_DISPLACEMENT_COSTS = (0, 0.05, 0.15, 0.4)
_LEAST_REGION = 12
_COMPLEXITY = 1024


def random_fragments(scanner: Scanner, objects: Array, rng: np.random.Generator) -> FeatureTable:
    """Fragments from some of these patches, each with a lambda for AdaBoost to take or leave."""
    sources = objects[rng.permutation(len(objects))[:_SOURCES]]["grey"]
    cut = [each for patch in sources for each in _fragments(patch, scanner.kind.border, rng)]
    if not cut:
        raise StreamfaceError("The labelled objects show no edges to learn an outline from.")
    taps, weights = np.zeros((_COUNT, TAPS, 3), np.int16), np.zeros((_COUNT, 4), np.float32)
    taps[:, :FRAGMENT_POINTS] = rng.choice(np.array(cut), _COUNT, replace=len(cut) < _COUNT)
    # The tap after the points tells the scanner how far apart rows are.
    taps[:, FRAGMENT_POINTS] = 0, 1, 0
    weights[:, 0], weights[:, 1] = rng.choice(_DISPLACEMENT_COSTS, _COUNT), _REACH
    return FeatureTable(taps, weights)


def _fragments(patch: Array, border: int, rng: np.random.Generator) -> Iterator[Array]:
    """Evenly spaced points (direction, row, column) along stretches of boundary."""
    across, down = gradients(patch)
    turns = np.arctan2(down, across) / (2 * np.pi)
    directions = np.round(turns * DIRECTIONS).astype(int) % DIRECTIONS
    regions = segment(patch, _COMPLEXITY)
    longest = max(FRAGMENT_POINTS, min(patch.shape) - 2 * border)
    for region in np.flatnonzero(np.bincount(regions.ravel()) >= _LEAST_REGION):
        inside = (regions == region).astype(np.uint8)
        outline = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0][:, 0]
        for start in rng.integers(len(outline), size=len(outline) // FRAGMENT_POINTS):
            length = rng.uniform(FRAGMENT_POINTS - 1, min(longest, len(outline)))
            steps = start + (np.arange(FRAGMENT_POINTS) * length / (FRAGMENT_POINTS - 1)).astype(
                int
            )
            points = outline[steps % len(outline), ::-1]
            if points.min() >= border and (points + border < patch.shape).all():
                yield np.column_stack([directions[tuple(points.T)], points])
