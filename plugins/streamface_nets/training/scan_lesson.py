"""What the scanning network learns from: mosaics of faces, scenery and its own false alarms."""

from collections import deque
from math import exp, log
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamface import Array
from streamface_nets.geometry import SCAN_FACES, SCAN_STRIDE, SCAN_UNIT, face_size, to_offsets
from streamface_nets.training.augment import filmed, obstruct
from streamface_nets.training.loop import answers
from streamface_nets.training.networks import Scanner
from streamface_nets.training.photos import Faces, Photo
from streamface_vision.boxes import centres

TILE = 56
GRID = 4
MOSAICS = 4
CELLS = TILE // SCAN_STRIDE
_ANCHORS = (np.indices((CELLS, CELLS))[::-1].reshape(2, -1).T + 0.5) * SCAN_STRIDE
FACE, NOT_FACE, UNDECIDED = 1, 0, -1


class Spot(NamedTuple):
    photo: Photo
    middle: Array
    step: float
    face: int | None = None


class ScanLesson:
    def __init__(self, photos: list[Photo]) -> None:
        self.network: nn.Module = Scanner()
        self._photos, self._faces = photos, Faces(photos)
        self._false_alarms: deque[Spot] = deque(maxlen=20_000)

    def loss(self, rng: Random) -> Tensor:
        spots = [self._spot(rng) for _ in range(MOSAICS * GRID**2)]
        tiles, labels, offsets = (
            torch.from_numpy(np.stack(column))
            for column in zip(*(_tile(spot, rng) for spot in spots), strict=True)
        )
        # In a mosaic, few cells see the zero padding that they would not see in a real frame.
        mosaics = tiles.view(MOSAICS, GRID, GRID, TILE, TILE, 3).transpose(2, 3)
        cells = answers(self.network, mosaics.reshape(MOSAICS, GRID * TILE, GRID * TILE, 3))
        cells = cells.reshape(MOSAICS, GRID, CELLS, GRID, CELLS, 5).transpose(2, 3)
        cells = cells.reshape(len(spots), -1, 5)
        logits, faces = cells[..., 0], labels == FACE

        alarms = logits.detach().masked_fill(labels != NOT_FACE, -9).amax(dim=1)
        self._false_alarms.extend(spots[i] for i in alarms.topk(6).indices.tolist())

        errors = functional.binary_cross_entropy_with_logits(
            logits, faces.float(), reduction="none"
        )
        focal = errors * (logits.sigmoid() - faces.float()).abs() * (labels != UNDECIDED)
        placing = functional.smooth_l1_loss(
            cells[..., 1:][faces], offsets[faces], reduction="sum", beta=0.1
        )
        return (focal.sum() + 0.7 * placing) / faces.sum().clamp(min=1)

    def sample(self, rng: Random) -> Array:
        return np.stack([_tile(self._spot(rng), rng)[0] for _ in range(GRID**2)])

    def _spot(self, rng: Random) -> Spot:
        shift = np.array([rng.uniform(-1, 1), rng.uniform(-1, 1)])
        if (kind := rng.random()) < 0.58:
            photo, face = self._faces.draw(rng)
            box = photo.boxes[face]
            step = max(0.9, float(face_size(box)) / exp(rng.uniform(*map(log, SCAN_FACES))))
            return Spot(photo, centres(box) + shift * step * TILE * 0.3, step, face)
        if kind < 0.76 and self._false_alarms:
            photo, middle, step, _ = rng.choice(self._false_alarms)
            return Spot(photo, middle + shift * step * 4, step)
        photo = rng.choice(self._photos)
        step = 0.9 * max(1, min(photo.frame.size) / TILE) ** rng.random()
        return Spot(photo, (0.5 + 0.45 * shift) * photo.frame.size, step)


def _tile(spot: Spot, rng: Random) -> tuple[Array, Array, Array]:
    """The pixels, and each cell's label and box offsets."""
    pixels, boxes = filmed(spot.photo.frame, spot.photo.boxes, spot.middle, spot.step, TILE, rng)
    if spot.face is not None and rng.random() < 0.5:
        obstruct(pixels, boxes[spot.face], rng)
    labels = np.full(len(_ANCHORS), NOT_FACE, np.int8)
    offsets = np.zeros((len(_ANCHORS), 4), np.float32)
    sizes, middles = face_size(boxes), centres(boxes)
    smallest, largest = SCAN_FACES
    near = (np.abs(middles - TILE / 2).max(axis=1) < TILE / 2 + sizes / 2) & (sizes < 1.5 * largest)
    near &= sizes > smallest / 2
    if near.any():
        boxes, sizes, middles = boxes[near], sizes[near], middles[near]
        wanted = spot.photo.usable[near] & (sizes > 0.9 * smallest) & (sizes < 1.07 * largest)
        wanted &= np.abs(middles - TILE / 2).max(axis=1) < TILE / 2 - 2
        distances = np.abs(_ANCHORS[:, None] - middles).max(axis=2)
        labels[(distances < np.maximum(SCAN_STRIDE, 0.5 * sizes)).any(axis=1)] = UNDECIDED
        distances[:, ~wanted] = np.inf
        cells = distances.min(axis=1) <= 0.65 * SCAN_STRIDE
        labels[cells] = FACE
        nearest = boxes[distances[cells].argmin(axis=1)]
        offsets[cells] = to_offsets(nearest, _ANCHORS[cells], SCAN_UNIT)
    return pixels, labels, offsets
