"""The UIUC car set: its training crops made into scenes, and its own rule of scoring."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamface import Array, Detections, Frame, StreamfaceError, UsageError
from streamface_cascade.training.scenes import Scene
from streamface_vision.dataset_files import read_backgrounds
from streamface_vision.scoring import Curve, curve

WIDTH, HEIGHT = 100, 40
_TOLERANCE = (25, 10)
_ACROSS, _DOWN = 4, 4
_FEATHER = 4
_HELD_OUT_SHARE = 0.15
_SHUFFLES = 3


def training_scenes(folder: Path, seed: int) -> tuple[list[Scene], list[Scene]]:
    """Scenes to learn from, and scenes of other crops to tune on."""
    crops = _pictures(folder / "train")
    if wrong := [name for name, frame in crops.items() if frame.size != (WIDTH, HEIGHT)]:
        raise StreamfaceError(f"{folder / 'train' / wrong[0]} is not {WIDTH} x {HEIGHT} pixels.")
    rng = np.random.default_rng(seed)
    greys = np.array([frame.grey() for frame in crops.values()])
    is_car = np.array([name.startswith("pos") for name in crops])
    aside = rng.random(len(greys)) < _HELD_OUT_SHARE
    return _mosaics(greys[~aside], is_car[~aside], rng), _mosaics(greys[aside], is_car[aside], rng)


def _mosaics(crops: Array, is_car: Array, rng: np.random.Generator) -> list[Scene]:
    """A crop has no surroundings, so others become its neighbours, blended to hide the seams."""
    fade = np.outer(
        *(np.convolve(np.ones(side), np.ones(2 * _FEATHER + 1)) for side in (HEIGHT, WIDTH))
    )
    order = np.concatenate([rng.permutation(len(crops)) for _ in range(_SHUFFLES)])
    scenes = []
    for chosen in order[: len(order) - len(order) % (_ACROSS * _DOWN)].reshape(-1, _DOWN, _ACROSS):
        sums: Array = np.zeros((2, _DOWN * HEIGHT + 2 * _FEATHER, _ACROSS * WIDTH + 2 * _FEATHER))
        boxes = []
        for (row, column), crop in np.ndenumerate(chosen):
            x, y = column * WIDTH, row * HEIGHT
            padded = np.pad(crops[crop], _FEATHER, mode="reflect")
            sums[:, y : y + len(fade), x : x + padded.shape[1]] += np.stack([padded * fade, fade])
            boxes += [(x + _FEATHER, y + _FEATHER, WIDTH, HEIGHT)] * int(is_car[crop])
        grey = (sums[0] / sums[1]).round().astype(np.uint8)
        neutral = np.full_like(cv2.pyrDown(grey), 128)
        places = np.array(boxes, float).reshape(-1, 4)
        scenes.append(Scene((grey, neutral, neutral), places, np.zeros(len(places), bool)))
    return scenes


def labelled_test_photos(folder: Path) -> list[tuple[Frame, Array]]:
    """Each photo, with the centres of its cars."""
    truth = folder / "trueLocations.txt"
    if not truth.is_file():
        raise UsageError(f"{folder} is not the UIUC car set: it has no {truth.name}.")
    photos, labelled = _pictures(folder / "test"), []
    for number, places in re.findall(r"^(\d+):(.*)", truth.read_text("utf-8"), re.MULTILINE):
        if f"test-{number}" not in photos:
            raise StreamfaceError(
                f"{truth} labels test-{number}, which is not in {folder / 'test'}."
            )
        corners = np.array(re.findall(r"-?\d+", places), float).reshape(-1, 2)[:, ::-1]
        labelled.append((photos[f"test-{number}"], corners + np.divide((WIDTH, HEIGHT), 2)))
    return labelled


def judged(found: Sequence[Detections], truths: Sequence[Array]) -> Curve:
    """A detection is right if it lies within an ellipse round a car that no better one took."""
    scores, hits = [], []
    for detections, cars in zip(found, truths, strict=True):
        free = np.ones(len(cars), bool)
        for row in np.argsort(-detections.scores, kind="stable"):
            near = free & ((((cars - detections.centres[row]) / _TOLERANCE) ** 2).sum(axis=1) <= 1)
            free[np.flatnonzero(near)[:1]] = False
            scores.append(detections.scores[row])
            hits.append(near.any())
    return curve(np.array(scores), np.array(hits, bool), sum(map(len, truths)))


def equal_rate(line: Curve) -> float:
    """Recall where it equals precision, or the last recall if precision never falls so far."""
    return float(np.minimum(line.recall, line.precision).max(initial=0))


def _pictures(folder: Path) -> dict[str, Frame]:
    return {Path(each.name).stem: each.frame for each in read_backgrounds(folder)}
