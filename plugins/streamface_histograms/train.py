"""`streamface train svm`: rounds of mining and fitting, then a detector file."""

import os
from pathlib import Path
from typing import Any

import click
import numpy as np

import streamface
from streamface import Array, StreamfaceError, UsageError
from streamface_histograms.examples import OVERLAP, Miner
from streamface_histograms.layout import HISTOGRAMS, SIDE, Histogram, Layout
from streamface_histograms.machine import Machine, fitted, initial
from streamface_histograms.stages import KIND, EdgeHistograms
from streamface_vision import training
from streamface_vision.dataset_files import read_backgrounds, read_dataset
from streamface_vision.datasets import Dataset
from streamface_vision.models import save_model

_USUAL = EdgeHistograms()
_FEWEST_PICTURES = 5
_MOST_HELD_OUT = 400
_OTHERS_FROM_EACH = 40
_PASSES = 12
"""Over all the examples, in each round's fit."""


@click.command(context_settings={"show_default": True})
@training.dataset_options
@click.option("-o", "--output", type=training.PATH, required=True, help="The .yaml to write.")
@click.option(
    "--backgrounds", type=training.EXISTING, help="A folder of photos without the object."
)
@click.option(
    "--candidates",
    type=training.EXISTING,
    help="A detector file that proposes boxes and takes min_face. Default: sliding windows.",
)
@click.option(
    "--min-face", type=click.FloatRange(8), help="The smallest height to learn, in pixels."
)
@click.option(
    "--histogram",
    "histograms",
    type=click.Choice(HISTOGRAMS),
    multiple=True,
    default=_USUAL.histograms,
    help="As for edge-histograms; give it once for each.",
)
@click.option("--cells", type=click.IntRange(1, SIDE), default=_USUAL.cells, help="Likewise.")
@click.option(
    "--directions", type=click.IntRange(2, 180), default=_USUAL.directions, help="Likewise."
)
@click.option("--vectors", type=click.IntRange(2), default=128, help="Support vectors to keep.")
@click.option("--rounds", type=click.IntRange(1), default=4, help="Rounds of mining and fitting.")
@click.option("--pictures", type=click.IntRange(1), default=1500, help="The most in each round.")
@click.option(
    "--keep",
    type=click.FloatRange(0.5, 1),
    help="Set the threshold to keep this share of objects, for a stage that comes after. "
    "Default: the best F1.",
)
@training.common_options
def command(
    data: Path,
    media: Path | None,
    label: str | None,
    output: Path,
    backgrounds: Path | None,
    candidates: Path | None,
    min_face: float | None,
    histograms: tuple[Histogram, ...],
    cells: int,
    directions: int,
    vectors: int,
    rounds: int,
    pictures: int,
    keep: float | None,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Train an SVM on the boxes or masks of DATA, and write a detector file.

    If it is interrupted, the same command goes on from the last round.
    """
    detector, model = training.detector_and_model(output, overwrite)
    dataset = read_dataset(data, media, label)
    if len(dataset) < _FEWEST_PICTURES:
        raise UsageError(f"{data} labels {len(dataset)} pictures; give {_FEWEST_PICTURES} or more.")
    order = np.random.default_rng(seed).permutation(len(dataset))
    held_out, learnt = (dataset[p] for p in np.split(order, [min(len(order) // 5, _MOST_HELD_OUT)]))
    if backgrounds:
        learnt += read_backgrounds(backgrounds)
    if candidates:
        propose: dict[str, Any] = {"include": os.path.relpath(candidates, detector.parent)}
        proposer = streamface.load(candidates, threads=threads, min_face=min_face)
    else:
        propose = {"use": "windows", "aspect": _usual_aspect(dataset.sample(200, seed), data)}
        proposer = streamface.build({"propose": propose | {"min_face": min_face}}, threads=threads)
    miner = Miner(proposer, Layout(histograms, cells, directions), min_face)
    settings = learnt.fingerprint, propose, miner.layout, min_face, vectors, pictures, seed
    checkpoint = training.Checkpoint(model, (settings, rounds))
    turns = [learnt.turn(turn, pictures, seed) for turn in range(rounds)]
    machine = _trained(miner, turns, vectors, seed, checkpoint)
    scale = miner.calibrated(machine, held_out, keep, np.random.default_rng(seed))
    names = {"label": dataset.label, "layout": str(miner.layout)}
    save_model(model, KIND, {**vars(machine), **scale, **names})
    features = {"histograms": list(histograms), "cells": cells, "directions": directions}
    stages = {
        "propose": propose | {"min_face": "$min_face"},
        "features": {"use": "edge-histograms", **features},
        "verify": {"use": "svm", "model": model, "threshold": "$min_score", "overlap": OVERLAP},
    }
    training.write_detector(detector, stages, "From `streamface train svm`.")
    checkpoint.remove()
    training.say(f"Wrote {detector} and {model}. Use them with --set detector={detector}")


def _usual_aspect(dataset: Dataset, data: Path) -> float:
    aspects = [width / height for each in dataset for *_, width, height in each.balanced_boxes()]
    if not aspects:
        raise StreamfaceError(f"{data} labels no object.")
    return round(float(np.median(aspects)), 3)


def _trained(
    miner: Miner, turns: list[Dataset], vectors: int, seed: int, checkpoint: training.Checkpoint
) -> Machine:
    saved = checkpoint.load()
    machine = Machine.of(saved) if saved else None
    nothing = np.empty((0, miner.layout.length), np.float32)
    objects, others = (saved["objects"], saved["others"]) if saved else (nothing, nothing)
    for turn in range(saved["rounds"] if saved else 0, len(turns)):
        rng = np.random.default_rng([seed, turn])
        pictures = training.progress(turns[turn], f"Round {turn + 1} of {len(turns)}")
        mined = [miner.examples(each, machine, _OTHERS_FROM_EACH, rng) for each in pictures]
        objects, others = map(np.concatenate, zip((objects, others), *mined, strict=True))
        _check_enough(objects, others)
        machine = fitted(
            machine or initial(objects, others, vectors, rng), objects, others, _PASSES, rng
        )
        checkpoint.save({**vars(machine), "objects": objects, "others": others, "rounds": turn + 1})
    assert machine
    return machine


def _check_enough(objects: Array, others: Array) -> None:
    if not len(objects):
        raise StreamfaceError("No labelled object is high enough to learn from. Lower --min-face.")
    if not len(others):
        raise StreamfaceError("The objects fill their pictures. Add a folder with --backgrounds.")
