import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamface import Detections, Frame
from streamface_histograms import EdgeHistograms
from streamface_histograms.layout import CONTEXT, HISTOGRAMS, SIDE

PIXEL_FOR_PIXEL = [1 + SIDE * (1 - 1 / CONTEXT) / 2] * 2 + [SIDE / CONTEXT] * 2
"""The box whose patch is the top left 26 x 26 pixels, unscaled."""


def described(rgb, boxes, *histograms, cells=1, directions=36):
    stage = EdgeHistograms(histograms=histograms, cells=cells, directions=directions)
    stage.open()
    return stage.process(Frame((np.ascontiguousarray(rgb),)), Detections(boxes)).vectors ** 2


def papers_gradient(rgb):
    f = rgb.astype(float)
    dx, dy = f[1:-1, 2:] - f[1:-1, :-2], f[2:, 1:-1] - f[:-2, 1:-1]
    p, q, t = (dx * dx).sum(2), (dy * dy).sum(2), (dx * dy).sum(2)
    theta = np.arctan2(2 * t, p - q) / 2
    strength = np.sqrt(((p + q) + (p - q) * np.cos(2 * theta) + 2 * t * np.sin(2 * theta)) / 2)
    return strength.ravel(), np.degrees(theta).ravel() % 180


def test_directions_agree_with_the_papers_equations(portrait):
    patch = portrait[88:114, 190:216]
    strength, theta = papers_gradient(patch)
    apart = np.abs(theta[:, None] - np.arange(36) * 5)
    folded = np.abs(np.minimum(theta, 180 - theta)[:, None] - np.linspace(0, 90, 36))
    for name, bins_away in (
        ("ceom180", np.minimum(apart, 180 - apart) / 5),
        ("ceom90", folded / (90 / 35)),
    ):
        expected = strength @ np.maximum(1 - bins_away, 0)
        (found,) = described(patch, [PIXEL_FOR_PIXEL], name)
        assert found / found.sum() == pytest.approx(expected / expected.sum(), abs=0.002)


def test_the_paper_s_lengths(portrait):
    lengths = [described(portrait, [[9, 9, 50, 50]], name).shape[1] for name in HISTOGRAMS]
    assert lengths == [96, 64, 36, 36]


def test_only_ceom90_is_blind_to_mirroring():
    stripes = np.sin(np.add.outer(np.arange(26), np.arange(26)) / 3) * 100 + 128
    rgb = cv2.merge([stripes.astype(np.uint8)] * 3)

    def change(name):
        first, second = (described(each, [PIXEL_FOR_PIXEL], name) for each in (rgb, rgb[:, ::-1]))
        return np.abs(first - second).sum()

    assert change("ceom90") < 0.01 < 1 < change("ceom180")


def test_an_edge_between_colours_of_one_brightness_counts():
    rgb = np.full((26, 26, 3), (200, 60, 100), np.uint8)
    rgb[:, 13:] = (0, 162, 100)
    assert np.ptp(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) <= 1
    colours, strengths, directions = np.split(
        described(rgb, [PIXEL_FOR_PIXEL], "rgb", "cgrads", "ceom180")[0], [96, 160]
    )
    assert np.flatnonzero(colours).tolist() == [0, 25, 32 + 7, 32 + 20, 64 + 12]
    assert np.count_nonzero(strengths) == 2
    assert directions[0] == pytest.approx(directions.sum())
    assert directions[0] > 0.5


def test_cells_say_where_an_edge_is():
    rgb = np.zeros((26, 26, 3), np.uint8)
    rgb[4:9, 17:22] = 255
    cells = described(rgb, [PIXEL_FOR_PIXEL], "ceom180", cells=2).reshape(2, 2, 36).sum(axis=2)
    assert (cells > 0).tolist() == [[False, True], [False, False]]


@given(
    box=st.tuples(*[st.floats(-3000, 3000)] * 2, *[st.floats(0, 9000)] * 2),
    height=st.integers(1, 70),
    width=st.integers(1, 70),
)
def test_any_box_on_any_picture_gives_proper_histograms(portrait, box, height, width):
    (vector,) = described(portrait[:height, :width], [box], *HISTOGRAMS, cells=5, directions=7)
    assert np.isfinite(vector).all()
    assert [vector[:96].sum(), vector[96:160].sum()] == pytest.approx([1, 1], abs=1e-3)
