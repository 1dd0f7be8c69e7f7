"""What the camera did between two frames: held still, panned, or cut to another scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamface import Array, Frame, Size

_THUMBNAIL_SIDE = 256
_MOTION_SIZE = (96, 64)
_WINDOW = cv2.createHanningWindow(_MOTION_SIZE, cv2.CV_32F)
_STILL_DIFFERENCE = 1.5
"""Mean change in grey levels below which the camera is taken not to have moved."""
_CUT_CORRELATION = 0.6
_CUT_DIFFERENCE = 5
"""Flat pictures correlate badly even with themselves, so a cut must change this much too."""


@dataclass(frozen=True)
class Move:
    shift: tuple[float, float] = (0, 0)
    """How far the scene moved in the picture, in pixels."""
    cut: bool = False


def thumbnail(frame: Frame) -> Array:
    halvings = (max(frame.size) // _THUMBNAIL_SIDE).bit_length()
    return frame.grey((max(1, frame.width >> halvings), max(1, frame.height >> halvings)))


class Camera:
    """Give it each frame in turn. Stages that see the same frames share the work."""

    def __init__(self) -> None:
        self._last: tuple[int, Size, Array] | None = None

    def move_to(self, frame: Frame) -> Move:
        if frame.still:
            return Move(cut=True)
        small = thumbnail(frame)
        last, self._last = self._last, (frame.index, frame.size, small)
        if last is None or last[1] != frame.size:
            return Move(cut=True)
        return frame.view(("camera move", last[0]), lambda: _move(last[2], small, frame.size))


def _move(before: Array, after: Array, size: Size) -> Move:
    difference = _difference(before, after)
    if difference < _STILL_DIFFERENCE:
        return Move()
    old, new = (cv2.resize(each, _MOTION_SIZE).astype(np.float32) for each in (before, after))
    (x, y), _ = cv2.phaseCorrelate(old - cv2.mean(old)[0], new - cv2.mean(new)[0], _WINDOW)
    x, y = x / _MOTION_SIZE[0], y / _MOTION_SIZE[1]
    # One person crossing a still scene can win the correlation, but explains less of the change.
    shifted = _overlap(before, after, x, y) if max(abs(x), abs(y)) < 0.3 else (before, after)
    if (remaining := _difference(*shifted)) > difference:
        shifted, remaining, x, y = (before, after), difference, 0, 0
    if remaining > _CUT_DIFFERENCE and _correlation(*shifted) < _CUT_CORRELATION:
        return Move(cut=True)
    return Move((x * size[0], y * size[1]))


def _overlap(before: Array, after: Array, x: float, y: float) -> tuple[Array, Array]:
    """The parts of two pictures that show the same, after a shift given in picture sizes."""
    height, width = before.shape
    right, down = round(x * width), round(y * height)
    return (
        before[max(0, -down) : height - max(0, down), max(0, -right) : width - max(0, right)],
        after[max(0, down) : height - max(0, -down), max(0, right) : width - max(0, -right)],
    )


def _difference(first: Array, second: Array) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


def _correlation(first: Array, second: Array) -> float:
    """From the spread of the difference, which OpenCV finds without a copy in floats."""
    difference = cv2.subtract(first, second, dtype=cv2.CV_16S)
    a, b, apart = (cv2.meanStdDev(each)[1].item() for each in (first, second, difference))
    return float((a * a + b * b - apart * apart) / (2 * a * b + 1e-6))
