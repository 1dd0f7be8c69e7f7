"""The `colour-balance` stage."""

from dataclasses import replace
from math import exp

import cv2
import numpy as np

from streamface import Array, Frame, Stage, option

_SAMPLE_SIZE = (64, 48)
_MOST_GAIN = 2.5


class ColourBalance(Stage):
    """Takes a colour cast out, so that the scene averages to grey. Later stages get its frames."""

    strength: float = option(1.0, "How much of the cast to remove.", ge=0, le=1)
    settle: float = option(0.5, "Seconds over which it adapts, so video does not flicker.", gt=0)

    def open(self) -> None:
        self._means: Array | None = None
        self._time = 0.0

    def process(self, frame: Frame) -> Frame:
        means = frame.rgb(_SAMPLE_SIZE).mean(axis=(0, 1)) + 1
        elapsed, self._time = float(frame.time) - self._time, float(frame.time)
        if self._means is not None:
            means += (self._means - means) * exp(-elapsed / self.settle)
        self._means = means
        gains = (means.mean() / means).clip(1 / _MOST_GAIN, _MOST_GAIN) ** self.strength
        return replace(frame, planes=(cv2.transform(frame.rgb(), np.diag(gains)),))
