"""Runs one cascade over a picture, at the places and sizes where objects are sought."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamface import Array, Raster, Size
from streamface_cascade import kernels
from streamface_cascade.cascade import Cascade, FeatureTable
from streamface_cascade.planes import EDGES, Kind
from streamface_cascade.sheets import Sheet, lay_out, resample
from streamface_vision.boxes import centres

_OVERHANG = 0.25
"""How much of its width or height an object may have outside the picture."""


def zones_over(regions: Array) -> Array:
    """Zones for objects of any height that are centred in these boxes.

    A zone is the left, top, right and bottom of objects' centres, then their least and greatest
    height.
    """
    heights = np.broadcast_to([0, np.inf], (len(regions), 2))
    return np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:], heights])


def zones_near(boxes: Array, reach: float, factor: float) -> Array:
    """Zones for objects within `reach` heights of these boxes and `factor` of their size."""
    middles, heights = centres(boxes), boxes[:, 3:]
    return np.hstack(
        [middles - reach * heights, middles + reach * heights, heights / factor, heights * factor]
    )


def everywhere(picture: Raster) -> Array:
    return zones_over(np.array([[0.0, 0, *picture.size]]))


def corners(plane: int, x: int, y: int, width: int, height: int) -> list[tuple[int, int, int]]:
    """The taps of an upright rectangle."""
    return [(plane, row, column) for row in (y, y + height) for column in (x, x + width)]


class Hits(NamedTuple):
    """Windows that a cascade let through."""

    corners: Array
    """N x 2, in pixels of the picture."""
    steps: Array
    """Pixels of the picture to one of the window."""
    scores: Array
    depths: Array
    """How many stages each passed before the first that it failed."""


@dataclass(frozen=True, eq=False)
class Scanner:
    """A cascade, and how its window lies on an object. Lengths are in the window's pixels."""

    kind: Kind
    cascade: Cascade
    window: Size
    """Its border included."""
    object_size: tuple[float, float]
    parts: Array
    """K x 2: each place where the window's corner may lie, from the corner of the object's box."""
    scale_step: float

    @property
    def cells(self) -> Size:
        return self.window[0] // self.kind.cell, self.window[1] // self.kind.cell

    @property
    def _is_opencv(self) -> bool:
        return self.kind.name == "opencv"

    @cached_property
    def inner(self) -> tuple[int, int, int, int]:
        """The cells over which contrast is measured. Ours leave out the background."""
        width, height = self.cells
        x, y = (1, 1) if self._is_opencv else (max(1, width // 4), max(1, height // 4))
        return x, y, width - 2 * x, height - 2 * y

    def reads_within_its_window(self) -> bool:
        taps, weights = self.cascade.taps, self.cascade.weights
        last = np.array([self.kind.plane_count - 1, *self.cells[::-1]])
        if self.kind is not EDGES:
            return bool(
                ((taps >= 0) & (taps <= last)).all() and np.isin(weights[:, 3], (0, 1, 2)).all()
            )
        points, slack = taps[:, : kernels.FRAGMENT_POINTS], weights[:, 1, None, None] * (0, 1, 1)
        return bool(
            (slack >= 0).all()
            and ((points >= slack) & (points + slack <= last - (0, 1, 1))).all()
            and (taps[:, kernels.FRAGMENT_POINTS] == (0, 1, 0)).all()
        )

    def boxes(self, hits: Hits) -> Array:
        """N x K x 4: the object that each hit stands for, if it is each of the parts."""
        steps = hits.steps[:, None, None]
        places = hits.corners[:, None] - self.parts * steps
        return np.concatenate([places, np.broadcast_to(steps * self.object_size, places.shape)], 2)

    def find(
        self, picture: Raster, zones: Array, smallest: float, needed: int | None = None
    ) -> Hits:
        """The windows that pass `needed` stages, or all, for objects from `smallest` high."""
        tallest = min(np.divide(picture.size, self.object_size)) / (1 - 2 * self._overhang)
        first = smallest / self.object_size[1]
        levels = math.floor(math.log(tallest / first, self.scale_step) + 1e-9) + 1
        steps = first * self.scale_step ** np.arange(max(levels, 0))
        spans = self._spans(picture.size, zones, steps)
        found = [np.empty((0, 5))]
        if len(spans):
            sheets = lay_out(spans, *self.cells)
            found += [self._scan_sheet(picture, sheet, steps, needed) for sheet in sheets]
        rows = np.concatenate(found)
        # Tiles may overlap, and a window must not vote twice.
        rows = rows[np.unique(rows[:, :3] @ (2.0**40, 1, 2.0**20), return_index=True)[1]]
        steps = steps[rows[:, 0].astype(int)]
        return Hits(rows[:, 1:3] * self.kind.cell * steps[:, None], steps, rows[:, 3], rows[:, 4])

    def run(self, planes: Array, allowed: Array, needed: int | None) -> tuple[Array, Array, Array]:
        """The flat indices, scores and depths of the allowed windows that pass."""
        cascade = self.cascade
        windows, scores, depths = kernels.scan(
            self._reader(planes, FeatureTable(cascade.taps, cascade.weights)),
            kernels.Trees(*(getattr(cascade, name) for name in kernels.Trees._fields)),
            allowed.ravel(),
            float(self.kind.least_contrast),
            # OpenCV starts each stage from zero; our stages build on the score so far.
            not self._is_opencv,
            len(cascade) if needed is None else needed,
        ).T
        return windows.astype(int), scores, depths

    def respond(self, planes: Array, windows: Array, features: FeatureTable) -> Array:
        return kernels.respond(self._reader(planes, features), windows)

    @property
    def _overhang(self) -> float:
        return 0 if self._is_opencv else _OVERHANG

    @cached_property
    def _inner_taps(self) -> Array:
        return np.array([[tap for n in range(3) for tap in corners(n, *self.inner)]], np.int16)

    def _reader(self, planes: Array, features: FeatureTable) -> kernels.Reader:
        offsets, inner = (
            kernels.flat_offsets(taps, *planes.shape[1:])
            for taps in (features.taps, self._inner_taps)
        )
        area = self.inner[2] * self.inner[3]
        return kernels.Reader(planes.ravel(), offsets, features.weights, inner, area)

    def _spans(self, size: Size, zones: Array, steps: Array) -> Array:
        """For each zone, level and part, the cells where the window's corner may lie."""
        heights = steps * self.object_size[1]
        level, zone = np.nonzero(
            (heights[:, None] >= zones[:, 4]) & (heights[:, None] < zones[:, 5])
        )
        step, half = steps[level, None], np.divide(self.object_size, 2)
        margin = half * (1 - 2 * self._overhang)
        low = np.maximum(zones[zone, :2] / step, margin) - half + self.parts[:, None]
        high = (
            np.minimum(zones[zone, 2:4] / step, size / step - margin) - half + self.parts[:, None]
        )
        spans = np.empty((*low.shape[:2], 6), np.int64)
        spans[..., 0] = level
        # As in OpenCV, windows lie two pixels apart until those are four in the picture.
        spans[..., 1] = np.where(step[:, 0] < 2, 2, 1) if self._is_opencv else self.kind.stride
        spans[..., 2:4] = np.ceil(low / self.kind.cell - 1e-6)
        spans[..., 4:] = np.floor(high / self.kind.cell + 1e-6) + 1
        return spans[(spans[..., 4:] > spans[..., 2:4]).all(axis=-1)]

    def _scan_sheet(self, picture: Raster, sheet: Sheet, steps: Array, needed: int | None) -> Array:
        """Rows of level, x, y, score and depth."""
        cell = self.kind.cell
        height, width = sheet.owners.shape
        grey, colour = self.kind.blank(1, (width - 1, height - 1))[0]
        for level, x, y, width, height, left, top in sheet.tiles.tolist():
            step, right, bottom = float(steps[level]), left + width, top + height
            resample(
                picture,
                (step, 0, x * cell * step, 0, step, y * cell * step),
                grey[top * cell : bottom * cell, left * cell : right * cell],
                colour[top:bottom, left:right],
                smooth=not self._is_opencv,
            )
        planes = self.kind.planes(grey, colour)
        owners = sheet.owners[: planes.shape[1], : planes.shape[2]]
        windows, scores, depths = self.run(planes, owners > 0, needed)
        rows, columns = np.divmod(windows, planes.shape[2])
        level, x, y, _, _, left, top = sheet.tiles[owners[rows, columns] - 1].T
        return np.column_stack([level, columns - left + x, rows - top + y, scores, depths])
