"""Filters, merges, masks, colour and zones."""

import numpy as np
import pytest

import streamface
from streamface import Detections, Mask, UsageError
from streamface.testing import run_stage
from streamface_glue import CleanMask, ColourBalance, Filter, MaskBoxes, Merge, MotionMask

BLANK = np.zeros((100, 200, 3), np.uint8)
THREE = Detections(
    [[10, 10, 20, 20], [150, 10, 40, 50], [150, 70, 20, 25]],
    [0.9, 0.5, 0.7],
    ["face", "face", "car"],
)


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ({"min_size": 25}, [0.5, 0.7]),
        ({"max_size": 25, "min_score": 0.8}, [0.9]),
        ({"label": "car"}, [0.7]),
        ({"label": ["car"], "invert": True}, [0.9, 0.5]),
        ({"zone": (0.5, 0, 0.5, 0.5)}, [0.5]),
        ({"zone": [(0, 0), (0.5, 0), (0, 1)]}, [0.9]),
    ],
)
def test_filter(options, scores):
    assert run_stage(Filter(**options), [BLANK], detections=[THREE])[0].scores.tolist() == scores


def test_a_zone_in_pixels_is_refused():
    with pytest.raises(UsageError, match="fractions of the frame"):
        streamface.load("count-visitors", door=[0, 0, 320, 240])


def test_merge_keeps_the_surer_of_two_boxes_with_one_label():
    other = Detections([[11, 11, 20, 20], [150, 70, 20, 25]], [0.95, 0.6])
    [both] = run_stage(Merge(), [BLANK], detections=[[THREE, other]])
    assert sorted(both.scores) == [0.5, 0.6, 0.7, 0.95]


def test_a_cleaned_mask_has_no_specks_or_holes():
    solid = np.zeros((200, 200), bool)
    solid[50:150, 50:150] = True
    rough = solid.copy()
    rough[10, 10], rough[99:102, 99:102] = True, False
    [clean] = run_stage(CleanMask(), [BLANK], mask=[Mask(rough)])
    assert (clean.binary((200, 200)) == solid).all()


def test_motion_becomes_a_box_and_fades():
    changed = BLANK.copy()
    changed[20:60, 100:150] = 200
    frames = [BLANK, *[changed] * 40]
    masks = run_stage(MotionMask(memory=0.3), frames)
    boxes = run_stage(MaskBoxes(), frames, mask=masks)
    assert np.abs(boxes[1].boxes - (100, 20, 50, 40)).max() <= 2
    assert len(boxes[0]) == len(boxes[-1]) == 0


def test_colour_balance_takes_a_cast_out(portrait):
    [balanced] = run_stage(ColourBalance(), [(portrait * (0.4, 0.6, 0.9)).astype(np.uint8)])
    assert np.ptp(balanced.rgb().mean(axis=(0, 1))) < 2


def test_a_visit_is_counted_and_closed_at_the_end(cli, clip, tmp_path, read_jsonl):
    done = cli(
        "run", "count-visitors", "-i", clip, "-o", "v.events.jsonl", "--set", "door=[0, 0, 0.4, 1]"
    )
    enter, leave = read_jsonl(tmp_path / "v.events.jsonl")
    assert [(each["event"], each["zone"], each["track"]) for each in (enter, leave)] == [
        ("enter", "door", 1),
        ("leave", "door", 1),
    ]
    assert 0.2 < leave["dwell"] < 0.6
    assert "Zone door: 1 visit" in done.stderr
