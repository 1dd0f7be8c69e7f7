"""A constant-velocity Kalman filter for one box."""

from math import hypot
from typing import NamedTuple

Box = tuple[float, float, float, float]

# In box heights and seconds, so that one filter suits any size and any frame rate.
_MEASUREMENT_VARIANCE = 0.05**2
_FIRST_SPEED_VARIANCE = 2.0**2
_SPEED_DRIFT = 0.05
_POSITION_DRIFT = 0.025
_DOUBT = 10
_SIZE_GAIN = 0.6
_COASTING_SECONDS = 0.7
"""How long an unseen box is carried on at its last speed."""


class Motion(NamedTuple):
    """Plain floats: for a handful of boxes, they are several times as quick as arrays."""

    x: float
    y: float
    width: float
    height: float
    speed_x: float = 0
    speed_y: float = 0
    variance: float = _MEASUREMENT_VARIANCE
    covariance: float = 0
    speed_variance: float = _FIRST_SPEED_VARIANCE

    @staticmethod
    def at(box: Box) -> "Motion":
        left, top, width, height = box
        return Motion(left + width / 2, top + height / 2, width, height)

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.width, self.height

    def distance_to(self, box: Box) -> float:
        """Between the centres, in box heights."""
        left, top, width, height = box
        return hypot(left + width / 2 - self.x, top + height / 2 - self.y) / max(height, 1)

    def predicted(self, seconds: float, shift: tuple[float, float]) -> "Motion":
        dt = min(seconds, _COASTING_SECONDS)
        x, y, width, height, speed_x, speed_y, variance, covariance, speed_variance = self
        return Motion(
            x + speed_x * dt + shift[0],
            y + speed_y * dt + shift[1],
            width,
            height,
            speed_x,
            speed_y,
            variance + dt * (2 * covariance + dt * speed_variance + _POSITION_DRIFT),
            covariance + dt * speed_variance,
            speed_variance + dt * _SPEED_DRIFT,
        )

    def corrected(self, box: Box, score: float) -> "Motion":
        """An unsure detection is often only a part of its object, so it counts for less."""
        seen = Motion.at(box)
        total = self.variance + _MEASUREMENT_VARIANCE * (1 + _DOUBT * (1 - score))
        gain, speed_gain = self.variance / total, self.covariance / total
        error_x, error_y = seen.x - self.x, seen.y - self.y
        return Motion(
            self.x + gain * error_x,
            self.y + gain * error_y,
            self.width + _SIZE_GAIN * gain * (seen.width - self.width),
            self.height + _SIZE_GAIN * gain * (seen.height - self.height),
            self.speed_x + speed_gain * error_x,
            self.speed_y + speed_gain * error_y,
            (1 - gain) * self.variance,
            (1 - gain) * self.covariance,
            self.speed_variance - speed_gain * self.covariance,
        )
