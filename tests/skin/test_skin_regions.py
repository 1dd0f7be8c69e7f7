import cv2
import numpy as np
import pytest

from streamface import Detections, Frame, Mask, Search, iou
from streamface_skin import SkinRegions, SkinYcgcr, shapes


def proposed(rgb, search=None, **options):
    frame, skin = Frame((np.ascontiguousarray(rgb),)), SkinYcgcr()
    regions = SkinRegions(**{"min_face": 40} | options)
    skin.open()
    regions.open()
    return regions.process(frame, skin.process(frame, None, search), search)


@pytest.mark.parametrize(
    "light",
    [np.eye(3), np.full((3, 3), 1 / 3), np.diag([0.6, 0.9, 1.0]), np.diag([0.35, 0.28, 0.25])],
    ids=["plain", "grey", "blue", "dark"],
)
def test_the_face_is_among_the_first_in_any_light(portrait, portrait_face, light):
    found = proposed(cv2.transform(portrait, light))
    assert iou(found.boxes[:10], portrait_face[None]).max() > 0.55
    assert (np.diff(found.scores) <= 0).all()


def test_skin_raises_a_windows_score(portrait, portrait_face):
    (stage := SkinRegions(min_face=40)).open()
    on_face = np.zeros((512, 512), bool)
    on_face[70:175, 185:265] = True

    def score(mask):
        found = stage.process(Frame((portrait,)), Mask(mask), None)
        return found.scores[iou(found.boxes, portrait_face[None])[:, 0] > 0.5].max()

    assert score(on_face) > score(np.zeros_like(on_face))


def test_a_search_gets_the_same_windows_in_its_regions_and_none_elsewhere(portrait):
    part = proposed(portrait, Search(np.array([[160.0, 60, 130, 130]]), Detections()))
    assert (np.abs(part.centres - (225, 125)) < 65 + 0.6 * part.boxes[:, 3:]).all()
    assert np.abs(proposed(portrait).boxes - part.boxes[0]).sum(axis=1).min() < 0.01
    assert not len(proposed(portrait, Search(np.empty((0, 4)), Detections())))
    assert not len(proposed(portrait, Search(np.array([[900.0, 900, 50, 50]]), Detections())))


def test_share_and_min_face_limit_the_candidates(portrait):
    assert len(proposed(portrait, share=0.01)) < len(proposed(portrait, share=0.04)) / 3
    assert proposed(portrait, min_face=100).boxes[:, 3].min() > 75


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (33, 33), (200, 200)])
def test_blank_and_tiny_pictures_have_no_candidates(shape):
    assert not len(proposed(np.full((*shape, 3), 128, np.uint8)))


def test_scores_are_the_template_times_each_window(portrait):
    rng = np.random.default_rng(0)
    level = next(shapes.levels(Frame((portrait[:300],)), Mask(portrait[..., 0] > 128), 40))
    template = rng.normal(size=shapes.WINDOW).astype(np.float32)
    places = np.argwhere(np.ones(level.shape))
    expected = level.windows(places) @ template.ravel()
    assert level.scores(template).ravel() == pytest.approx(expected, abs=1e-3)
