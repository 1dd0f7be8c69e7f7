import cv2
import numpy as np
import pytest

from streamface import Colour, Detections, Frame, Search
from streamface_skin import SkinRange, SkinYcgcr, tables

LIGHT, DARK, SKY, GRASS = (224, 172, 140), (96, 60, 44), (70, 130, 210), (60, 140, 50)
CHEEK, FLAG_BLUE = (130, 245), (30, 30)


def mask_of(stage, rgb, faces=None):
    stage.open()
    frame = Frame((np.ascontiguousarray(rgb),))
    given = (faces, None) if isinstance(stage, SkinYcgcr) else (None,)
    return stage.process(frame, *given).binary(frame.size)


def patch_on(backdrop, colour):
    picture = np.full((90, 120, 3), backdrop, np.uint8)
    picture[25:65, 40:80] = colour
    return picture


def test_ycgcr_is_the_papers_transform():
    primaries = np.uint8([[(0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 0)]])
    expected = [[16, 128, 128], [235, 128, 128], [145, 240, 34], [81, 47, 240]]
    assert tables.converted(primaries, "ycgcr")[0] == pytest.approx(np.array(expected), abs=1)


def test_tables_follow_bayes_rule_and_are_normalised_to_three_deviations():
    skin, other = np.zeros(tables.SHAPE), np.zeros(tables.SHAPE)
    tables.count(np.uint8([[100, 110, 150]] * 3 + [[200, 60, 60]]), skin)
    tables.count(np.uint8([[100, 110, 150]] + [[200, 60, 60]] * 3), other)
    odds = tables.log_odds(skin, other)
    assert np.exp([odds[0, 100, 110], odds[1, 200, 60]]) == pytest.approx([3, 1 / 3], rel=0.01)
    normalised = tables.normalised(odds)
    assert normalised[0, 100, 110] == 1
    chances = 1 / (1 + np.exp(-odds[0]))
    expected = 0.5 + (chances[0, 0] - chances.mean()) / (6 * chances.std())
    assert normalised[0, 0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("tone", [LIGHT, DARK])
@pytest.mark.parametrize("backdrop", [SKY, GRASS])
@pytest.mark.parametrize(
    "stage",
    [SkinYcgcr(), SkinYcgcr(space="ycbcr"), SkinYcgcr(adapt=False, threshold=0.8), SkinRange()],
    ids=["adapted", "ycbcr", "paper", "range"],
)
def test_light_and_dark_skin_are_told_from_a_backdrop(stage, backdrop, tone):
    mask = mask_of(stage, patch_on(backdrop, tone))
    assert mask[28:62, 43:77].all()
    assert mask.sum() <= 42 * 42


def test_a_close_up_of_skin_is_not_taken_for_a_backdrop():
    assert mask_of(SkinYcgcr(), patch_on(LIGHT, LIGHT)).all()


def test_a_face_shows_what_skin_looks_like_under_a_colour_cast(portrait, portrait_face):
    cast = (portrait * [0.8, 0.95, 1.0]).astype(np.uint8)
    cheeks = np.s_[115:140, 190:255]
    assert mask_of(SkinYcgcr(), cast)[cheeks].mean() < 0.2
    adapted = mask_of(SkinYcgcr(), cast, Detections([portrait_face]))
    assert adapted[cheeks].mean() > 0.8
    assert adapted.mean() < 0.15


def test_a_higher_threshold_finds_less(portrait):
    areas = [mask_of(SkinYcgcr(threshold=t), portrait).sum() for t in (0.2, None, 0.7)]
    assert areas[0] > areas[1] > areas[2]


def test_video_planes_give_the_mask_that_rgb_gives(portrait):
    colour = Colour("bt709")
    luma, *chroma = cv2.split(cv2.transform(portrait, colour.from_rgb()))
    frame = Frame((luma, *(cv2.resize(plane, (256, 256)) for plane in chroma)), colour)
    expected = mask_of(stage := SkinYcgcr(), portrait)
    assert (stage.process(frame, None, None).binary(frame.size) == expected).mean() > 0.98


def test_a_frame_with_nothing_to_search_is_not_looked_at(portrait):
    (stage := SkinYcgcr()).open()
    mask = stage.process(Frame((portrait,)), None, Search(np.empty((0, 4)), Detections()))
    assert mask.pixels.tolist() == [[0]]


def test_a_range_must_run_upwards():
    with pytest.raises(ValueError, match=r"cr is \[180, 130\]"):
        SkinRange(cr=(180, 130))


def test_the_skin_pipeline_writes_a_black_and_white_mask_beside_the_photo(cli, photo):
    cli("run", "skin", "-i", photo)
    mask = cv2.imread(str(photo.with_name("portrait.skin.png")), cv2.IMREAD_GRAYSCALE)
    assert mask.shape == (512, 512)
    assert np.unique(mask).tolist() == [0, 255]
    assert (mask[CHEEK], mask[FLAG_BLUE]) == (255, 0)
