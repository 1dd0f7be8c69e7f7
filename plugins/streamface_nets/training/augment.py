"""Makes patches of sharp photos look like real video."""

from math import cos, exp, radians, sin
from random import Random

import cv2
import numpy as np

from streamface import Array, Raster
from streamface_vision.boxes import around, centres

_TO_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))
_GAMMAS = [
    (255 * np.linspace(0, 1, 256) ** g).astype(np.uint8) for g in np.geomspace(0.65, 1.7, 16)
]
_NOISE = np.random.default_rng(0).normal(0, 16, (256, 256, 3)).astype(np.int8)


def filmed(
    photo: Raster, boxes: Array, middle: Array, step: float, side: int, rng: Random
) -> tuple[Array, Array]:
    """A square patch around `middle`, `step` photo pixels to a pixel, and `boxes` as seen in it."""
    tilt = radians(rng.uniform(-50, 50) if rng.random() < 0.08 else rng.gauss(0, 6))
    stretch, mirror = exp(rng.gauss(0, 0.06)), rng.choice((-1, 1))
    steps = np.array([step * stretch, step / stretch])
    linear = np.array([[mirror * cos(tilt), -sin(tilt)], [mirror * sin(tilt), cos(tilt)]]) * steps
    origin = middle - linear.sum(axis=1) * side / 2
    patch = photo.warped(np.column_stack([linear, origin])[None], (side, side))[0]
    # A face is an ellipse, so its tilted box grows less than the box of a tilted rectangle.
    inverse = (linear / steps**2).T
    sizes = np.sqrt(boxes[:, 2:] ** 2 @ (inverse**2).T)
    patch = _degraded(_relit(patch, rng), rng, is_sharp=step >= 1)
    return patch, around((centres(boxes) - origin) @ inverse.T, sizes)


def obstruct(patch: Array, face: Array, rng: Random) -> None:
    """Now and then, let the frame's edge or an object cover a part of the face."""
    x, y, width, height = face.tolist()
    if rng.random() < 0.1:
        edges = rng.sample(range(4), rng.choice((1, 1, 1, 2, 4)))
        for edge in edges:
            start, extent = (y, height) if edge % 2 else (x, width)
            lines = patch if edge % 2 else patch.swapaxes(0, 1)
            depth = extent * rng.uniform(-0.2, 0.35 if len(edges) == 1 else 0.12)
            if edge < 2:
                lines[: max(0, round(start + depth))] = 0
            else:
                lines[max(0, round(start + extent - depth)) :] = 0
    elif rng.random() < 0.07:
        middle = (x + width * rng.random(), y + height * rng.uniform(0.1, 1.1))
        axes = (width * rng.uniform(0.3, 0.9), height * rng.uniform(0.2, 0.5))
        colour = patch[rng.randrange(len(patch)), rng.randrange(len(patch))].tolist()
        cv2.ellipse(patch, (middle, axes, rng.uniform(0, 180)), colour, cv2.FILLED)


def _relit(patch: Array, rng: Random) -> Array:
    saturation = 0 if rng.random() < 0.35 else rng.uniform(0.6, 1.3)
    cast = 0.17 if rng.random() < 0.1 else 0.04 * bool(saturation)
    gain = rng.uniform(0.3, 0.7) if rng.random() < 0.08 else rng.uniform(0.75, 1.2)
    gains = np.array([[gain * exp(rng.gauss(0, cast))] for _ in range(3)])
    mix = np.full((3, 4), rng.uniform(-10, 20))
    mix[:, :3] = gains * (_TO_GREY + saturation * (np.eye(3) - _TO_GREY))
    if rng.random() < 0.4:
        patch = cv2.LUT(patch, rng.choice(_GAMMAS))
    return cv2.transform(patch, mix)


def _degraded(patch: Array, rng: Random, is_sharp: bool) -> Array:
    side = len(patch)
    blur = rng.random() if is_sharp else 1
    if blur < 0.06:
        patch = cv2.GaussianBlur(patch, (5, 5), rng.uniform(0.5, 1))
    elif blur < 0.1:
        patch = cv2.blur(patch, rng.choice(((3, 1), (3, 1), (5, 1), (1, 3))))
    if blur > 0.75:
        # The training photos are shrunk and compressed, and real footage is often crisper.
        gain = rng.uniform(0.3, 1)
        patch = cv2.addWeighted(patch, 1 + gain, cv2.blur(patch, (3, 3)), -gain, 0)
    if rng.random() < 0.12:
        top, left = rng.randrange(256 - side), rng.randrange(256 - side)
        noise = _NOISE[top : top + side, left : left + side]
        patch = cv2.addWeighted(patch, 1, noise, rng.uniform(0.1, 0.35), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.05:
        packed = cv2.imencode(".jpg", patch, (cv2.IMWRITE_JPEG_QUALITY, rng.randint(50, 85)))[1]
        patch = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return patch
