"""`streamface train haar-cascade`, `edge-cascade` and `combined-cascade`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from streamface_cascade.cascade import DEEPEST_TREE
from streamface_cascade.detector import Method
from streamface_cascade.training.recipe import Recipe, train
from streamface_cascade.training.scenes import Scene
from streamface_vision.dataset_files import read_backgrounds, read_dataset
from streamface_vision.training import (
    EXISTING,
    PATH,
    common_options,
    dataset_options,
    detector_and_model,
    progress,
    say,
)

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 400


def _setting(name: str, kind: click.IntRange | click.FloatRange, about: str) -> click.Option:
    default = getattr(Recipe, name.replace("-", "_"))
    return click.Option([f"--{name}"], type=kind, default=default, show_default=True, help=about)


_HEIGHT, _STAGES = click.IntRange(12, 128), click.IntRange(1, 40)
_SAMPLES, _SHARE = click.IntRange(200), click.FloatRange(0.5, 1)
_DATA = [
    click.Option(
        ["-o", "--output"], type=PATH, required=True, help="The detector file, NAME.yaml."
    ),
    click.Option(["--backgrounds"], type=EXISTING, help="A folder of photos without the object."),
    click.Option(["--mirror/--no-mirror"], default=True, help="Learn mirror images too (default)."),
]
_HAAR = [
    click.Option(["--colour/--no-colour"], default=True, help="Learn from hue too (default)."),
    _setting("height", _HEIGHT, "The object's height in the Haar window, in pixels."),
    click.Option(
        ["--part", "parts"],
        type=(float, float, float, float),
        multiple=True,
        metavar="X Y W H",
        help="The component, in fractions of the box; repeat for parts that look alike. "
        "By default, the whole object.",
    ),
    _setting("stages", _STAGES, "The most Haar stages; each halves the false alarms."),
    _setting("samples", _SAMPLES, "Windows of objects, and of background, for each Haar stage."),
    _setting("depth", click.IntRange(1, DEEPEST_TREE), "Of the deepest trees; 1 gives stumps."),
    _setting("keep", _SHARE, "The share of objects that each Haar stage passes."),
    _setting("prune", click.FloatRange(0, 0.5), "For speed: the share of objects to put at risk."),
    _setting("scale-step", click.FloatRange(1.02, 2), "The ratio between the sizes scanned."),
]
_EDGE = [
    _setting("edge-height", _HEIGHT, "The object's height in the edge window, in pixels."),
    _setting("edge-stages", _STAGES, "The most edge stages."),
    _setting(
        "edge-samples", _SAMPLES, "Windows of objects, and of background, for each edge stage."
    ),
    _setting("edge-keep", _SHARE, "The share of objects that each edge stage passes."),
]
_RULE = [
    _setting("branches", click.IntRange(0, 10), "Last Haar stages that do not reject for good."),
    _setting("reach", click.FloatRange(0.05, 1), "How far the edge window slides, in heights."),
    _setting("scales", click.IntRange(1, 15), "How many sizes the edge window takes, 1.05 apart."),
]


def _command(method: Method, options: list[click.Option], about: str) -> click.Command:
    @click.command(
        params=[*_DATA, *options],
        help=f"{about}\n\nDATA is a COCO or JSONL file of boxes, or a folder with truth.jsonl, or "
        "with images and masks. Run the same command again to resume.",
    )
    @dataset_options
    @common_options
    def command(
        data: Path,
        output: Path,
        media: Path | None,
        label: str | None,
        backgrounds: Path | None,
        threads: int,
        overwrite: bool,
        **settings: Any,
    ) -> None:
        output, _ = detector_and_model(output, overwrite)
        recipe = Recipe(method, **settings)
        dataset = read_dataset(data, media, label)
        labelled = len(dataset)
        if backgrounds:
            dataset += read_backgrounds(backgrounds)
        height = max(recipe.heights.values())
        scenes = [Scene.of(each, height) for each in progress(dataset, "Reading pictures")]
        order = np.random.default_rng(recipe.seed).permutation(labelled)
        aside = set(
            order[: min(_MOST_HELD_OUT, max(1, round(labelled * _HELD_OUT_SHARE)))].tolist()
        )
        training = [scene for index, scene in enumerate(scenes) if index not in aside]
        held_out = [scenes[index] for index in order[: len(aside)]]
        train(recipe, training, held_out, dataset.label, output, dataset.fingerprint)
        say(f"Wrote {output}. Try: streamface run annotate -i PHOTO --set detector={output}")

    return command


haar = _command("haar", _HAAR, "Train a cascade of Haar features.")
edge = _command("edge", _EDGE, "Train a cascade of edge fragments.")
combined = _command(
    "combined", _HAAR + _EDGE + _RULE, "Train a Haar cascade and an edge cascade, and join them."
)
