"""Cues that adapt the tables to one picture. `train skin` fits a weight to each."""

import cv2
import numpy as np

from streamface import Array
from streamface_skin.tables import looked_up
from streamface_vision.boxes import grown
from streamface_vision.scoring import sigmoid

PICTURE_CUES, FACE_CUES = 4, 2
_RIM = 0.075
_MOST_WARMTH = 0.3
"""In warm light everything looks a little like skin. Beyond this, it is a close-up."""
_COLOUR_BINS = (64, 64, 16)
_RARE = 3e-5


def cues(odds: Array, pixels: Array, faces: Array) -> list[Array]:
    """One map for each cue; the last FACE_CUES are there only if there are faces."""
    first, second = looked_up(odds, pixels)
    colour = cv2.blur(first + second, (3, 3))
    likely = sigmoid(colour / 2 - 1)
    bins = _colour_bins(pixels)
    found = [
        np.ones((1, 1), np.float32),
        colour,
        likely.mean(keepdims=True).clip(0, _MOST_WARMTH),
        _share_at_rim(bins),
    ]
    middles = _ovals(grown(faces, 0.76), bins.shape)
    if middles.any():
        elsewhere = ~_ovals(grown(faces, 2), bins.shape)
        ratio = _density(bins[middles], likely[middles] + 0.05) / _density(bins[elsewhere], None)
        inside = _ovals(faces, bins.shape).astype(np.float32)
        found += [cv2.blur(np.log(ratio).take(bins), (3, 3)), cv2.blur(inside, (5, 5))]
    return found


def probability(found: list[Array], weights: Array) -> Array:
    odds = np.zeros_like(found[1])
    for cue, weight in zip(found, weights.tolist(), strict=True):
        odds += weight * cue
    return sigmoid(odds)


def _colour_bins(pixels: Array) -> Array:
    luma, first, second = cv2.split(pixels)
    # Skin lies within 64 of neutral, so the bins are spent there.
    first, second = ((plane.clip(64, 191) - 64).astype(np.uint16) >> 1 for plane in (first, second))
    return np.asarray((first << 10 | second << 4 | luma // 16).astype(np.intp))


def _share_at_rim(bins: Array) -> Array:
    """How much of each pixel's colour lies at the top and the sides, as a backdrop's does."""
    top, side = (max(1, round(_RIM * length)) for length in bins.shape)
    rim = np.concatenate([bins[:top], bins[top:, :side], bins[top:, -side:]], axis=None)
    totals = np.bincount(bins.ravel()).astype(np.float32)
    at_rim = np.bincount(rim, minlength=len(totals)).astype(np.float32)
    return np.asarray((at_rim / (totals + 1)).take(bins))


def _ovals(boxes: Array, shape: tuple[int, ...]) -> Array:
    canvas = np.zeros(shape, np.uint8)
    for x, y, width, height in boxes.tolist():
        cv2.ellipse(canvas, ((x + width / 2, y + 0.55 * height), (width, height), 0), 1, cv2.FILLED)
    return canvas.view(bool)


def _density(bins: Array, weights: Array | None) -> Array:
    counts = np.bincount(bins, weights, np.prod(_COLOUR_BINS)).astype(np.float32)
    across_chroma = cv2.GaussianBlur(counts.reshape(_COLOUR_BINS), (5, 5), 0.8)
    smooth = cv2.blur(across_chroma.reshape(-1, _COLOUR_BINS[2]), (3, 1)).ravel()
    return np.asarray(smooth / (smooth.sum() + 1e-9) + _RARE)
