"""Which histograms a vector holds, and where."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from streamface import Array

Histogram = Literal["rgb", "cgrads", "ceom180", "ceom90"]
HISTOGRAMS: tuple[Histogram, ...] = get_args(Histogram)
COLOUR_BINS, STRENGTH_BINS = 32, 64
SIDE = 24
"""Each box is resampled to this many pixels a side."""
CONTEXT = 1.2
"""Boxes are grown by this, to take in the object's outline."""


@dataclass(frozen=True)
class Layout:
    histograms: tuple[Histogram, ...]
    cells: int
    directions: int

    @cached_property
    def _lengths(self) -> Array:
        edges = self.cells**2 * self.directions
        chosen = [histogram in self.histograms for histogram in HISTOGRAMS]
        return np.where(chosen, [3 * COLOUR_BINS, STRENGTH_BINS, edges, edges], 0)

    @property
    def length(self) -> int:
        return int(self._lengths.sum())

    @property
    def starts(self) -> Array:
        """Where each of HISTOGRAMS begins; -1 for one that is left out."""
        return np.where(self._lengths, self._lengths.cumsum() - self._lengths, -1)

    def __str__(self) -> str:
        names = ", ".join(histogram for histogram in HISTOGRAMS if histogram in self.histograms)
        return f"histograms: [{names}], cells: {self.cells}, directions: {self.directions}"
