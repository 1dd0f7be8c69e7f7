"""`streamface experiment cascade`: Cui, Yao, Wang and Lin's comparison on the UIUC cars."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from streamface import UsageError
from streamface_cascade.combined import Rule
from streamface_cascade.detector import Detector, Method, load_detector
from streamface_cascade.scanner import everywhere
from streamface_cascade.stages import CarCascade
from streamface_cascade.training import uiuc
from streamface_cascade.training.recipe import Recipe, train
from streamface_cascade.training.scenes import Scene
from streamface_vision import training
from streamface_vision.dataset_files import read_backgrounds
from streamface_vision.figures import Chart, check_figure, print_table, save_figure

_WHEELS = (0.06, 0.3, 0.36, 0.7), (0.58, 0.3, 0.36, 0.7)
_RECIPE = Recipe(
    "combined",
    height=uiuc.HEIGHT,
    parts=_WHEELS,
    stages=15,
    samples=4000,
    depth=2,
    keep=0.997,
    scale_step=1.1,
    edge_stages=10,
    edge_samples=2500,
    edge_keep=0.999,
    reach=0.12,
    scales=2,
)
_BRANCHES = range(6)


@click.command()
@click.argument("data", type=training.EXISTING)
@click.option("-o", "--output", type=training.PATH, help="The figure: .png, .svg or .pdf.")
@click.option("--train", "trained", type=training.PATH, help="Train anew, into this detector file.")
@click.option("--backgrounds", type=training.EXISTING, help="Photos without cars, for --train.")
@training.common_options
def command(
    data: Path,
    output: Path | None,
    trained: Path | None,
    backgrounds: Path | None,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Compare the component, the global model, a plain chain and the combined model.

    DATA holds train, test and trueLocations.txt. Without --train, the model is detector=cars'.
    """
    check_figure(output, overwrite)
    if backgrounds and not trained:
        raise UsageError("--backgrounds is only of use with --train.")
    photos, truths = zip(*uiuc.labelled_test_photos(data), strict=True)
    if trained:
        trained, _ = training.detector_and_model(trained, overwrite)
        detector = _train(data, backgrounds, trained, seed)
    else:
        detector = load_detector(CarCascade.shipped, "combined")

    curves, rates, seconds = {}, {}, {}
    for name, method, variant in training.progress(list(_variants(detector)), "Testing"):
        variant.detect(method, photos[0], everywhere(photos[0]), uiuc.HEIGHT)
        started = time.process_time()
        found = [variant.detect(method, each, everywhere(each), uiuc.HEIGHT) for each in photos]
        seconds[name] = (time.process_time() - started) / len(photos)
        curves[name] = uiuc.judged(found, truths)
        rates[name] = uiuc.equal_rate(curves[name])
    print_table(
        [
            {
                "model": name,
                "recall = precision": rates[name],
                "highest recall": curves[name].recall.max(initial=0),
                "CPU ms a photo": 1000 * seconds[name],
                "of the global model's time": seconds[name] / seconds["Global"],
            }
            for name in curves
        ]
    )
    if output:
        main = {name: (1 - line.precision, line.recall) for name, line in list(curves.items())[:4]}
        branched = {
            name: (1 - curves[name].precision, curves[name].recall) for name in list(curves)[4:]
        }
        charts = [
            Chart(title, "1 - precision", "Recall", lines, (-0.005, 0.3), (0.7, 1.005))
            for title, lines in (("UIUC cars", main), ("The number of branches", branched))
        ]
        save_figure(output, charts)


def _train(data: Path, backgrounds: Path | None, output: Path, seed: int) -> Detector:
    scenes, held_out = uiuc.training_scenes(data, seed)
    sources = read_backgrounds(data / "train")
    if backgrounds:
        others = read_backgrounds(backgrounds)
        scenes += [Scene.of(each, uiuc.HEIGHT) for each in training.progress(others, "Reading")]
        sources += others
    return train(replace(_RECIPE, seed=seed), scenes, held_out, "car", output, sources.fingerprint)


def _variants(detector: Detector) -> Iterator[tuple[str, Method, Detector]]:
    yield "Component", "haar", detector
    yield "Global", "edge", detector
    yield (
        "Plain chain",
        "combined",
        replace(detector, rule=Rule(0, detector.combined.strictest_total)),
    )
    yield "Combined", "combined", detector
    for count in _BRANCHES:
        rule = detector.rule._replace(branches=count)
        yield f"{count} branches", "combined", replace(detector, rule=rule)
