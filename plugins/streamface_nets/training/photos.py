"""The training photos, decoded and held in memory."""

from dataclasses import dataclass
from itertools import accumulate
from random import Random

import numpy as np

from streamface import Array, Frame, UsageError
from streamface_vision.datasets import Dataset
from streamface_vision.scoring import TONE_GROUPS
from streamface_vision.training import progress

SMALLEST_FACE = 16


@dataclass(frozen=True)
class Photo:
    frame: Frame
    boxes: Array
    ignored: Array
    tones: tuple[str | None, ...]

    @property
    def usable(self) -> Array:
        return np.asarray(~self.ignored & (self.boxes[:, 3] >= SMALLEST_FACE))


def load_photos(dataset: Dataset) -> list[Photo]:
    photos = [
        Photo(Frame((each.frame.rgb(),)), each.boxes, each.ignored, each.tones)
        for each in progress(dataset, "Reading the pictures")
    ]
    if not any(photo.usable.any() for photo in photos):
        raise UsageError(f"There is no box of {SMALLEST_FACE} pixels or more to learn from.")
    return photos


def sharpness(boxes: Array) -> Array:
    """How often to draw each box. Faces and others must share it, or sharp would mean face."""
    return np.asarray(np.minimum(1.5, boxes[..., 3] / 40) ** 1.5)


class Faces:
    """Draws faces so that crowds, blurred specks and light skin do not swamp the rest."""

    def __init__(self, photos: list[Photo]) -> None:
        self._faces = [(photo, int(i)) for photo in photos for i in np.flatnonzero(photo.usable)]
        self._totals = list(accumulate(self._weight(*face) for face in self._faces))

    def draw(self, rng: Random) -> tuple[Photo, int]:
        return rng.choices(self._faces, cum_weights=self._totals)[0]

    @staticmethod
    def _weight(photo: Photo, face: int) -> float:
        rarity = 2 if photo.tones[face] in TONE_GROUPS["V-VI"] else 1
        return float(sharpness(photo.boxes[face]) * rarity * len(photo.boxes) ** -0.25)
