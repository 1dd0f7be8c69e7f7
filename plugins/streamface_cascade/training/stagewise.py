"""Grows a cascade stage by stage, each on the background that those before it let through."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamface import Array, StreamfaceError
from streamface_cascade.cascade import Cascade, FeatureTable
from streamface_cascade.planes import EDGES
from streamface_cascade.scanner import Scanner
from streamface_cascade.training.boosting import Binning, boosted_trees
from streamface_cascade.training.dictionary import random_fragments
from streamface_cascade.training.haar_features import random_haar_features
from streamface_cascade.training.scenes import Scene, best_windows, false_alarms, object_patches
from streamface_vision.training import Checkpoint, progress, say

_BACKGROUND_RATE = 0.5
_FEWEST_FALSE_ALARMS = 50
_MOST_TREES = 200
_PATCHES_AT_ONCE = 1024
_ROUNDING = 1e-4
"""It must not fail the windows that stand on a threshold."""


class Schedule(NamedTuple):
    stages: int
    samples: int
    """Windows of objects, and as many of background, that each stage learns from."""
    depth: int
    """Of the last stages' trees; the first stages, which see every window, have shallow ones."""
    keep: float
    """The share of objects' windows that each stage must pass."""
    mirror: bool
    seed: int


def grow(
    scanner: Scanner,
    scenes: Sequence[Scene],
    held_out: Sequence[Scene],
    schedule: Schedule,
    checkpoint: Checkpoint,
) -> Scanner:
    """`scanner` with a trained cascade. Held-out objects only lower thresholds that they fail."""
    name = "Edge" if scanner.kind is EDGES else "Haar"
    background = scanner.kind.blank(0, scanner.cells)
    if saved := checkpoint.load():
        scanner, background = replace(scanner, cascade=Cascade.read(saved)), saved["background"]
    for stage in progress(range(len(scanner.cascade), schedule.stages), f"{name} cascade"):
        # A generator for each stage makes a resumed run the same as an unbroken one.
        rng = np.random.default_rng([schedule.seed, stage])
        mined = false_alarms(scanner, scenes, max(1, schedule.samples - len(background)), rng)
        objects, checks = (
            object_patches(scanner, source, count, schedule.mirror, rng)
            for source, count in ((scenes, schedule.samples), (held_out, schedule.samples // 8))
        )
        grown = _next_stage(
            scanner, objects, np.concatenate([background, mined]), checks, schedule, rng
        )
        if grown is None:
            say(f"{name} cascade: too few false alarms are left for a stage {stage + 1}.")
            break
        scanner, background = grown
        checkpoint.save({**scanner.cascade.arrays(), "background": background})
        kept, passed = scanner.cascade.pass_rates[-1]
        say(
            f"{name} stage {stage + 1} of {schedule.stages}: "
            f"{np.diff(scanner.cascade.stage_starts)[-1]} trees pass {kept:.1%} of objects and "
            f"{passed:.0%} of background ({len(mined)} new false alarms)"
        )
    if not len(scanner.cascade):
        raise StreamfaceError(
            "The pictures show too little background. Add some with --backgrounds."
        )
    return scanner


def pruned(scanner: Scanner, held_out: Sequence[Scene], share: float, seed: int) -> Scanner:
    """With thresholds raised until this share of the objects lose their best window.

    Training keeps nearly all windows on an object, but one is enough to find it. The rest, and
    background like them, are most of a scan's work.
    """
    cascade, patches = scanner.cascade, best_windows(scanner, held_out, np.random.default_rng(seed))
    if not len(patches):
        return scanner
    thresholds, count = cascade.thresholds.copy(), len(patches)
    for stage in range(len(cascade)):
        so_far = replace(scanner, cascade=replace(cascade, thresholds=thresholds[: stage + 1]))
        scores = np.sort(_scores(so_far, patches))
        # Half of the loss goes to the first quarter of the stages, where it saves the most.
        lost = int(count * share * np.sqrt((stage + 1) / len(cascade)))
        thresholds[stage] = max(thresholds[stage], scores[lost] - _ROUNDING)
    return replace(scanner, cascade=replace(cascade, thresholds=thresholds))


def _next_stage(
    scanner: Scanner,
    objects: Array,
    background: Array,
    checks: Array,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[Scanner, Array] | None:
    """The scanner with one more stage, and the background that passes that too."""
    patches = np.concatenate([objects, background, checks])
    signs = np.repeat(
        np.array([1, -1, 0], np.float32), [len(objects), len(background), len(checks)]
    )
    scores = _scores(scanner, patches)
    patches, signs, scores = (each[np.isfinite(scores)] for each in (patches, signs, scores))
    if (signs < 0).sum() < _FEWEST_FALSE_ALARMS:
        return None
    if not (signs > 0).any():
        raise StreamfaceError("The labelled objects have too little contrast to learn from.")
    draw = random_fragments if scanner.kind is EDGES else random_haar_features
    features = draw(scanner, objects, rng)
    binning, bins = _bins(scanner, patches, features, rng)

    stage = len(scanner.cascade)
    # Late stages see few windows, so they can afford many cautious steps, which generalise better.
    fewest = min(round(3 * 1.22**stage), _MOST_TREES // 2)
    depth, rate = min(schedule.depth, 2 + stage // 4), max(0.2, 0.88**stage)
    trees = []
    for tree in boosted_trees(features, binning, bins, signs, scores, depth, rate, rng):
        trees.append(tree)
        if len(trees) >= fewest:
            threshold = _threshold(scores, signs, schedule.keep)
            kept, passed = (float(np.mean(scores[signs == sign] >= threshold)) for sign in (1, -1))
            if passed <= _BACKGROUND_RATE or len(trees) >= min(3 * fewest, _MOST_TREES):
                break
    cascade = scanner.cascade.extended(trees, threshold, (kept, passed))
    return replace(scanner, cascade=cascade), patches[(signs < 0) & (scores >= threshold)]


def _threshold(scores: Array, signs: Array, keep: float) -> float:
    # The held-out windows are few and so noisy: they only guard against overfitting.
    lowest = min(
        np.quantile(scores[signs == sign], min(1, lost), method="lower")
        for sign, lost in ((1, 1 - keep), (0, 2 * (1 - keep)))
        if (signs == sign).any()
    )
    return float(lowest) - _ROUNDING


def _stacked(scanner: Scanner, patches: Array) -> Iterator[tuple[Array, Array]]:
    """The planes of some patches at a time, and the window of each patch."""
    for start in range(0, len(patches), _PATCHES_AT_ONCE):
        some = patches[start : start + _PATCHES_AT_ONCE]
        planes = scanner.kind.planes(np.concatenate(some["grey"]), np.concatenate(some["colour"]))
        yield planes, np.arange(len(some)) * scanner.cells[1] * planes.shape[2]


def _scores(scanner: Scanner, patches: Array) -> Array:
    """Minus infinity for the patches that the cascade rejects."""
    parts = []
    for planes, windows in _stacked(scanner, patches):
        allowed = np.zeros(planes[0].size, bool)
        allowed[windows] = True
        passed, scores, _ = scanner.run(planes, allowed, None)
        parts.append(np.full(len(windows), -np.inf, np.float32))
        parts[-1][np.searchsorted(windows, passed)] = scores
    return np.concatenate(parts)


def _bins(
    scanner: Scanner, patches: Array, features: FeatureTable, rng: np.random.Generator
) -> tuple[Binning, Array]:
    some = patches[rng.permutation(len(patches))[: _PATCHES_AT_ONCE // 2]]
    binning = Binning.spanning(scanner.respond(*next(_stacked(scanner, some)), features))
    bins = np.empty((len(features.taps), len(patches)), np.uint8)
    for part, (planes, windows) in enumerate(_stacked(scanner, patches)):
        start = part * _PATCHES_AT_ONCE
        values = scanner.respond(planes, windows, features)
        bins[:, start : start + len(windows)] = binning.apply(values)
    return binning, bins
