"""`streamface train skin`: counts the tables, then fits their thresholds and the adaptation."""

from pathlib import Path

import click
import numpy as np
import yaml
from sklearn.linear_model import LogisticRegression

import streamface
from streamface import Array, StreamfaceError, UsageError
from streamface_skin import adaptation, counting, tables
from streamface_skin.masks import KIND, WORKING_SIZE, working_size
from streamface_skin.tables import COMBINES, SPACES
from streamface_vision import training
from streamface_vision.dataset_files import read_dataset
from streamface_vision.datasets import Dataset
from streamface_vision.models import save_model
from streamface_vision.scoring import curve, sigmoid

_PICTURES_BETWEEN_CHECKPOINTS = 250
_MOST_PICTURES_TO_FIT = 500
_PIXELS_FROM_EACH = 1500
_LEAST_FACE_PICTURES = 5


def face_options(command: training.Function) -> training.Function:
    command = click.option(
        "--pictures", type=click.IntRange(1), default=2000, help="The most to use of --faces."
    )(command)
    return click.option(
        "--faces", type=training.EXISTING, help="Labelled face boxes, whose cheeks count as skin."
    )(command)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=training.EXISTING)
@click.option("-o", "--output", type=training.PATH, required=True, help="The .yaml to write.")
@face_options
@click.option("--detector", default="fast", help="Finds the faces that the mask adapts to.")
@training.common_options
def command(
    data: Path,
    output: Path,
    faces: Path | None,
    pictures: int,
    detector: str,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Train skin tables on DATA, a folder with images/ and masks/.

    Writes the tables, and the papers' chain with them as a detector file.
    """
    chain, model = training.detector_and_model(output, overwrite)
    sources = read_sources(data, faces, pictures, seed)
    finder = streamface.load(detector, threads=threads)
    checkpoint = training.Checkpoint(model, [source.fingerprint for source in sources])
    odds = counting.odds_from(counted(sources, checkpoint)).astype(np.float16)
    fitted = _fitted(sources[0].sample(_MOST_PICTURES_TO_FIT, seed), odds, finder, seed)
    save_model(model, KIND, {"odds": odds, **fitted})
    stages = yaml.safe_load(finder.graph.registry.pipelines["papers"].read_bytes())["stages"]
    stages["skin"]["model"] = model
    training.write_detector(chain, stages, "The papers' chain, with tables from `train skin`.")
    checkpoint.remove()
    training.say(f"Wrote {chain} and {model}. For masks: run skin --set skin.model={model}")


def read_sources(
    data: Path, faces: Path | None = None, pictures: int = 0, seed: int = 0
) -> list[Dataset]:
    masks = read_dataset(data)
    if not masks.has_masks:
        raise UsageError(f"{data} has boxes; skin needs a folder with images and masks.")
    return [masks, read_dataset(faces).sample(pictures, seed)] if faces else [masks]


def counted(sources: list[Dataset], checkpoint: training.Checkpoint | None = None) -> list[Array]:
    saved = checkpoint and checkpoint.load()
    counts = saved["counts"].copy() if saved else np.zeros((len(sources), *counting.SHAPE))
    done = saved["done"].copy() if saved else np.zeros(len(sources), int)
    for row, source in enumerate(sources):
        for example in training.progress(source[done[row] :], "Counting colours"):
            counting.count(example, counts[row])
            done[row] += 1
            due = done[row] % _PICTURES_BETWEEN_CHECKPOINTS == 0 or done[row] == len(source)
            if checkpoint and due:
                checkpoint.save({"counts": counts, "done": done})
        if row == 0 and not counts[row].any(axis=(1, 2, 3, 4)).all():
            folder = source.truths[0].origin.parent
            raise StreamfaceError(
                f"The masks in {folder} must mark both skin (white) and the rest."
            )
    return list(counts)


def _fitted(
    masks: Dataset, odds: Array, finder: streamface.Pipeline, seed: int
) -> dict[str, Array]:
    rng, odds = np.random.default_rng(seed), odds.astype(np.float32)
    truths, colours, cues = [], [], []
    for example in training.progress(masks, "Fitting the adaptation"):
        assert example.mask is not None
        size = working_size(example.frame, WORKING_SIZE)
        boxes = finder.detect(example.frame).boxes * size[0] / example.frame.width
        chosen = tuple(rng.integers(size[::-1], size=(_PIXELS_FROM_EACH, 2)).T)
        pixels = [tables.converted(example.frame.rgb(size), space) for space in SPACES]
        maps = [adaptation.cues(*pair, boxes) for pair in zip(odds, pixels, strict=True)]
        truths.append(counting.shrunk(example.mask, size)[chosen])
        colours.append(np.array([each[chosen] for each in pixels]))
        cues.append(np.array([[np.broadcast_to(m, size[::-1])[chosen] for m in s] for s in maps]))
    truth, count = np.concatenate(truths), adaptation.PICTURE_CUES
    thresholds = [
        [
            curve(tables.table_scores(tables.normalised(table), colour, how), truth).best_threshold
            for how in COMBINES
        ]
        for table, colour in zip(odds, np.concatenate(colours, axis=1), strict=True)
    ]
    weights = _weights([each[:, :count] for each in cues], truths)
    with_faces = [i for i, each in enumerate(cues) if each.shape[1] > count]
    if len(with_faces) >= _LEAST_FACE_PICTURES:
        face_weights = _weights([cues[i] for i in with_faces], [truths[i] for i in with_faces])
    else:
        training.say("Too few pictures show a face, so these tables will not adapt to faces.")
        face_weights = np.pad(weights, [(0, 0), (0, adaptation.FACE_CUES)])
    return {"thresholds": np.array(thresholds), "weights": weights, "face_weights": face_weights}


def _weights(cues: list[Array], truths: list[Array]) -> Array:
    """A logistic model for each space, shifted so that F1 is highest at a half."""
    truth, rows = np.concatenate(truths), []
    for values in np.concatenate(cues, axis=2):
        fit = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        weights = fit.fit(values.T.astype(float), truth).coef_[0]
        best = curve(sigmoid(weights @ values), truth).best_threshold
        weights[0] -= np.log(best / (1 - best))
        rows.append(weights)
    return np.array(rows)
