"""The Python API, with the real detector."""

import cv2
import numpy as np
import pytest

import streamface
from streamface import StreamfaceError, UsageError, iou


def test_results_give_frames_detections_and_each_stages_value(clip):
    results = list(streamface.load("annotate").results(clip))
    assert [result.frame.index for result in results] == list(range(30))
    assert {tuple(result.detections.tracks) for result in results} == {(1,)}
    assert len(results[0]["scan"]) >= 1
    assert results[0]["drawn"].size == (320, 240)
    assert list(clip.parent.iterdir()) == [clip], "no sink runs"


def test_pushed_frames_are_answered_at_once_and_tracked(portrait, portrait_face):
    buffer = np.empty((300, 400, 3), np.uint8)
    with streamface.load("detect") as faces:
        for step in range(12):
            buffer[:] = portrait[:300, 4 * step : 400 + 4 * step, ::-1]
            found = faces.push(buffer)
            assert found.tracks.tolist() == [1]
            assert iou(found.boxes, portrait_face[None] - (4 * step, 0, 0, 0)) > 0.6


def test_a_detector_alone_takes_grey_rgb_and_bgra(portrait, portrait_face):
    faces = streamface.load("fast")
    for image, order in [
        (portrait, "rgb"),
        (cv2.cvtColor(portrait, cv2.COLOR_RGB2GRAY), "bgr"),
        (cv2.cvtColor(portrait, cv2.COLOR_RGB2BGRA), "bgr"),
    ]:
        assert iou(faces.detect(image, order).boxes[:1], portrait_face[None]) > 0.6


@pytest.mark.parametrize("image", [None, np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(UsageError, match="an image is"):
        streamface.load("fast").push(image)


def test_run_writes_files_and_raises_on_failure(clip, tmp_path, read_jsonl):
    detect = streamface.load("detect")
    assert detect.run(clip, tmp_path / "out.jsonl").frames == len(
        read_jsonl(tmp_path / "out.jsonl")
    )
    (tmp_path / "bad.mp4").write_text("no video")
    with pytest.raises(StreamfaceError, match=r"bad\.mp4"):
        detect.run(tmp_path / "bad.mp4", tmp_path / "bad.jsonl")
