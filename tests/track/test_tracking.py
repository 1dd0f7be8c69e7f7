"""Ids, steady boxes, scan budgets and following back."""

from fractions import Fraction

import numpy as np
import pytest

from streamface import Detections, Frame
from streamface.testing import run_stage
from streamface_track import FollowBack, Track, Watch

BLANK = np.full((240, 320, 3), 100, np.uint8)


def track(boxes, frames=None, **options):
    found = [each if isinstance(each, Detections) else Detections(each) for each in boxes]
    return run_stage(Track(**options), frames or [BLANK] * len(boxes), detections=found)


def ids(results):
    return [each.tracks.tolist() for each in results]


def test_two_faces_keep_their_ids_as_they_cross():
    boxes = [[[10 + 9 * i, 50, 40, 50], [270 - 9 * i, 54, 40, 50]] for i in range(28)]
    assert ids(track(boxes)) == [[1, 2]] * 28


def test_a_moving_face_keeps_its_id_through_a_gap():
    boxes = [[] if 10 <= i < 22 else [[8 * i, 50, 40, 50]] for i in range(26)]
    assert ids(track(boxes))[-1] == [1]
    assert ids(track(boxes, memory=0.1))[-1] == [2]


def test_skipped_frames_are_not_misses():
    frames = [Frame((BLANK,), index=90 * i, time=Fraction(3 * i)) for i in range(4)]
    assert ids(track([[[50 + i, 50, 40, 50]] for i in range(4)], frames)) == [[1]] * 4


def test_a_cut_starts_new_ids_and_a_fast_pan_does_not(portrait):
    box = [[100, 50, 30, 36]]
    cut = [portrait[:240, :320], portrait[:240, :320], portrait[-240:, -320:]]
    assert ids(track([box] * 3, cut)) == [[1], [1], [2]]
    pan = [portrait[:240, 40 * i : 320 + 40 * i] for i in range(4)]
    assert ids(track([[[200 - 40 * i, 50, 30, 36]] for i in range(4)], pan)) == [[1]] * 4


def test_jitter_is_smoothed_and_a_jump_is_followed():
    shaky = (100, 80, 60, 70) + np.random.default_rng(0).normal(0, 2, (40, 4))
    steady = np.array([each.boxes[0] for each in track([*shaky, (125, 80, 60, 70)])])
    assert np.diff(steady[:40], axis=0).std() < 0.6 * np.diff(shaky, axis=0).std()
    assert steady[-1, 0] > 115


def test_photos_get_no_ids_and_exact_boxes_are_not_moved():
    assert ids(track([[[1, 1, 9, 9]]], [Frame((BLANK,), still=True)])) == [[-1]]
    exact = [Detections([50 + 3 * (i % 2), 50, 40, 50], exact=True) for i in range(3)]
    assert [(each.boxes[0, 0], each.tracks[0]) for each in track(exact)] == [
        (50, 1),
        (53, 1),
        (50, 1),
    ]


def test_a_still_scene_is_scanned_once_a_second_and_a_change_within_a_fifth(portrait):
    frames = [portrait.copy() for _ in range(40)]
    for frame in frames[11:]:
        frame[400:440, 20:60] = 255
    searches = run_stage(Watch(), frames, known=[Detections()] * 40)
    scans = {i: each.regions for i, each in enumerate(searches) if len(each.regions)}
    assert list(scans) == [0, 12, 30]
    [[left, top, width, height]] = scans[12]
    assert left <= 20 < 60 <= left + width < 120
    assert 340 < top <= 400 < 440 <= top + height


def test_only_a_face_that_moves_as_predicted_coasts():
    boxes = [[[20 + 2 * i, 30, 40, 50], [200 + 14 * (i % 2), 150, 40, 50]] for i in range(12)]
    known = [Detections(), *track(boxes)[:-1]]
    searches = run_stage(Watch(coast=0.1), [BLANK] * 12, known=known)[9:]
    assert ids(each.expected for each in searches) == [[1, 2], [2], [2]]
    assert ids(each.settled for each in searches) == [[], [1], [1]]
    assert searches[-1].settled.boxes[0] == pytest.approx(boxes[-1][0], abs=1)


@pytest.fixture
def entering(portrait):
    """The face is in view from frame 6 on, and moves left."""
    faceless = portrait.copy()
    faceless[40:200, 150:300] = 190
    return [(portrait if i >= 6 else faceless)[:240, 3 * i : 320 + 3 * i] for i in range(20)]


def test_a_new_face_is_followed_back_to_where_it_appeared(entering, portrait_face):
    truth = [portrait_face - (3 * i, 0, 0, 0) for i in range(20)]
    found = [Detections(truth[i] if i >= 14 else [], tracks=7) for i in range(20)]
    whole = run_stage(FollowBack(), entering, detections=found)
    assert ids(whole) == [[]] * 6 + [[7]] * 14
    assert np.abs(whole[6].boxes[0] - truth[6]).max() < 6


def test_gaps_are_bridged_and_unsure_flickers_dropped():
    found = [Detections() for _ in range(12)]
    found[0], found[4] = (Detections([x, 10, 40, 50], 0.95, tracks=1) for x in (10, 50))
    found[7] = Detections([200, 100, 40, 50], 0.7, tracks=2)
    whole = run_stage(FollowBack(), [BLANK] * 12, detections=found)
    assert [each.boxes[:, 0].tolist() for each in whole] == [[10], [20], [30], [40], [50]] + [
        []
    ] * 7
