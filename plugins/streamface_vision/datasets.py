"""Labelled pictures, for training and evaluation. Pixels are decoded only as they are needed."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import streamface
from streamface import Array, Frame, Size, StreamfaceError, intersection
from streamface_vision.label_files import LabelledBox
from streamface_vision.scoring import TONE_GROUPS

_PHOTO_ENDINGS = {
    ".avif",
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
_DARK_COPIES = 4


@dataclass(frozen=True)
class Example:
    """One picture and its labels. An ignored box is neither an object nor background."""

    name: str
    frame: Frame
    boxes: Array
    ignored: Array
    tones: tuple[str | None, ...]
    mask: Array | None = None

    def balanced_boxes(self) -> Array:
        """The boxes to learn from. Those of dark skin, rare in public sets, come repeated."""
        copies = [_DARK_COPIES if tone in TONE_GROUPS["V-VI"] else 1 for tone in self.tones]
        return self.boxes.repeat(np.array(copies, int) * ~self.ignored, axis=0)


@dataclass(frozen=True)
class Truth:
    """What is said of one picture, and in which file."""

    origin: Path
    boxes: Sequence[LabelledBox] = ()
    size: Size | None = None
    is_mask: bool = False

    def applied_to(self, frame: Frame, name: str) -> Example:
        mask = _read_mask(self.origin) if self.is_mask else None
        size = self.size if mask is None else mask.shape[::-1]
        if size and tuple(size) != frame.size:
            raise StreamfaceError(
                f"{self.origin} is for a picture of {size[0]} x {size[1]}, but {name} is "
                f"{frame.width} x {frame.height} when upright."
            )
        if mask is not None:
            boxes = np.array([cv2.boundingRect(mask.view(np.uint8))], float)[: int(mask.any())]
            return Example(
                name, frame, boxes, np.zeros(len(boxes), bool), (None,) * len(boxes), mask
            )
        boxes = np.array([each.box for each in self.boxes], float).reshape(-1, 4)
        ignored = np.array([each.ignore for each in self.boxes], bool)
        ignored |= (boxes[:, 2:] <= 0).any(axis=1)
        outside = ~ignored & (intersection(boxes, np.array([[0, 0, *frame.size]]))[:, 0] == 0)
        if outside.any():
            raise StreamfaceError(
                f"{self.origin}: the box {boxes[outside][0].tolist()} lies outside {name}, "
                f"which is {frame.width} x {frame.height}. A box is x, y, width and height."
            )
        return Example(name, frame, boxes, ignored, tuple(each.tone for each in self.boxes))


@dataclass(frozen=True)
class Labelled:
    """A photo or a video, and the truth of each frame that has any, by its index."""

    path: Path
    truths: Mapping[int, Truth]

    @property
    def is_photo(self) -> bool:
        return is_photo(self.path)

    def frames(self) -> Iterator[Frame]:
        """Every frame up to the last labelled one."""
        last, index = max(self.truths), -1
        for result in _decoder().results(self.path):
            index = result.frame.index
            yield result.frame
            if index >= last:
                return
        raise StreamfaceError(
            f"{self.truths[last].origin} labels frame {last} of {self.path}, which ends at frame "
            f"{index}. Frames count from 0."
        )

    def example(self, frame: Frame) -> Example | None:
        truth = self.truths.get(frame.index)
        name = str(self.path) if frame.still else f"frame {frame.index} of {self.path}"
        return truth.applied_to(frame, name) if truth else None


@dataclass(frozen=True)
class Dataset:
    files: Sequence[Labelled] = ()
    label: str = "object"

    def __len__(self) -> int:
        return sum(len(file.truths) for file in self.files)

    def __iter__(self) -> Iterator[Example]:
        for file in self.files:
            yield from filter(None, map(file.example, file.frames()))

    def __add__(self, other: "Dataset") -> "Dataset":
        return replace(self, files=[*self.files, *other.files])

    def __getitem__(self, rows: slice | Array) -> "Dataset":
        """The pictures that a slice, a boolean mask or indices select, in their first order."""
        pictures = [
            (place, index) for place, file in enumerate(self.files) for index in file.truths
        ]
        kept: dict[int, dict[int, Truth]] = defaultdict(dict)
        for row in np.sort(np.arange(len(pictures))[rows]):
            place, index = pictures[row]
            kept[place][index] = self.files[place].truths[index]
        return replace(self, files=[Labelled(self.files[p].path, t) for p, t in kept.items()])

    def sample(self, count: int | None, seed: int = 0) -> "Dataset":
        """At most `count` of the pictures; None for all."""
        return self[np.random.default_rng(seed).permutation(len(self))[:count]]

    def turn(self, number: int, count: int, seed: int = 0) -> "Dataset":
        """At most `count` pictures; none comes again in a later turn until all have come."""
        order = np.random.default_rng(seed).permutation(len(self))
        return self[np.roll(order, -number * count)[:count]]

    @property
    def truths(self) -> list[Truth]:
        return [truth for file in self.files for truth in file.truths.values()]

    @property
    def has_masks(self) -> bool:
        return any(truth.is_mask for truth in self.truths)

    @property
    def has_video(self) -> bool:
        return not all(file.is_photo for file in self.files)

    @property
    def fingerprint(self) -> str:
        """Changes when a picture or a label does."""
        digest = hashlib.sha256()
        for file in self.files:
            masks = [truth.origin for truth in file.truths.values() if truth.is_mask]
            stamps = [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in (file.path, *masks)]
            digest.update(repr((stamps, [(i, t.boxes) for i, t in file.truths.items()])).encode())
        return digest.hexdigest()


def in_grey(frame: Frame) -> Frame:
    return replace(frame, planes=(cv2.cvtColor(frame.grey(), cv2.COLOR_GRAY2RGB),))


def varied(example: Example, rng: np.random.Generator) -> Example:
    """For training on boxes: mirrored, grey or under a coloured, dim light, each by chance."""
    frame, boxes, chance = example.frame, example.boxes, rng.random()
    rgb = (in_grey(frame) if chance < 0.25 else frame).rgb()
    if chance > 0.75:
        rgb = cv2.transform(rgb, np.diag(np.exp(rng.normal(0, 0.15, 3)) * rng.uniform(0.55, 1.1)))
    if rng.random() < 0.5:
        rgb, boxes = cv2.flip(rgb, 1), boxes.copy()
        boxes[:, 0] = frame.width - boxes[:, 0] - boxes[:, 2]
    return replace(example, frame=Frame((rgb,), still=True), boxes=boxes, mask=None)


@cache
def _decoder() -> streamface.Pipeline:
    return streamface.build({"pictures": {"use": "decode"}}, threads=1)


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in _PHOTO_ENDINGS


def _read_mask(path: Path) -> Array:
    """Tools save masks as 0 and 255, as 0 and 1, or in a palette's colour."""
    (result,) = _decoder().results(path)
    levels = np.maximum.reduce(cv2.split(result.frame.rgb()))
    return np.asarray(levels > levels.max() // 2)
