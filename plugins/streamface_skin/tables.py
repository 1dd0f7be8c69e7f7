"""Kang and Wang's skin model: two Bayesian tables, each of luma against one chroma."""

from typing import Literal, get_args

import cv2
import numpy as np

from streamface import Array, Colour
from streamface_vision.scoring import sigmoid

Space = Literal["ycgcr", "ycbcr"]
Combine = Literal["both", "mean", "product"]
SPACES: tuple[Space, ...] = get_args(Space)
COMBINES: tuple[Combine, ...] = get_args(Combine)
SHAPE = (2, 256, 256)

_FROM_RGB = {
    "ycgcr": np.array(
        [
            [0.256, 0.5041, 0.0979, 16],
            [-0.318, 0.4392, -0.1212, 128],
            [0.4392, -0.3677, -0.0714, 128],
        ]
    ),
    "ycbcr": Colour().from_rgb(),
}
_LUMA_BLUR, _CHROMA_BLUR = 4, 1
# A colour that neither class has shown is taken for background, at ten to one.
_UNSEEN_SKIN, _UNSEEN_OTHER = 1e-7, 1e-6


def converted(rgb: Array, space: Space) -> Array:
    return cv2.transform(rgb, _FROM_RGB[space])


def _cells(pixels: Array) -> list[Array]:
    """Where each pixel falls in each of the two tables, flattened."""
    rows = pixels[..., 0].astype(np.intp) << 8
    return [rows + pixels[..., 1], rows + pixels[..., 2]]


def count(pixels: Array, counts: Array) -> None:
    for table, cells in zip(counts, _cells(pixels), strict=True):
        np.add.at(table.reshape(-1), cells.ravel(), 1.0)


def log_odds(skin_counts: Array, other_counts: Array) -> Array:
    """Bayes' rule with equal priors."""

    def likelihoods(counts: Array) -> Array:
        shares = counts / counts[0].sum()
        return np.array(
            [cv2.GaussianBlur(t, (0, 0), sigmaX=_CHROMA_BLUR, sigmaY=_LUMA_BLUR) for t in shares]
        )

    skin, other = likelihoods(skin_counts), likelihoods(other_counts)
    return np.asarray(np.log((skin + _UNSEEN_SKIN) / (other + _UNSEEN_OTHER)), np.float32)


def normalised(odds: Array) -> Array:
    """The paper's equations 8 to 10, applied to each table of probabilities."""
    tables = sigmoid(odds)
    mean, spread = tables.mean((1, 2), keepdims=True), tables.std((1, 2), keepdims=True)
    return np.asarray((((tables - mean) / (3 * spread + 1e-9)).clip(-1, 1) + 1) / 2)


def looked_up(tables: Array, pixels: Array) -> list[Array]:
    return [table.take(cells) for table, cells in zip(tables, _cells(pixels), strict=True)]


def table_scores(normalised_tables: Array, pixels: Array, combine: Combine) -> Array:
    """From 0 to 1: what the paper compares with its threshold."""
    first, second = looked_up(normalised_tables, pixels)
    if combine == "both":
        return np.asarray(np.minimum(first, second))
    return np.asarray((first + second) / 2 if combine == "mean" else first * second)
