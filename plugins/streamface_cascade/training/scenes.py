"""Training pictures, and the patches cut from them: objects, and the cascade's false alarms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamface import Array, Colour, Raster
from streamface_cascade.scanner import Hits, Scanner, everywhere, zones_near, zones_over
from streamface_cascade.sheets import resample
from streamface_vision.boxes import around, centres, iou
from streamface_vision.datasets import Example

_LONG_ENOUGH = 800
_BACKGROUND_IOU = 0.25
_LEAST_SCENES = 300
"""False alarms are gathered from this many pictures or more, so that they are varied."""
_MINING_STEP = 1.2
_TILT = 0.07
_GREY_SHARE, _TINTED_SHARE = 0.4, 0.25
_FULL_RANGE = Colour(full_range=True)


@dataclass(frozen=True)
class Scene:
    planes: tuple[Array, ...]
    """Full-range Y, then Cb and Cr at half the resolution."""
    boxes: Array
    ignored: Array

    @staticmethod
    def of(example: Example, height: float) -> "Scene":
        """Large pictures shrink, as long as their objects stay well above this height."""
        frame, wanted = example.frame, example.boxes[~example.ignored, 3]
        least = wanted.min(initial=np.inf)
        scale = min(1, max(_LONG_ENOUGH / max(frame.size), 1.5 * height / least))
        width, height = frame.scaled_size(scale)
        small = frame.rgb((max(1, width // 2), max(1, height // 2)))
        _, *chroma = cv2.split(cv2.transform(small, _FULL_RANGE.from_rgb()))
        return Scene((frame.grey((width, height)), *chroma), example.boxes * scale, example.ignored)

    @property
    def is_coloured(self) -> bool:
        return any(np.ptp(plane) > 4 for plane in self.planes[1:])

    def picture(self) -> Raster:
        """Made anew each time, so that its scaled views do not pile up."""
        return Raster(self.planes, _FULL_RANGE)

    def mirrored(self) -> "Scene":
        boxes = self.boxes.copy()
        boxes[:, 0] = self.planes[0].shape[1] - boxes[:, 0] - boxes[:, 2]
        return Scene(tuple(cv2.flip(plane, 1) for plane in self.planes), boxes, self.ignored)

    def relit(self, rng: np.random.Generator) -> "Scene":
        """Sometimes grey, and sometimes under a coloured light, as videos are."""
        chance, (grey, *chroma) = rng.random(), self.planes
        if chance < _GREY_SHARE:
            return replace(self, planes=(grey, *(np.full_like(each, 128) for each in chroma)))
        if chance < _GREY_SHARE + _TINTED_SHARE:
            tinted = (cv2.addWeighted(each, 1, each, 0, rng.normal(0, 11)) for each in chroma)
            return replace(self, planes=(grey, *tinted))
        return self

    def objects(self, height: float) -> Array:
        """The boxes that can be learnt from at this height, without being blown up."""
        return self.boxes[~self.ignored & (self.boxes[:, 3] >= 0.95 * height)]


def object_patches(
    scanner: Scanner, scenes: Sequence[Scene], count: int, mirror: bool, rng: np.random.Generator
) -> Array:
    """About `count` windows on objects, each as far off as the scanner's nearest may be."""
    boxes = [scene.objects(scanner.object_size[1]) for scene in scenes]
    each = count / max(1, sum(map(len, boxes)))
    patches = []
    for scene, found in zip(scenes, boxes, strict=True):
        found = found.repeat((each + rng.random(len(found))).astype(int), axis=0)
        if len(found):
            maps = _jittered(scanner, found, mirror, rng)
            patches.append(_cut(scanner, scene.relit(rng).picture(), maps))
    return _joined(scanner, patches)


def _jittered(scanner: Scanner, boxes: Array, mirror: bool, rng: np.random.Generator) -> Array:
    """N x 2 x 3: maps from a window to the picture."""
    count, slack = len(boxes), scanner.kind.cell * scanner.kind.stride / 2
    steps = (
        boxes[:, 3] / scanner.object_size[1] * scanner.scale_step ** rng.uniform(-0.5, 0.5, count)
    )
    # A long object's ends would swing too far at the tilt that suits a face.
    tilts = rng.normal(0, _TILT * min(1, scanner.object_size[1] / scanner.object_size[0]), count)
    cos, sin = steps * np.cos(tilts), steps * np.sin(tilts)
    flips = rng.choice((1, -1), count) if mirror else 1
    linear = np.stack([cos * flips, -sin, sin * flips, cos], axis=1).reshape(-1, 2, 2)
    parts = rng.choice(scanner.parts, count) + rng.uniform(-slack, slack, (count, 2))
    corner = linear @ (parts - np.divide(scanner.object_size, 2))[..., None]
    return np.concatenate([linear, corner + centres(boxes)[..., None]], axis=2)


def false_alarms(
    scanner: Scanner, scenes: Sequence[Scene], count: int, rng: np.random.Generator
) -> Array:
    """Up to `count` windows of background that pass the cascade, from one pass over the scenes."""
    scanner = replace(scanner, scale_step=max(scanner.scale_step, _MINING_STEP))
    most = -(-2 * count // min(len(scenes), 2 * _LEAST_SCENES))
    # While most windows still pass, a small part of each scene holds enough of them.
    share = scanner.cascade.pass_rates[:, 1].prod(dtype=float) + 1e-12
    side = scanner.kind.cell * scanner.kind.stride * np.sqrt(most / share)
    patches, total = [], 0
    for index in rng.permutation(len(scenes)):
        scene = scenes[index].mirrored() if rng.random() < 0.5 else scenes[index]
        picture = scene.relit(rng).picture()
        zones = everywhere(picture)
        if side < max(picture.size):
            zones = zones_over(around(rng.random((1, 2)) * picture.size, np.full((1, 2), side)))
        smallest = scanner.object_size[1] * scanner.scale_step ** rng.random()
        hits = scanner.find(picture, zones, smallest)
        overlaps = iou(scanner.boxes(hits).reshape(-1, 4), scene.boxes).max(axis=1, initial=0)
        is_false = (overlaps.reshape(-1, len(scanner.parts)) < _BACKGROUND_IOU).all(axis=1)
        chosen = rng.permutation(np.flatnonzero(is_false))[: min(most, count - total)]
        patches.append(_cut(scanner, picture, _maps(hits, chosen)))
        if (total := total + len(chosen)) >= count:
            break
    return _joined(scanner, patches)


def best_windows(scanner: Scanner, scenes: Sequence[Scene], rng: np.random.Generator) -> Array:
    """For each object that the cascade finds, the window that scores highest."""
    patches, height = [], scanner.object_size[1]
    for scene in scenes:
        picture = scene.relit(rng).picture()
        for zone in zones_near(scene.objects(height), 0.25, 1.3):
            hits = scanner.find(picture, zone[None], height)
            patches.append(_cut(scanner, picture, _maps(hits, np.argsort(hits.scores)[-1:])))
    return _joined(scanner, patches)


def _maps(hits: Hits, rows: Array) -> Array:
    maps = np.zeros((len(rows), 2, 3))
    maps[:, 0, 0] = maps[:, 1, 1] = hits.steps[rows]
    maps[:, :, 2] = hits.corners[rows]
    return maps


def _cut(scanner: Scanner, picture: Raster, maps: Array) -> Array:
    patches = scanner.kind.blank(len(maps), scanner.cells)
    rows = zip(maps.reshape(-1, 6).tolist(), patches["grey"], patches["colour"], strict=True)
    for to_picture, grey, colour in rows:
        resample(picture, to_picture, grey, colour)
    return patches


def _joined(scanner: Scanner, patches: Iterable[Array]) -> Array:
    return np.concatenate([scanner.kind.blank(0, scanner.cells), *patches])
