"""`streamface train scan-net` and `streamface train verify-net`."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

import click

from streamface import UsageError
from streamface_nets.sessions import load_network
from streamface_nets.stages import MODELS
from streamface_nets.training.photos import Photo, load_photos
from streamface_vision import training
from streamface_vision.dataset_files import read_backgrounds, read_dataset
from streamface_vision.datasets import Dataset
from streamface_vision.models import replacing

if TYPE_CHECKING:
    from streamface_nets.training.loop import Lesson

_CALIBRATION_BATCHES = 8


def _options(steps: int, output: str) -> Callable[[Any], Any]:
    def add_all(command: Any) -> Any:
        for add in (
            training.common_options,
            click.option("--steps", type=click.IntRange(1), default=steps, show_default=True),
            click.option("--backgrounds", type=training.EXISTING, help="Photos of no object."),
            click.option("-o", "--output", type=training.PATH, required=True, help=output),
            training.dataset_options,
        ):
            command = add(command)
        return command

    return add_all


@click.command()
@_options(60_000, "The .onnx file to write.")
def scan_net(output: Path, overwrite: bool, **options: Any) -> None:
    """Train the network that proposes, on the boxes of DATA. Run it again to resume."""
    if output.suffix != ".onnx":
        raise UsageError(f"-o {output}: name an .onnx file.")
    training.refuse_existing([output], overwrite)
    _require_extra()
    from streamface_nets.training.scan_lesson import ScanLesson

    _train("scan", ScanLesson, output, **options)


@click.command()
@_options(110_000, "The detector's .yaml file; its .onnx is written beside it.")
@click.option(
    "--scan",
    type=training.EXISTING,
    default=MODELS / "scan.onnx",
    help="The scanning network whose false alarms it learns from; by default, the built-in.",
)
def verify_net(output: Path, overwrite: bool, scan: Path, **options: Any) -> None:
    """Train the network that confirms, on the boxes of DATA. Run it again to resume."""
    model = output.with_suffix(".onnx")
    if output.suffix not in (".yaml", ".yml") or model.resolve() == scan.resolve():
        raise UsageError(f"-o {output}: name a .yaml file, with another name than the scan's.")
    training.refuse_existing([output, model], overwrite)
    load_network(scan, kind="scan")
    _require_extra()
    from streamface_nets.training.verify_lesson import VerifyLesson

    dataset = _train("verify", lambda photos: VerifyLesson(photos, scan), model, **options)
    own_scan = {} if scan.parent == MODELS else {"model": os.path.relpath(scan, output.parent)}
    limits = {"min_face": "$min_face", "min_score": "$min_score"}
    stages: dict[str, dict[str, Any]] = {
        "watch": {"use": "watch"},
        "scan": {"use": "scan-net", **own_scan, "min_face": "$min_face"},
        "follow": {"use": "add-expected"},
        "verify": {"use": "verify-net", "model": model, "label": dataset.label, **limits},
    }
    training.write_detector(output, stages, "Trained with `streamface train verify-net`.")
    training.say(f"Use it with --set detector={output}")


def _require_extra() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise UsageError("Training networks needs the train extra: pip install '.[train]'")


def _train(
    kind: str,
    make_lesson: Callable[[list[Photo]], "Lesson"],
    output: Path,
    data: Path,
    media: Path | None,
    label: str | None,
    backgrounds: Path | None,
    steps: int,
    seed: int,
    threads: int,
) -> Dataset:
    import torch

    from streamface_nets.training.export import export
    from streamface_nets.training.loop import fit

    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    dataset = read_dataset(data, media, label)
    if backgrounds:
        dataset += read_backgrounds(backgrounds)
    lesson = make_lesson(load_photos(dataset))
    checkpoint = training.Checkpoint(output, (kind, dataset.fingerprint, steps, seed))
    losses = list(training.progress(fit(lesson, steps, seed, checkpoint.path), "Training", steps))
    rng = Random(seed)
    with replacing(output) as partial:
        export(
            lesson.network, kind, partial, [lesson.sample(rng) for _ in range(_CALIBRATION_BATCHES)]
        )
    checkpoint.remove()
    recent = [loss for _, loss in losses[-100:]]
    training.say(
        f"Wrote {output}" + (f"; loss {sum(recent) / len(recent):.3f}." if recent else ".")
    )
    return dataset
