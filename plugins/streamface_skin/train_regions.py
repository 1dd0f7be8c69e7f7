"""`streamface train regions`: fits the template that ranks and corrects windows."""

from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from streamface import Array, StreamfaceError, iou
from streamface_skin.masks import SkinYcgcr
from streamface_skin.proposing import Template, offsets
from streamface_skin.regions import KIND
from streamface_skin.shapes import Level, levels
from streamface_vision import training
from streamface_vision.boxes import centres
from streamface_vision.dataset_files import read_dataset
from streamface_vision.datasets import Example, varied
from streamface_vision.models import save_model

_ROUNDS = 2
_WINDOWS_FOR_EACH_NEGATIVE = 700
_PARTS = ("faces", "near_faces", "moves", "others")


@click.command(context_settings={"show_default": True})
@training.dataset_options
@click.option("-o", "--output", type=training.PATH, required=True, help="The .npz to write.")
@click.option("--skin", type=training.EXISTING, help="Skin tables other than ours.")
@click.option("--pictures", type=click.IntRange(1), default=1500, help="Pictures in each round.")
@training.common_options
def command(
    data: Path,
    media: Path | None,
    label: str | None,
    output: Path,
    skin: Path | None,
    pictures: int,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Train the template of skin-regions on the faces that DATA labels."""
    training.refuse_existing([output], overwrite)
    dataset, masker = read_dataset(data, media, label), SkinYcgcr(model=skin)
    masker.open()
    checkpoint = training.Checkpoint(output, (dataset.fingerprint, skin, pictures, seed))
    state: dict[str, Array] = dict(checkpoint.load() or {"rounds": np.array(0)})
    for turn in range(state["rounds"], _ROUNDS):
        rng = np.random.default_rng([seed, turn])
        template = Template(state["weights"], -np.inf) if turn else None
        parts = {name: [state[name]] if turn else [] for name in _PARTS}
        for example in training.progress(dataset.turn(turn, pictures, seed), f"Round {turn + 1}"):
            example = varied(example, rng)
            mask = masker.process(example.frame, None, None)
            for level in levels(example.frame, mask, rng.uniform(21, 30)):
                samples = (*_faces(level, example, rng), _others(level, example, template, rng))
                for name, rows in zip(_PARTS, samples, strict=True):
                    parts[name].append(rows.astype(np.float32))
        if not sum(map(len, parts["faces"])):
            raise StreamfaceError(f"{data} labels no face of 25 pixels or more.")
        state = {name: np.concatenate(rows) for name, rows in parts.items()}
        state |= {"weights": _fitted(**state), "rounds": np.array(turn + 1)}
        checkpoint.save(state)
    weights = state["weights"]
    floor = np.quantile(state["faces"] @ weights[:-1, 0] + weights[-1, 0], 0.005)
    save_model(output, KIND, {"weights": weights, "floor": floor})
    checkpoint.remove()
    training.say(f"Wrote {output}. Use it with --set regions.model={output}")


def _faces(level: Level, example: Example, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Windows on faces; windows near faces, and the moves that would correct those."""
    faces = example.balanced_boxes()
    misfit = np.abs(np.log(faces[:, 3] / level.boxes(np.zeros((1, 2)))[0, 3]))

    def places(chosen: Array, spread: float) -> Array:
        cells = centres(chosen) / level.cell_size + rng.normal(0, spread, (len(chosen), 2))
        return np.asarray(cells[:, ::-1].clip(0, np.subtract(level.shape, 1)), int)

    on, near = places(faces[misfit < 0.2], 0), places(faces[misfit < 0.35], 0.4)
    moves = offsets(level.boxes(near), faces[misfit < 0.35])
    return level.windows(on), level.windows(near), moves


def _others(
    level: Level, example: Example, template: Template | None, rng: np.random.Generator
) -> Array:
    """Background windows: at random, or among those that the template ranks highest."""
    count = rng.poisson(np.prod(level.shape) / _WINDOWS_FOR_EACH_NEGATIVE)
    if template:
        peaks, scores = template.peaks(level)
        places = rng.permutation(peaks[np.argsort(-scores)[: 30 * count]])[:count]
    else:
        places = rng.integers(level.shape, size=(count, 2))
    clear = iou(level.boxes(places), example.boxes).max(axis=1, initial=0) < 0.25
    return level.windows(places[clear])


def _fitted(faces: Array, near_faces: Array, moves: Array, others: Array) -> Array:
    if not len(others):
        raise StreamfaceError("The pictures hold too little background. Add some that have more.")
    ranker = LogisticRegression(C=0.03, solver="newton-cholesky", tol=1e-3)
    ranker.fit(np.vstack([faces, others]), np.arange(len(faces) + len(others)) < len(faces))
    mover = Ridge(alpha=30).fit(near_faces, moves)
    weights = np.vstack([ranker.coef_, mover.coef_]).T
    return np.vstack([weights, np.r_[ranker.intercept_, mover.intercept_]]).astype(np.float32)
