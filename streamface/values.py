"""The values that stages exchange, besides pixels. None is changed once it is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streamface.raster import Array, Size, read_only

NO_TRACK = -1


class Detections:
    """Boxes and what is known of them, as arrays with one row for each box.

    A single score, label or track stands for all the boxes. Boxes may reach past the frame while
    stages work on them; whatever shows or saves them calls `clipped` first.
    """

    __slots__ = ("boxes", "exact", "labels", "landmarks", "scores", "tracks")

    def __init__(
        self,
        boxes: ArrayLike = (),
        scores: ArrayLike = 1.0,
        labels: ArrayLike = "face",
        tracks: ArrayLike = NO_TRACK,
        landmarks: ArrayLike | None = None,
        exact: bool = False,
    ) -> None:
        self.exact = exact
        """True for boxes that a person may have fixed: tracking neither moves nor drops them."""
        self.boxes = read_only(np.asarray(boxes, np.float64).reshape(-1, 4))
        """N x 4: x, y, width and height, in pixels of the upright frame."""
        self.scores = self._column("scores", scores, np.float64)
        """From 0 to 1."""
        self.labels = self._column("labels", labels, object)
        self.tracks = self._column("tracks", tracks, np.int64)
        """Ids, or NO_TRACK."""
        self.landmarks = None if landmarks is None else read_only(np.asarray(landmarks, np.float64))
        """N x K x 2 points, NaN where a box has none; or None."""

    def _column(self, name: str, values: ArrayLike, dtype: type) -> Array:
        column: Array = np.asarray(values, dtype)
        count = len(self.boxes)
        if column.ndim == 0:
            column = column.repeat(count)
        elif column.shape != (count,):
            raise ValueError(f"{count} boxes, but {name} has the shape {column.shape}")
        return read_only(column)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Array | slice | list[int]) -> "Detections":
        """The rows that a boolean mask, indices or a slice select."""
        landmarks = None if self.landmarks is None else self.landmarks[rows]
        columns = self.boxes[rows], self.scores[rows], self.labels[rows], self.tracks[rows]
        return Detections(*columns, landmarks, self.exact)

    def __repr__(self) -> str:
        return f"Detections({self.boxes.round(1).tolist()}, {self.scores.round(3).tolist()})"

    @property
    def xyxy(self) -> Array:
        """N x 4: left, top, right and bottom."""
        return np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]])

    @property
    def centres(self) -> Array:
        return self.boxes[:, :2] + self.boxes[:, 2:] / 2

    def replace(self, **columns: Any) -> "Detections":
        """A copy with some columns replaced: `found.replace(scores=better)`."""
        return Detections(**{name: getattr(self, name) for name in Detections.__slots__} | columns)

    def clipped(self, size: Size) -> "Detections":
        """Cut to a frame of this size; boxes with no area left are dropped."""
        corners = self.xyxy.clip(0, size * 2)
        corners[:, 2:] -= corners[:, :2]
        inside = corners[:, 2:].min(axis=1) > 0
        cut = self.replace(boxes=corners)
        return cut if inside.all() else cut[inside]

    @staticmethod
    def concatenate(parts: Sequence["Detections"]) -> "Detections":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) < 2:
            return parts[0] if parts else Detections()
        landmarks = None
        if counts := [part.landmarks.shape[1] for part in parts if part.landmarks is not None]:
            landmarks = np.concatenate([part._padded_landmarks(max(counts)) for part in parts])
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.tracks for part in parts]),
            landmarks,
            all(part.exact for part in parts),
        )

    def _padded_landmarks(self, count: int) -> Array:
        padded = np.full((len(self), count, 2), np.nan)
        if self.landmarks is not None:
            padded[:, : self.landmarks.shape[1]] = self.landmarks
        return padded


@dataclass(frozen=True, eq=False)
class Mask:
    """How sure a stage is of each pixel: uint8, where 128 and more means yes; or booleans.

    It covers the whole frame, at any resolution.
    """

    pixels: Array

    def __post_init__(self) -> None:
        pixels = self.pixels * np.uint8(255) if self.pixels.dtype == bool else self.pixels
        if pixels.ndim != 2 or pixels.dtype != np.uint8:
            raise ValueError(
                f"a mask is height x width, uint8 or bool; got {pixels.shape} of {pixels.dtype}"
            )
        object.__setattr__(self, "pixels", read_only(pixels))

    def resized(self, size: Size) -> Array:
        return self.pixels if self.pixels.shape[::-1] == size else cv2.resize(self.pixels, size)

    def binary(self, size: Size) -> Array:
        return self.resized(size) >= 128


@dataclass(frozen=True, eq=False)
class Features:
    """One vector for each of some boxes."""

    detections: Detections
    vectors: Array
    kind: str = ""
    """Names the layout, so that a classifier can refuse vectors it was not trained on."""

    def __len__(self) -> int:
        return len(self.detections)


@dataclass(frozen=True, eq=False)
class Search:
    """Where a detector should look in this frame."""

    regions: Array
    """N x 4 boxes to search for new objects: the whole frame, some parts of it, or none."""
    expected: Detections
    """Where the objects that are already known should be by now, to be confirmed."""
    settled: Detections = field(default_factory=Detections)
    """Known objects that move so predictably that they need no confirming in this frame."""


@dataclass(frozen=True)
class Event:
    """Something that happened, such as a track entering a zone."""

    event: str
    zone: str | None = None
    track: int | None = None
    details: Mapping[str, float] = field(default_factory=dict)


class Events(tuple[Event, ...]):
    """What happened at one frame."""
