"""What the verifying network learns from: jittered faces, and the scan's false alarms."""

from math import exp
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamface import Array, StreamfaceError
from streamface_nets.geometry import CROP_CONTEXT, CROP_SIDE, face_size, to_offsets
from streamface_nets.scanning import scan
from streamface_nets.sessions import load_network
from streamface_nets.training.augment import filmed, obstruct
from streamface_nets.training.loop import answers
from streamface_nets.training.networks import Verifier
from streamface_nets.training.photos import SMALLEST_FACE, Faces, Photo, sharpness
from streamface_vision.boxes import around, centres
from streamface_vision.datasets import in_grey
from streamface_vision.training import progress

FACES, ALARMS, NEAR_MISSES = 56, 66, 6
"""In each batch."""
_UNIT = CROP_SIDE / CROP_CONTEXT
_LEAST_WEIGHT = 0.01


class VerifyLesson:
    def __init__(self, photos: list[Photo], scan_model: Path) -> None:
        self.network: nn.Module = Verifier()
        self._faces = Faces(photos)
        mined = [
            # Without colour the scan errs elsewhere, so every third photo is mined in grey.
            _false_alarms(photo, scan_model, grey=number % 3 == 0)
            for number, photo in enumerate(progress(photos, "Mining false alarms"))
        ]
        self._photos = [photo for photo, found in zip(photos, mined, strict=True) for _ in found]
        self._alarms = np.concatenate(mined)
        if not len(self._alarms):
            raise StreamfaceError("The scan finds no false alarm to learn from; add --backgrounds.")
        # An alarm is drawn as often as it fooled the network last time; at first, the scan.
        self._weights = self._alarms[:, 4].copy()
        self._queue: list[int] = []

    def loss(self, rng: Random) -> Tensor:
        faces = [self._face(rng) for _ in range(FACES)]
        alarms = self._draw_alarms(rng)
        others = [self._alarm(index, rng) for index in alarms]
        others += [self._near_miss(rng) for _ in range(NEAR_MISSES)]
        pixels = torch.from_numpy(np.stack([crop for crop, _ in faces] + others))
        boxes = np.stack([box for _, box in faces])
        offsets = torch.from_numpy(to_offsets(boxes, np.full(2, CROP_SIDE / 2), _UNIT)).float()
        said = answers(self.network, pixels)
        fooled = said[FACES : FACES + ALARMS, 0].detach().sigmoid().clamp(max=0.6).numpy()
        self._weights[alarms] = 0.3 * self._weights[alarms] + 0.7 * (fooled + _LEAST_WEIGHT)
        truth = (torch.arange(len(pixels)) < FACES).float()
        judging = functional.binary_cross_entropy_with_logits(said[:, 0], truth)
        return judging + 2 * functional.smooth_l1_loss(said[:FACES, 1:], offsets, beta=0.05)

    def sample(self, rng: Random) -> Array:
        return np.stack([self._face(rng)[0] for _ in range(32)])

    def _draw_alarms(self, rng: Random) -> list[int]:
        if not self._queue:
            totals = (self._weights * sharpness(self._alarms)).cumsum()
            draws = np.random.default_rng(rng.getrandbits(32)).random(ALARMS * 50)
            self._queue = np.searchsorted(totals, draws * totals[-1]).tolist()
        return [self._queue.pop() for _ in range(ALARMS)]

    def _face(self, rng: Random) -> tuple[Array, Array]:
        photo, index = self._faces.draw(rng)
        # Wide jitter teaches it to catch up with a face that moved since the last frame.
        spread = 0.15 if rng.random() < 0.3 else 0.07
        crop, box = _jittered(photo, photo.boxes[index], spread, rng)
        obstruct(crop, box, rng)
        return crop, box

    def _alarm(self, index: int, rng: Random) -> Array:
        crop, box = _jittered(self._photos[index], self._alarms[index, :4], 0.05, rng)
        obstruct(crop, box, rng)
        return crop

    def _near_miss(self, rng: Random) -> Array:
        """A box beside a face, or far off its size, which would otherwise report it twice."""
        while True:
            photo, index = self._faces.draw(rng)
            face = photo.boxes[index]
            shift = np.array([rng.gauss(0, 0.45), rng.gauss(0, 0.45)]) * face_size(face)
            box = around(centres(face) + shift, face[2:] * exp(rng.gauss(0, 0.6)))
            if box[3] >= SMALLEST_FACE and _is_wrong(box[None], photo)[0]:
                return _jittered(photo, box, 0, rng)[0]


def _jittered(photo: Photo, box: Array, spread: float, rng: Random) -> tuple[Array, Array]:
    x, y, zoom = (min(2.2, max(-2.2, rng.gauss(0, 1))) * spread for _ in range(3))
    size = float(face_size(box))
    middle, step = centres(box) + (x * size, y * size), size * exp(1.3 * zoom) / _UNIT
    crop, boxes = filmed(photo.frame, box[None], middle, step, CROP_SIDE, rng)
    return crop, boxes[0]


def _false_alarms(photo: Photo, scan_model: Path, grey: bool) -> Array:
    """Rows of a box and its score."""
    network = load_network(scan_model, kind="scan")
    found = scan(
        network, in_grey(photo.frame) if grey else photo.frame, 0.55, 0.12, levels_per_octave=2
    )
    photo.frame.forget_views()
    return np.column_stack([found.boxes, found.scores])[_is_wrong(found.boxes, photo)]


def _is_wrong(boxes: Array, photo: Photo) -> Array:
    """Whether each box is further from every face than the network is taught to correct."""
    sizes = face_size(boxes)[:, None]
    distances = np.abs(centres(boxes)[:, None] - centres(photo.boxes)).max(axis=2) / sizes
    ratios = np.abs(np.log(face_size(photo.boxes).clip(1) / sizes))
    return np.asarray(~((distances < 0.5) & (ratios < 0.7)).any(axis=1))
