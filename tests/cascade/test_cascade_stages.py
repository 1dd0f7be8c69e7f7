import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

import streamface
from streamface import Detections, Frame, Stage, StreamfaceError, iou
from streamface_cascade.stages import HaarCascade

ALT2 = Path("/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt2.xml")


def is_the_face(found, face):
    return len(found) == 1 and iou(found.boxes, face[None])[0, 0] > 0.55


@pytest.mark.parametrize("detector", ["papers", "haar"])
@pytest.mark.parametrize("light", [(1, 1, 1), (0.3, 0.3, 0.3), (0.7, 0.9, 1), "grey"])
def test_the_face_is_found_in_any_light(portrait, portrait_face, detector, light):
    mix = np.full((3, 3), 1 / 3) if light == "grey" else np.diag(light)
    found = streamface.load(detector, min_face=60).detect(Frame((cv2.transform(portrait, mix),)))
    assert is_the_face(found[found.scores > 0.6], portrait_face)


@pytest.mark.skipif(not ALT2.exists(), reason="needs Debian's opencv-data")
def test_an_opencv_file_finds_the_face(portrait, portrait_face):
    found = streamface.load("haar", model=ALT2, min_face=60).detect(Frame((portrait,)))
    assert is_the_face(found[:1], portrait_face)
    assert found.labels[0] == "face"


@pytest.mark.parametrize("stage", ["haar-cascade", "edge-cascade", "combined-cascade"])
def test_only_the_candidates_are_searched(portrait, portrait_face, stage):
    def confirmed(boxes):
        class Propose(Stage):
            def process(self, frame: Frame) -> Detections:
                return Detections(boxes)

        stages = {"propose": {"use": Propose}, "confirm": {"use": stage, "min_score": 0}}
        return streamface.build(stages).detect(Frame((portrait,)))

    assert is_the_face(confirmed([portrait_face + np.array([15, -12, 10, 12])])[:1], portrait_face)
    assert not len(confirmed([]))
    elsewhere = confirmed([[350, 350, 80, 100], [-500, 900, 80, 100], [5, 5, 0, 0]])
    assert not iou(elsewhere.boxes, portrait_face[None]).any()


@pytest.mark.parametrize("size", [(1, 1), (3, 400), (400, 3), (21, 17), (90, 120)])
@pytest.mark.parametrize("detector", ["papers", "haar", "cars"])
def test_a_blank_picture_of_any_size_holds_nothing(detector, size):
    assert not len(streamface.load(detector).detect(np.full((*size, 3), 128, np.uint8)))


def test_the_papers_chain_runs_as_written(cli, clip, tmp_path, read_jsonl):
    (tmp_path / "chain.yaml").write_text(
        """
        stages:
          video:    {use: decode}
          skin:     {use: skin-ycgcr}
          regions:  {use: skin-regions, min_face: 40}
          features: {use: edge-histograms}
          verify:   {use: svm}
          confirm:  {use: combined-cascade}
          tracks:   {use: track}
          drawn:    {use: draw}
          movie:    {use: encode}
          labels:   {use: export}
        """
    )
    cli("run", "chain.yaml", "-i", clip, "-o", "out.jsonl", "-o", "out.mp4")
    tracks = [
        [each["track"] for each in row["detections"]] for row in read_jsonl(tmp_path / "out.jsonl")
    ]
    assert tracks.count([1]) >= 27


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("haar_taps", lambda taps: taps + 40, "its haar features do not fit their window"),
        ("edge_weights", lambda each: each * 9, "its edge features do not fit their window"),
        ("haar_leaves", lambda leaves: leaves[:-1], "its trees and stages do not fit together"),
        ("haar_splits", lambda each: each * np.nan, "'haar_splits' holds something other than"),
        ("kind", lambda _: "svm", "is a model of the kind 'svm', not 'cascade'"),
    ],
)
def test_a_spoilt_model_is_refused_by_name(tmp_path, portrait, name, spoil, message):
    arrays = dict(np.load(HaarCascade.shipped))
    np.savez(tmp_path / "my.npz", **arrays | {name: spoil(arrays[name])})
    with pytest.raises(StreamfaceError, match=f"my.npz .*{message}"):
        streamface.load("haar", model=tmp_path / "my.npz").detect(portrait)


@pytest.mark.data
@pytest.mark.parametrize("scale", [1, 2.3])
def test_cars_are_found_at_any_scale_in_the_sets_shape(shared, scale):
    truth = (shared / "data/cars/trueLocations.txt").read_text().splitlines()
    detector, right, shapes = streamface.load("cars", min_face=40), 0, []
    for number in range(10):
        photo = cv2.imread(str(shared / f"data/cars/test/test-{number}.png"))
        found = detector.detect(cv2.resize(photo, None, fx=scale, fy=scale))[:1]
        cars = [(int(x), int(y), 100, 40) for y, x in re.findall(r"(-?\d+),(-?\d+)", truth[number])]
        right += iou(found.boxes / scale, np.array(cars)).max(initial=0) > 0.5
        assert set(found.labels) <= {"car"}
        shapes += (found.boxes[:, 2] / found.boxes[:, 3]).tolist()
    assert right >= 9
    assert np.median(shapes) == pytest.approx(2.5)  # a few are cut by the photo's edge


@pytest.mark.data
@pytest.mark.slow
def test_the_papers_detector_keeps_its_accuracy(cli, shared):
    done = cli("eval", shared / "data/faces/dev", "papers", "--grey", "--json")
    colour, grey = map(json.loads, done.stdout.splitlines())
    assert colour["ap"] >= 0.70
    assert grey["ap"] >= 0.9 * colour["ap"]
    assert abs(colour["tone_I-II"] - colour["tone_V-VI"]) <= 0.05


@pytest.mark.data
@pytest.mark.slow
def test_the_experiment_finds_the_combined_model_best(cli, shared, tmp_path):
    table = cli("experiment", "cascade", shared / "data/cars", "-o", "cars.png").stdout
    rates = {name: float(rate) for name, rate in re.findall(r"\| (\w+) +\| ([\d.]+)", table)}
    assert rates["Combined"] >= max(0.96, rates["Component"], rates["Global"])
    assert (tmp_path / "cars.png").exists()
