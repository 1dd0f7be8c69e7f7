"""`streamface experiment histograms`: Chen and Liu's ROC curves for each set of features."""

from itertools import product
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

import streamface
from streamface import Array, Context, Run, StreamfaceError, iou
from streamface_histograms.kernels import describe
from streamface_histograms.layout import Histogram, Layout
from streamface_histograms.stages import EdgeHistograms
from streamface_vision import training
from streamface_vision.dataset_files import read_dataset
from streamface_vision.datasets import Dataset, Example
from streamface_vision.figures import Chart, check_figure, print_table, save_figure

_SETS: dict[str, tuple[Histogram, ...]] = {
    "RGB": ("rgb",),
    "CGrads": ("cgrads",),
    "CEOM180": ("ceom180",),
    "CEOM90": ("ceom90",),
    "RGB + CGrads": ("rgb", "cgrads"),
    "RGB + CEOM180": ("rgb", "ceom180"),
    "RGB + CEOM90": ("rgb", "ceom90"),
    "RGB + CGrads + CEOM90": ("rgb", "cgrads", "ceom90"),
}
_LAYOUTS = {name: Layout(histograms, 1, 36) for name, histograms in _SETS.items()}
_LAYOUTS["Our default, with cells"] = EdgeHistograms().layout
_FOLDS = 5
_COSTS, _WIDTHS = (1, 10, 100), (0.5, 2, 8)
"""Widths are in mean squared distances between examples."""
_SMALLEST_FACE = 32
_LEAST_SKIN = 0.5


@click.command(context_settings={"show_default": True})
@training.dataset_options
@click.option("-o", "--output", type=training.PATH, help="The figure: .png, .svg or .pdf.")
@click.option("--count", type=click.IntRange(15), default=160, help="Faces, and as many non-faces.")
@training.common_options
def command(
    data: Path,
    media: Path | None,
    label: str | None,
    output: Path | None,
    count: int,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Tell DATA's faces from its skin-coloured non-faces, with an exact RBF SVM and 5 folds.

    C and the width are chosen inside each fold's training part.
    """
    check_figure(output, overwrite)
    vectors = _examples(read_dataset(data, media, label), count, seed)
    is_face, rows = np.arange(2 * count) % 2 == 0, []
    chart = Chart(
        f"{count} faces, {count} non-faces", "False positive rate", "True positive rate", {}
    )
    for name in training.progress(_LAYOUTS, "Cross-validating"):
        margins = _nested_margins(euclidean_distances(vectors[name], squared=True), is_face)
        accuracy = np.mean((margins > 0) == is_face)
        rows.append(
            {"features": name, "AUC": roc_auc_score(is_face, margins), "accuracy": accuracy}
        )
        chart.lines[name] = roc_curve(is_face, margins)[:2]
    print_table(rows)
    if output:
        save_figure(output, [chart])


def _examples(dataset: Dataset, count: int, seed: int) -> dict[str, Array]:
    """A face and then a non-face from each picture, so that no fold shares a picture's light."""
    rng, pairs = np.random.default_rng(seed), list[list[Array]]()
    graph = streamface.build({"skin": {"use": "skin-ycgcr", "adapt": False}}).graph
    files = (dataset.files[place] for place in rng.permutation(len(dataset.files)))
    for example in (each for file in files for each in Dataset([file])):
        frame = example.frame
        with Run(graph, Context()) as run:
            boxes = _pair(example, run.push(frame)[0]["skin"].binary(frame.size), rng)
        if len(boxes):
            pairs.append([describe(frame, boxes, layout) for layout in _LAYOUTS.values()])
        if len(pairs) == count:
            return dict(zip(_LAYOUTS, map(np.concatenate, zip(*pairs, strict=True)), strict=True))
    raise StreamfaceError(
        f"Only {len(pairs)} pictures have both a face and a skin-coloured non-face. Lower --count."
    )


def _pair(example: Example, skin: Array, rng: np.random.Generator) -> Array:
    faces = example.boxes[~example.ignored & (example.boxes[:, 3] >= _SMALLEST_FACE)]
    for face in rng.permutation(faces)[:1]:
        room = np.maximum(example.frame.size - face[2:], 0)
        windows = np.hstack([rng.random((100, 2)) * room, np.tile(face[2:], (100, 1))])
        for x, y, width, height in windows[~iou(windows, example.boxes).any(axis=1)].astype(int):
            if skin[y : y + height, x : x + width].mean() >= _LEAST_SKIN:
                return np.array([face, (x, y, width, height)])
    return np.empty((0, 4))


def _folds(count: int) -> list[tuple[Array, Array]]:
    """Training and test rows; the two rows of a picture stay together."""
    fold = np.arange(count) // 2 % _FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(_FOLDS)]


def _nested_margins(distances: Array, is_face: Array) -> Array:
    kernels = {width: np.exp(-distances / (width * distances.mean())) for width in _WIDTHS}

    def margins(setting: tuple[int, float], train: Array, test: Array) -> Array:
        cost, kernel = setting[0], kernels[setting[1]]
        svm = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(train, train)], is_face[train])
        return np.asarray(svm.decision_function(kernel[np.ix_(test, train)]))

    def right(setting: tuple[int, float], rows: Array) -> int:
        inner = [(rows[train], rows[test]) for train, test in _folds(len(rows))]
        return sum(int(np.sum((margins(setting, a, b) > 0) == is_face[b])) for a, b in inner)

    found = np.empty(len(is_face))
    for train, test in _folds(len(is_face)):
        settings = {setting: right(setting, train) for setting in product(_COSTS, _WIDTHS)}
        found[test] = margins(max(settings, key=settings.__getitem__), train, test)
    return found
