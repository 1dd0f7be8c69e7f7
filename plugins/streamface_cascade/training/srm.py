"""Statistical region merging (Nock and Nielsen, 2004), for grey pictures."""

import numpy as np

from streamface import Array
from streamface_cascade.compiled import kernel

_LEVELS = 256


def segment(grey: Array, complexity: float = 256) -> Array:
    """A region's number for each pixel. A greater `complexity`, Q, gives more regions."""
    index = np.arange(grey.size).reshape(grey.shape)
    first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    values = grey.ravel().astype(np.float64)
    order = np.argsort(np.abs(values[first] - values[second]), kind="stable")
    return _merge(values, first[order], second[order], float(complexity)).reshape(grey.shape)


@kernel
def _root(parents: Array, pixel: int) -> int:
    while parents[pixel] != pixel:
        parents[pixel] = parents[parents[pixel]]
        pixel = parents[pixel]
    return pixel


@kernel
def _merge(values: Array, first: Array, second: Array, complexity: float) -> Array:
    """Neighbours, the most alike first, merge if chance explains the gap between their means."""
    parents, sizes, sums = np.arange(len(values)), np.ones(len(values)), values.copy()
    confidence = 2 * np.log(6.0 * len(values))
    for pair in range(len(first)):
        one, other = _root(parents, first[pair]), _root(parents, second[pair])
        if one == other:
            continue
        bound = 0.0
        for size in (sizes[one], sizes[other]):
            bound += (min(_LEVELS, size) * np.log(1 + size) + confidence) / size
        gap = sums[one] / sizes[one] - sums[other] / sizes[other]
        if gap * gap <= bound * _LEVELS**2 / (2 * complexity):
            parents[other] = one
            sizes[one] += sizes[other]
            sums[one] += sums[other]
    for pixel in range(len(values)):
        parents[pixel] = _root(parents, pixel)
    return parents
