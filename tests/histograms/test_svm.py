import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import streamface
from streamface import Detections, Frame, Search, StreamfaceError, iou
from streamface.testing import check_stage, run_stage
from streamface_histograms import EdgeHistograms, Svm, Windows, machine

CHAIN = {
    "skin": {"use": "skin-ycgcr"},
    "regions": {"use": "skin-regions", "min_face": 40},
    "features": {"use": "edge-histograms"},
    "verify": {"use": "svm"},
}


def found_in(rgb, stages=CHAIN, **changes):
    changed = {name: options | changes.get(name, {}) for name, options in stages.items()}
    return streamface.build(changed, threads=1).detect(rgb, "rgb")


@pytest.mark.parametrize("light", [np.eye(3), np.full((3, 3), 1 / 3), np.diag([0.3, 0.4, 0.5])])
def test_the_face_scores_high_in_colour_in_grey_and_in_dim_blue(portrait, portrait_face, light):
    picture = cv2.transform(portrait, light)
    found = found_in(picture)
    assert iou(found.boxes[np.argsort(-found.scores)[:5]], portrait_face[None]).max() > 0.5
    assert len(found) < len(found_in(picture, verify={"threshold": 0})) / 2


def test_with_overlap_a_face_has_one_box(portrait, portrait_face):
    def boxes_on_face(**options):
        return (iou(found_in(portrait, verify=options).boxes, portrait_face[None]) > 0.4).sum()

    assert boxes_on_face() > boxes_on_face(overlap=0.2) == 1


def test_it_verifies_the_scanning_networks_boxes(portrait, portrait_face):
    stages = {"scan": {"use": "scan-net"}} | {name: CHAIN[name] for name in ("features", "verify")}
    found = found_in(portrait, stages, verify={"threshold": 0.3})
    assert iou(found.boxes, portrait_face[None]).max() > 0.6
    assert len(found) < len(found_in(portrait, {"scan": stages["scan"]}))


def test_it_keeps_the_stage_contract(portrait, portrait_face):
    frames = [portrait] * 3
    boxes = [Detections([portrait_face]), Detections(), Detections([[500, -9, 40, 0]])]
    check_stage(Svm(), frames, features=run_stage(EdgeHistograms(), frames, candidates=boxes))


def test_features_of_another_layout_are_refused(portrait):
    with pytest.raises(
        StreamfaceError, match=r"svm.npz was trained on .*ceom180.* not on .*ceom90"
    ):
        found_in(portrait, features={"histograms": ["rgb", "ceom90"]})


def test_the_machine_separates_a_disc_from_its_ring():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, 2)).astype(np.float32)
    inside = np.hypot(*points.T) < 1
    sides = points[inside], points[~inside]
    fitted = machine.fitted(machine.initial(*sides, 8, rng), *sides, 10, rng)
    assert np.mean((fitted.margins(points) > 0) == inside) > 0.95
    expected = rbf_kernel(points, fitted.vectors, gamma=1 / float(fitted.width))
    assert fitted.kernel(points) == pytest.approx(expected, abs=1e-4)


def test_windows_cover_every_box_of_their_shape_and_keep_to_the_search():
    rng, frame = np.random.default_rng(0), Frame((np.zeros((120, 200, 3), np.uint8),))
    stage = Windows(min_face=24, aspect=1.5)
    sizes = rng.uniform(24, 120, (200, 1)) * [1.5, 1]
    boxes = np.hstack([rng.random((200, 2)) * (frame.size - sizes), sizes])
    assert iou(boxes, stage.process(frame, None).boxes).max(axis=1).min() > 0.6
    part = stage.process(frame, Search(np.array([[0, 0, 50, 120]]), Detections()))
    assert len(part)
    assert part.centres[:, 0].max() <= 50


@pytest.fixture
def rings(tmp_path):
    """Rings among squares, labelled as COCO."""
    rng, coco = np.random.default_rng(0), {"images": [], "annotations": []}
    for number in range(30):
        picture = rng.integers(90, 130, (100, 140, 3), np.uint8)
        corner = rng.integers(0, 100, 2)
        cv2.rectangle(picture, (*corner.tolist(), 36, 36), (230, 230, 230), 3)
        radius = int(rng.integers(15, 25))
        x, y = rng.integers(radius, np.subtract((140, 100), radius)).tolist()
        cv2.circle(picture, (x, y), radius, (230, 230, 230), 3)
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
        coco["images"].append({"id": number, "file_name": f"{number}.png"})
        box = [x - radius, y - radius, 2 * radius, 2 * radius]
        coco["annotations"].append({"image_id": number, "category_id": 7, "bbox": box})
    coco["categories"] = [{"id": 7, "name": "ring"}]
    (tmp_path / "rings.json").write_text(json.dumps(coco))
    return ["train", "svm", "rings.json", "--min-face", "28", "--vectors", "16", "--rounds", "3"]


@pytest.mark.slow
def test_training_resumes_to_the_same_detector(cli, rings, tmp_path):
    cli(*rings, "-o", "whole.yaml")
    command = [sys.executable, "-m", "streamface", *rings, "-o", "out/cut.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as training:
        next(line for line in training.stderr if line.startswith("Round 2"))
        training.send_signal(signal.SIGINT)
        training.communicate()
    assert training.returncode == 130
    assert "Round 1" not in cli(*rings, "-o", "out/cut.yaml").stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["cut.npz", "cut.yaml"]
    with np.load(tmp_path / "whole.npz") as whole, np.load(tmp_path / "out/cut.npz") as cut:
        assert all(np.array_equal(whole[name], cut[name]) for name in whole)
    scored = json.loads(
        cli("eval", "rings.json", "out/cut.yaml", "--min-face", 28, "--json").stdout
    )
    assert min(scored["ap"], scored["precision"], scored["recall"]) > 0.85
    found = cli("run", "detect", "-i", "0.png", "--set", "detector=out/cut.yaml").stdout
    assert json.loads(found)["detections"][0]["label"] == "ring"


@pytest.mark.data
@pytest.mark.slow
def test_the_experiment_ranks_every_set_of_features(cli, shared, tmp_path):
    data = shared / "data/faces/train"
    table = cli("experiment", "histograms", data, "--count", 40, "-o", "roc.svg").stdout
    areas = {row.split("|")[1].strip(): float(row.split("|")[2]) for row in table.splitlines()[2:]}
    assert {"RGB", "CGrads", "RGB + CEOM180", "RGB + CEOM90"} < areas.keys()
    assert areas["Our default, with cells"] > areas["RGB"]
    assert "False positive rate" in (tmp_path / "roc.svg").read_text()
