"""Fits a detector's scores and its rule on scenes that the cascades did not learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamface import Array, Detections
from streamface_cascade.combined import Rule
from streamface_cascade.detector import EVIDENCE, Detector, Method
from streamface_cascade.grouping import Groups, distinct
from streamface_cascade.scanner import everywhere
from streamface_cascade.training.scenes import Scene
from streamface_vision.scoring import BoxScore
from streamface_vision.training import progress, say

_AP_WORTH_KEEPING = 0.001
_EDGE_SCENES, _EDGE_SCALE_STEP = 30, 1.2
"""The edge cascade alone is too slow to scan more, or more finely."""


def tuned(detector: Detector, scenes: Sequence[Scene], branches: int) -> Detector:
    """With a calibration for each method, and the strictest rule that costs no precision."""
    methods: list[Method] = [each for each in EVIDENCE if each in detector.scanners]
    if len(methods) == 2:
        methods.append("combined")
        detector = replace(detector, rule=Rule(branches, 0))
    smallest = min(scanner.object_size[1] for scanner in detector.scanners.values())
    for method in methods:
        some = scenes[: _EDGE_SCENES if method == "edge" else None]
        quick = detector.with_scale_step(method, _EDGE_SCALE_STEP) if method == "edge" else detector
        found = []
        for scene in progress(some, f"Calibrating {method}-cascade"):
            picture = scene.picture()
            found.append(quick.groups(method, picture, everywhere(picture), smallest))
        weights = np.ones(EVIDENCE[method] + 1)
        for _ in range(2):
            weights = _fitted(*_judged(found, some, weights, smallest))
        detector = replace(detector, calibrations={**detector.calibrations, method: weights})
        if method == "combined":
            detector, found = _with_best_total(detector, found, some, smallest)
        precision = _average_precision(detector, method, found, some, smallest)
        say(f"{method}-cascade: AP {precision:.3f} on {len(some)} held-out pictures")
    return detector


def _judged(
    found: Sequence[Groups], scenes: Sequence[Scene], weights: Array, smallest: float
) -> tuple[Array, Array]:
    """The evidence of each box that would be reported, and whether it is an object."""
    judge, evidence, count = BoxScore(smallest), [], 0
    for groups, scene in zip(found, scenes, strict=True):
        kept = distinct(groups.boxes, groups.evidence @ weights[:-1])
        evidence.append(groups.evidence[kept])
        # Scores that count down keep the order, and tell which rows the judge counted.
        _judge(judge, Detections(groups.boxes[kept], -count - np.arange(len(kept))), scene)
        count += len(kept)
    return np.concatenate(evidence)[-np.array(judge.scores, int)], np.array(judge.hits, bool)


def _fitted(evidence: Array, hits: Array) -> Array:
    """Log-odds as weights and a bias. More evidence never lowers a score."""
    if not len(hits):
        return np.append(np.ones(evidence.shape[1]), 0)
    spread = evidence.std(axis=0) + 1e-3
    # A hit and a miss past the extremes keep the fit finite and rising on few, clean examples.
    ends = [evidence.max(axis=0) + spread, evidence.min(axis=0) - spread]
    scaled, hits = np.vstack([evidence, *ends]) / spread, np.r_[hits, True, False]
    used = np.ones(len(spread), bool)
    while True:
        fit = LogisticRegression(max_iter=1000).fit(scaled * used, hits)
        if (fit.coef_[0] >= 0).all():
            return np.append(fit.coef_[0] / spread, fit.intercept_)
        used[fit.coef_[0].argmin()] = False


def _with_best_total(
    detector: Detector, found: Sequence[Groups], scenes: Sequence[Scene], smallest: float
) -> tuple[Detector, list[Groups]]:
    trials = []
    for total in range(detector.combined.strictest_total + 1):
        trial = replace(detector, rule=detector.rule._replace(total=total))
        passed = [
            each.depths[:, 1] >= trial.combined.stages_owed(each.depths[:, 0]) for each in found
        ]
        left = [
            Groups(*(column[rows] for column in groups))
            for groups, rows in zip(found, passed, strict=True)
        ]
        trials.append((_average_precision(trial, "combined", left, scenes, smallest), trial, left))
    enough = trials[0][0] - _AP_WORTH_KEEPING
    return [(trial, left) for precision, trial, left in trials if precision >= enough][-1]


def _average_precision(
    detector: Detector,
    method: Method,
    found: Sequence[Groups],
    scenes: Sequence[Scene],
    smallest: float,
) -> float:
    judge = BoxScore(smallest)
    for groups, scene in zip(found, scenes, strict=True):
        _judge(judge, detector.scored(method, groups), scene)
    return judge.curve.average_precision


def _judge(judge: BoxScore, found: Detections, scene: Scene) -> None:
    judge.add(found, scene.boxes, scene.ignored, [None] * len(scene.boxes))
