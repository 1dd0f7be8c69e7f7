"""The training photos, decoded and held in memory."""

from dataclasses import dataclass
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


class Urn:
    """Draws indices in proportion to `weights`, which may be changed meanwhile."""

    def __init__(self, weights: Array) -> None:
        self.weights = weights
        self._drawn: list[int] = []

    def draw(self, rng: Random) -> int:
        if not self._drawn:
            totals = self.weights.cumsum()
            draws = np.random.default_rng(rng.getrandbits(32)).random(3000)
            self._drawn = np.searchsorted(totals, draws * totals[-1]).tolist()
        return self._drawn.pop()


class Faces:
    """Draws faces so that crowds, blurred specks and light skin do not swamp the rest."""

    def __init__(self, photos: list[Photo]) -> None:
        self.all = [(photo, int(i)) for photo in photos for i in np.flatnonzero(photo.usable)]
        self.urn = Urn(np.array([self._weight(*face) for face in self.all]))

    def draw(self, rng: Random) -> tuple[Photo, int]:
        return self.all[self.urn.draw(rng)]

    @staticmethod
    def _weight(photo: Photo, face: int) -> float:
        rarity = 2 if photo.tones[face] in TONE_GROUPS["V-VI"] else 1
        return float(sharpness(photo.boxes[face]) * rarity * len(photo.boxes) ** -0.25)
