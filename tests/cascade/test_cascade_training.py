import json

import cv2
import numpy as np
import pytest

import streamface
from streamface import StreamfaceError, iou
from streamface_cascade.training import stagewise
from streamface_cascade.training.commands import haar

QUICK = ["--stages", "4", "--samples", "300", "--height", "16"]


def scene(rng):
    """A ring with a bar through it, among strokes."""
    picture = np.full((100, 120, 3), rng.integers(60, 160), np.uint8)
    for _ in range(25):
        ends = rng.integers(120, size=(2, 2)).tolist()
        cv2.line(picture, *ends, rng.integers(256, size=3).tolist(), 2)
    radius = int(rng.integers(13, 22))
    x, y = rng.integers(radius, 100 - radius, 2).tolist()
    cv2.circle(picture, (x, y), radius, (240, 240, 240), -1)
    cv2.circle(picture, (x, y), radius - 2, (20, 20, 200), 4)
    cv2.line(picture, (x - radius, y), (x + radius, y), (10, 10, 10), 3)
    return picture, [x - radius, y - radius, 2 * radius, 2 * radius]


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("signs"), np.random.default_rng(0)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "sign"}]}
    for number in range(40):
        picture, box = scene(rng)
        cv2.imwrite(str(folder / f"{number}.png"), picture)
        coco["images"].append({"id": number, "file_name": f"{number}.png"})
        coco["annotations"].append(
            {"id": number, "image_id": number, "category_id": 1, "bbox": box}
        )
    (folder / "signs.coco.json").write_text(json.dumps(coco))
    return folder / "signs.coco.json"


@pytest.mark.slow
def test_a_new_object_is_learnt_and_its_detector_file_runs(cli, signs, tmp_path):
    edge = ["--edge-height", "24", "--edge-stages", "3", "--edge-samples", "300"]
    said = cli("train", "combined-cascade", signs, "-o", "my signs.yaml", *QUICK, *edge).stderr
    assert "Haar stage 1 of 4" in said
    assert sorted(each.name for each in tmp_path.iterdir()) == ["my signs.npz", "my signs.yaml"]

    detector = streamface.load("detect", detector=tmp_path / "my signs.yaml")
    rng = np.random.default_rng(99)
    for number in range(5):
        picture, box = scene(rng)
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
        (result,) = detector.results(tmp_path / f"{number}.png")
        assert result.detections.labels[0] == "sign"
        assert iou(result.detections.boxes[:1], np.array([box]))[0, 0] > 0.6


@pytest.mark.slow
def test_a_resumed_run_gives_the_model_of_an_unbroken_one(signs, tmp_path, monkeypatch, capsys):
    def train(name):
        haar.main([str(signs), "-o", str(tmp_path / f"{name}.yaml"), *QUICK], standalone_mode=False)
        return dict(np.load(tmp_path / f"{name}.npz"))

    def interrupt(_message):
        raise InterruptedError

    with monkeypatch.context() as patched, pytest.raises(InterruptedError):
        patched.setattr(stagewise, "say", interrupt)
        train("resumed")
    resumed = train("resumed")
    said = capsys.readouterr().err
    assert "Resuming from" in said
    assert "stage 1 of" not in said
    np.testing.assert_equal(resumed, train("unbroken"))

    stages = {"find": {"use": "edge-cascade", "model": tmp_path / "resumed.npz"}}
    with pytest.raises(StreamfaceError, match="is a model for haar-cascade, not for edge-cascade"):
        streamface.build(stages).detect(np.zeros((40, 40, 3), np.uint8))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--height", "100"], "Only 0 labelled objects of 100 pixels or more"),
        (["--part", 0, 0, 0.1, 0.1], "too small to learn from"),
        (["--part", 10, 10, 24, 24], "fractions of the object's box"),
    ],
)
def test_what_cannot_be_learnt_is_refused(cli, signs, tmp_path, options, message):
    assert message in cli("train", "haar-cascade", signs, "-o", "s.yaml", *options, status=2).stderr
    assert not list(tmp_path.iterdir())
