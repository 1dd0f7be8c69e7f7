"""Gentle AdaBoost with small trees, over feature values that were binned beforehand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamface import Array
from streamface_cascade.cascade import FeatureTable, Tree
from streamface_cascade.compiled import kernel, uint64

_BINS = 64
_SAMPLES_A_TREE = 16_000
_FEATURES_A_TREE = 800


class Binning(NamedTuple):
    """Equal bins for each feature, over the range of most of its values."""

    lows: Array
    widths: Array

    @staticmethod
    def spanning(values: Array) -> "Binning":
        lows, highs = np.quantile(values, (0.01, 0.99), axis=0)
        # The margin keeps splits off the exact values that a feature repeats, such as its least.
        margin = (highs - lows) / 101 + 1e-6
        widths = (highs - lows + 2 * margin) / _BINS
        return Binning((lows - margin).astype(np.float32), widths.astype(np.float32))

    def apply(self, values: Array) -> Array:
        """From samples x features to features x samples, so that a feature's bins are together."""
        return _binned(values, self.lows, self.widths)


@kernel
def _binned(values: Array, lows: Array, widths: Array) -> Array:
    bins = np.empty(values.shape, np.uint8)
    for sample in range(uint64(len(values))):
        for feature in range(uint64(len(lows))):
            place = (values[sample, feature] - lows[feature]) / widths[feature]
            bins[sample, feature] = min(max(place, np.float32(0)), np.float32(_BINS - 1))
    return bins.T


@kernel
def _best_splits(
    bins: Array, features: Array, samples: Array, slots: Array, weights: Array, nodes: int
) -> Array:
    """For each node, the feature and the first bin on the right that least-squares prefers.

    A sample's slot is twice its node, plus one for an object.
    """
    best, best_gains = np.zeros((nodes, 2), np.int64), np.zeros(nodes)
    sums = np.empty((2 * nodes, _BINS), np.float32)
    for feature in features:
        sums[:] = 0
        row = bins[feature]
        for sample in range(uint64(len(samples))):
            sums[slots[sample], row[samples[sample]]] += weights[sample]
        for node in range(nodes):
            others, objects = sums[2 * node], sums[2 * node + 1]
            all_objects, all_others = objects.sum(), others.sum()
            signed, weight = 0.0, 0.0
            for place in range(_BINS - 1):
                signed += objects[place] - others[place]
                weight += objects[place] + others[place]
                rest = all_objects - all_others - signed
                rest_weight = max(all_objects + all_others - weight, 0)
                gain = signed * signed / (weight + 1) + rest * rest / (rest_weight + 1)
                if gain > best_gains[node]:
                    best_gains[node], best[node, 0], best[node, 1] = gain, feature, place + 1
    return best


def _misfits(margins: Array) -> Array:
    """AdaBoost's exp(-margin), levelled off, so that wrong labels cannot take over."""
    return np.asarray(1 - np.tanh(margins))


def _balance(scores: Array, signs: Array) -> float:
    """The score at which objects and background weigh the same."""
    low, high = float(scores.min()) - 5, float(scores.max()) + 5
    for _ in range(16):
        middle = (low + high) / 2
        objects_weigh_more = _misfits(signs * (scores - middle)) @ signs > 0
        low, high = (low, middle) if objects_weigh_more else (middle, high)
    return low


def boosted_trees(
    features: FeatureTable,
    binning: Binning,
    bins: Array,
    signs: Array,
    scores: Array,
    depth: int,
    rate: float,
    rng: np.random.Generator,
) -> Iterator[Tree]:
    """Trees without end, each of which is added to `scores` in place.

    `signs` is 1 for an object, -1 for background, and 0 for a sample that is only to be scored.
    """
    offset, everyone = _balance(scores, signs), np.arange(len(scores))
    while True:
        weights = _misfits(signs * (scores - offset)) * np.abs(signs) + 1e-12
        weights *= _SAMPLES_A_TREE / weights.sum()
        # Light samples are drawn by lot, and stand in for those that were not.
        drawn = np.flatnonzero(rng.random(len(weights)) < weights).astype(np.uint32)
        drawn_weights = np.maximum(weights[drawn], 1).astype(np.float32)
        tried = rng.permutation(len(bins))[:_FEATURES_A_TREE]
        nodes, levels = np.zeros(len(scores), np.int64), []
        for level in range(depth):
            slots = (2 * nodes[drawn] + (signs[drawn] > 0)).astype(np.uint32)
            levels.append(
                best := _best_splits(bins, tried, drawn, slots, drawn_weights, 1 << level)
            )
            nodes = 2 * nodes + (bins[best[nodes, 0], everyone] >= best[nodes, 1])
        chosen, first_right = np.concatenate(levels).T
        signed, total = (
            np.bincount(nodes, each, 1 << depth) for each in (weights * signs, weights)
        )
        leaves = (rate * signed / (total + _SAMPLES_A_TREE / 1000)).astype(np.float32)
        scores += leaves[nodes]
        splits = binning.lows[chosen] + binning.widths[chosen] * first_right
        yield Tree(features.rows(chosen), splits, leaves)
