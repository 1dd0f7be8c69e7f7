from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media_kit import texture

from streamface import Detections, Frame, Mask
from streamface_draw.draw import Draw
from streamface_draw.hide import Hide

BOXES = st.lists(st.tuples(*[st.floats(-150, 150)] * 2, *[st.floats(0, 400)] * 2), max_size=3)


def flat(planar, width=95, height=63, **more):
    if not planar:
        return Frame((np.full((height, width, 3), 128, np.uint8),), **more)
    colour = np.full(((height + 1) // 2, (width + 1) // 2), 128, np.uint8)
    return Frame((np.full((height, width), 128, np.uint8), colour, colour), **more)


def painted(stage, frame, found, **more):
    stage.open()
    return stage.process(frame, frame, found, **more)


def changed(picture, frame):
    return (picture.rgb() != frame.rgb()).any(axis=2)


@pytest.mark.parametrize("planar", [False, True])
def test_a_box_over_the_edge_is_drawn_to_the_last_row_and_column(planar):
    frame = flat(planar)
    marks = changed(painted(Draw(), frame, Detections([60, 30, 80, 80], tracks=1)), frame)
    assert marks[-1, 62:].all() and marks[32:, -1].all() and marks[32:, 60].all()
    assert not marks[40:55, 70:85].any() and not marks[:, :30].any()
    assert (frame.planes[0] == 128).all()


@given(BOXES, st.booleans())
def test_any_box_can_be_drawn(boxes, planar):
    points = np.full((len(boxes), 2, 2), [[5.0], [np.nan]])
    found = Detections(boxes, 0.5, "Größe", 3, points)
    assert painted(Draw(trail=1), flat(planar), found).size == (95, 63)


def test_trails_landmarks_and_masks_show():
    draw = Draw(trail=1, ids=False, scores=False)
    draw.open()
    for step in range(2):
        frame = flat(True, time=Fraction(step, 10))
        found = Detections([10 + 40 * step, 10, 30, 30], 1, "face", 1, [[[65, 25]]])
        picture = draw.process(frame, frame, found, Mask(np.arange(8)[:, None] == 7))
    marks = changed(picture, frame)
    assert marks[40, 30:45].all() and marks[25, 65] and marks[-4:].all()
    assert not marks[:35, :45].any()


@given(BOXES, st.booleans(), st.sampled_from(["box", "ellipse"]), st.sampled_from([0, 0.35, 2]))
def test_every_pixel_of_a_box_is_hidden(boxes, planar, shape, margin):
    frame, found = flat(planar), Detections(boxes)
    grey = painted(Hide(style="solid", shape=shape, margin=margin), frame, found).grey()
    for left, top, right, bottom in found.clipped(frame.size).xyxy.round().astype(int):
        assert not grey[top:bottom, left:right].any()


@given(BOXES, st.booleans(), st.sampled_from(["blur", "mosaic"]))
def test_any_box_can_be_smeared(boxes, planar, style):
    frame = flat(planar)
    assert not changed(painted(Hide(style=style), frame, Detections(boxes)), frame).any()


@pytest.mark.parametrize("style", ["blur", "mosaic"])
@pytest.mark.parametrize("side", [16, 600])
def test_no_detail_is_left_at_any_size(style, side):
    squares = np.indices((12, 12)).sum(axis=0) % 2 * 255
    rgb = np.kron(squares, np.ones((side // 4, side // 4)))[..., None].repeat(3, 2).astype(np.uint8)
    picture = painted(Hide(style=style), Frame((rgb,)), Detections([side] * 4))
    assert picture.grey()[side : 2 * side, side : 2 * side].std() < 25


def test_a_box_that_is_no_number_blacks_the_frame_out():
    frame = Frame((texture(),))
    assert not painted(Hide(), frame, Detections([np.nan, 0, 5, 5])).rgb().any()
