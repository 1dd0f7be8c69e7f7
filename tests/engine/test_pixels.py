"""A frame's views agree, whichever planes it holds."""

import cv2
import numpy as np
import pytest

from streamface import Colour, Detections, Frame


@pytest.fixture(params=[Colour(), Colour("bt709"), Colour("bt601", full_range=True)], ids=str)
def planar(request, portrait):
    y, *chroma = cv2.split(cv2.transform(portrait, request.param.from_rgb()))
    return Frame((y, *(cv2.resize(c, (256, 256)) for c in chroma)), request.param)


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


def test_views_of_planes_match_those_of_rgb(planar, portrait):
    packed, boxes = Frame((portrait,)), np.array([[100.0, 40, 200, 200], [-30, 480, 60, 60]])
    assert distance(planar.rgb(), portrait) < 2
    assert distance(planar.grey((100, 100)), packed.grey((100, 100))) < 4
    assert distance(planar.patches(boxes, (40, 40)), packed.patches(boxes, (40, 40))) < 2.5


@pytest.mark.parametrize("side", [40, 80, 160])
def test_a_patch_is_the_box_without_any_shift(portrait, side):
    [patch] = Frame((portrait,)).patches(np.array([[160.0, 80, side, side]]), (40, 40))
    crop = portrait[80 : 80 + side, 160 : 160 + side]
    assert distance(patch, cv2.resize(crop, (40, 40), interpolation=cv2.INTER_AREA)) < 0.6


def test_views_are_made_once_and_cannot_be_drawn_on(planar):
    assert planar.rgb((64, 64)) is planar.rgb((64, 64))
    for view in (planar.planes[0], planar.rgb(), planar.grey()):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 0


def test_clipping_cuts_boxes_and_drops_empty_ones():
    found = Detections([[-5, 10, 20, 100], [200, 0, 10, 10], [5, 5, 0, 5]], [0.9, 0.8, 0.7])
    clipped = found.clipped((100, 50))
    assert (clipped.boxes.tolist(), clipped.scores.tolist()) == ([[0, 10, 15, 40]], [0.9])
