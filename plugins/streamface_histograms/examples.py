"""Finds the boxes that an SVM learns from, and calibrates it on pictures that it has not seen."""

from dataclasses import dataclass

import numpy as np

from streamface import Array, Detections, Pipeline, iou
from streamface_histograms.kernels import describe
from streamface_histograms.layout import Layout
from streamface_histograms.machine import Machine
from streamface_vision.boxes import around, centres, smallest_face, suppress
from streamface_vision.datasets import Dataset, Example, varied
from streamface_vision.scoring import MATCH_IOU, BoxScore, calibration, curve, sigmoid
from streamface_vision.training import progress, say

OVERLAP = 0.2
_OBJECT_IOU, _BACKGROUND_IOU = 0.5, 0.3
_CANDIDATES_FOR_EACH_OBJECT = 2
_MOST_DETECTIONS = 300


@dataclass(frozen=True)
class Miner:
    proposer: Pipeline
    layout: Layout
    min_face: float | None

    def examples(
        self, example: Example, machine: Machine | None, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Vectors of objects, and of `count` others: half at random, half the machine's worst."""
        example = varied(example, rng)
        frame, candidates = example.frame, self.proposer.detect(example.frame).boxes
        objects = example.balanced_boxes()
        objects = objects[objects[:, 3] >= 0.9 * smallest_face(self.min_face, frame.size)]
        positives = [_jittered(objects, rng)]
        for overlaps in iou(objects, candidates):
            near = rng.permutation(candidates[overlaps >= _OBJECT_IOU])
            positives.append(near[:_CANDIDATES_FOR_EACH_OBJECT])
        clear = iou(candidates, example.boxes).max(axis=1, initial=0) < _BACKGROUND_IOU
        others = candidates[rng.permutation(np.flatnonzero(clear))]
        vectors = describe(frame, others if machine else others[:count], self.layout)
        if machine:
            margins = machine.margins(vectors)
            margins[: count // 2] = np.inf
            vectors = vectors[np.argsort(-margins)[:count]]
        return describe(frame, np.concatenate(positives), self.layout), vectors

    def calibrated(
        self, machine: Machine, held_out: Dataset, keep: float | None, rng: np.random.Generator
    ) -> dict[str, Array]:
        """The threshold gives the best F1, or keeps a share of the objects that were proposed."""
        judged, best_margins = BoxScore(0), []
        for example in progress(held_out, "Calibrating"):
            example = varied(example, rng)
            boxes = self.proposer.detect(example.frame).boxes
            margins = machine.margins(describe(example.frame, boxes, self.layout))
            small = example.boxes[:, 3] < smallest_face(self.min_face, example.frame.size)
            on_object = iou(example.boxes[~small & ~example.ignored], boxes) >= MATCH_IOU
            best_margins += [margins[row].max() for row in on_object if row.any()]
            best = np.argsort(-margins)[:_MOST_DETECTIONS]
            found = suppress(Detections(boxes[best], sigmoid(margins[best])), OVERLAP)
            judged.add(found, example.boxes, example.ignored | small, example.tones)
        scores, hits = np.clip(judged.scores, 1e-6, 1 - 1e-6), np.array(judged.hits, bool)
        margins = np.log(scores / (1 - scores))
        slope, offset = calibration(margins, hits)
        line = curve(sigmoid(slope * margins + offset), hits, len(judged.wanted_tones))
        threshold = line.best_threshold
        if keep and best_margins:
            threshold = float(sigmoid(slope * np.quantile(best_margins, 1 - keep) + offset))
        say(
            f"On {len(held_out)} held-out pictures: AP {line.average_precision:.3f}, "
            f"best F1 {line.f1.max(initial=0):.3f}; default threshold {threshold:.3g}"
        )
        return {"calibration": np.array([slope, offset]), "threshold": np.array(threshold)}


def _jittered(boxes: Array, rng: np.random.Generator) -> Array:
    sizes, noise = boxes[:, 2:], rng.normal(0, 0.05, (len(boxes), 3))
    return around(centres(boxes) + noise[:, :2] * sizes, sizes * np.exp(1.5 * noise[:, 2:]))
