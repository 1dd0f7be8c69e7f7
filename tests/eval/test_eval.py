import json
import runpy

import numpy as np
import pytest

from streamface import Detections
from streamface_vision.scoring import BoxScore, MaskScore, calibration, sigmoid

A, B, SMALL, ELSEWHERE = [0, 0, 50, 50], [100, 0, 50, 50], [200, 0, 32, 32], [300, 300, 50, 50]


def judged(found, scores, boxes, tones=None):
    score = BoxScore(40)
    nothing_ignored = np.zeros(len(boxes), bool)
    score.add(Detections(found, scores), np.array(boxes), nothing_ignored, tones or [None] * 9)
    return score


def test_a_face_is_matched_once_and_small_ones_do_not_count():
    found = [A, A, SMALL, [400, 0, 20, 20], B]
    score = judged(found, [0.9, 0.8, 0.7, 0.6, 0.5], [A, B, SMALL], ["I", "VI", "I"])
    assert score.hits == [True, False, True]
    assert score.curve.average_precision == pytest.approx((1 + 2 / 3) / 2)
    assert score.recall_by_tone() == {"I-II": 1, "V-VI": 0}


def test_equal_scores_stand_or_fall_together():
    assert judged([A, ELSEWHERE], 1.0, [A]).curve.average_precision == 0.5


def test_finding_nothing_scores_nothing():
    score = judged([], 1.0, [A], ["I"])
    assert (score.curve.average_precision, score.recall, score.precision) == (0, 0, 0)
    assert score.recall_by_tone() == {"I-II": 0}


def test_masks_are_pooled_over_pixels():
    score = MaskScore()
    score.add(np.uint8([[128, 127, 255, 0]]), np.array([[True, True, False, False]]))
    score.add(np.uint8([[200, 200]]), np.array([[True, True]]))
    assert (score.curve.precision[127], score.curve.recall[127]) == (0.75, 0.75)


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=5000)
    hits = rng.random(5000) < sigmoid(3 * margins - 1)
    assert calibration(margins, hits) == pytest.approx((3, -1), abs=0.2)


@pytest.mark.data
def test_figures_agree_with_the_independent_scorer(shared):
    rng, score = np.random.default_rng(0), BoxScore(40)
    lines = (shared / "data/faces/dev/truth.jsonl").read_text().splitlines()
    truth, results = list(map(json.loads, lines)), []
    for row in truth:
        boxes = np.array([face["box"] for face in row["faces"]], float).reshape(-1, 4)
        noise = rng.uniform(0, 0.5, (2 * len(boxes), 1))
        found = boxes.repeat(2, axis=0)
        found[:, :2] += noise * found[:, 2:]
        scores = (1 - noise[:, 0] + rng.normal(0, 0.02, len(found))).round(2)
        detections = [{"box": b, "score": s} for b, s in zip(found.tolist(), scores, strict=True)]
        results.append({"source": row["image"], "detections": detections})
        ignored = np.array([face.get("ignore", False) for face in row["faces"]], bool)
        score.add(Detections(found, scores), boxes, ignored, [f.get("tone") for f in row["faces"]])
    expected = runpy.run_path(shared / "tools/score.py")["score"](truth, results)
    ours = {f"tone_{group}": share for group, share in score.recall_by_tone().items()}
    ours |= {"ap": score.curve.average_precision, "recall": score.recall}
    ours |= {"precision": score.precision}
    assert ours == pytest.approx({name: expected[name] for name in ours}, abs=0.0006)


def test_pipelines_side_by_side_with_their_own_settings(cli, photo, portrait_face, tmp_path):
    faces = [{"box": [*portrait_face], "tone": "II"}, {"box": [290, 0, 45, 45]}]
    (tmp_path / "truth.jsonl").write_text(json.dumps({"image": photo.name, "faces": faces}))
    scored = cli("eval", ".", "fast", "detect", "min_score=1", "--grey", "--plot", "curves.svg")
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in scored.stdout.splitlines()
    )
    assert header == ["pipeline", "objects", "ap", "precision", "recall", "tone_I-II", "ms"]
    assert [(row[0], row[2], row[4]) for row in rows] == [
        ("fast", "0.500", "0.500"),
        ("fast (grey)", "0.500", "0.500"),
        ("detect min_score=1", "0.500", "0.000"),
        ("detect min_score=1 (grey)", "0.500", "0.000"),
    ]
    assert "fast (grey)" in (tmp_path / "curves.svg").read_text()


def test_a_video_is_judged_at_its_labelled_frames(cli, clip, tmp_path):
    rows = [{"frame": i, "faces": [{"box": [118 - 2 * i, 46, 92, 110]}]} for i in (0, 12, 29)]
    (tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scored = json.loads(cli("eval", "boxes.jsonl", "fast", "--media", clip, "--json").stdout)
    assert (scored["objects"], scored["recall"], scored["precision"]) == (3, 1, 1)


def test_a_mask_is_not_judged_against_boxes(cli, photo, tmp_path):
    (tmp_path / "truth.jsonl").write_text(json.dumps({"image": photo.name, "faces": []}))
    assert "skin ends in a mask" in cli("eval", ".", "skin", status=2).stderr
