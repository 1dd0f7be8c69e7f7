"""The network detectors, on photos and in video."""

import json

import cv2
import numpy as np
import pytest

import streamface
from streamface import Detections, Frame, Search, StreamfaceError, iou
from streamface.testing import check_stage, run_stage
from streamface_nets.sessions import load_network
from streamface_nets.stages import MODELS, ScanNet, VerifyNet
from streamface_nets.yunet import Yunet

BOTH = pytest.mark.parametrize("detector", ["fast", "accurate"])


def only_box(found):
    assert len(found) == 1, found
    return found.boxes


@BOTH
@pytest.mark.parametrize("zoom", [0.25, 1, 3])
def test_a_face_is_found_at_any_size(detector, zoom, portrait, portrait_face):
    photo = cv2.resize(portrait[:260, :400], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    found = streamface.load(detector).detect(photo, "rgb")
    assert iou(only_box(found), zoom * portrait_face[None]) > 0.6


@BOTH
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda rgb: rgb // 6, id="dark"),
        pytest.param(lambda rgb: (rgb * (0.5, 0.8, 1)).astype(np.uint8), id="cast"),
        pytest.param(lambda rgb: cv2.blur(rgb, (15, 3)), id="blur"),
        pytest.param(lambda rgb: rgb[:, 200:], id="cut by the edge"),
        pytest.param(lambda rgb: rgb[60:180, 170:280], id="fills the frame"),
        pytest.param(
            lambda rgb: cv2.warpAffine(rgb, cv2.getRotationMatrix2D((220, 120), 35, 1), (400, 260)),
            id="tilted",
        ),
    ],
)
def test_a_face_is_found_in_poor_footage(detector, spoil, portrait):
    found = streamface.load(detector).detect(spoil(portrait[:260, :400]), "rgb")
    assert 80 < only_box(found)[0, 3] < 140


def test_small_faces_are_found_all_over_a_large_frame(portrait):
    small = cv2.resize(portrait[:250, 100:350], (68, 68), interpolation=cv2.INTER_AREA)
    frame = np.full((1080, 1920, 3), 90, np.uint8)
    for left in range(0, 1850, 230):
        frame[left // 2 : left // 2 + 68, left : left + 68] = small
    assert len(streamface.load("fast", min_face=24).detect(frame, "rgb")) == 9
    assert len(streamface.load("fast").detect(frame, "rgb")) == 0


def test_the_scan_looks_only_where_it_is_told(portrait, portrait_face):
    regions = [[[150, 50, 150, 150]], [[300, 300, 200, 200]], []]
    searches = [Search(np.reshape(each, (-1, 4)), Detections()) for each in regions]
    found = run_stage(ScanNet(min_face=40), [portrait] * 3, search=searches)
    assert [(iou(each.boxes, portrait_face[None]) > 0.5).any() for each in found] == [1, 0, 0]


def test_the_verifier_corrects_a_box_and_refuses_scenery(portrait, portrait_face):
    candidates = Detections([portrait_face + np.array([22, -20, 10, 12]), (380, 60, 90, 110)])
    [found] = run_stage(VerifyNet(), [Frame((portrait,))], candidates=[candidates])
    assert iou(only_box(found), portrait_face[None]) > 0.7


def test_in_video_most_frames_are_not_scanned_and_none_misses_the_face(clip):
    results = list(streamface.load("detect").results(clip))
    assert sum(len(result["watch"].regions) > 0 for result in results) <= 7
    assert all(len(result.detections) == 1 for result in results)


def test_a_calm_face_is_confirmed_in_every_other_frame_and_its_box_keeps_up(clip):
    usual, always = (
        list(streamface.load("detect", settings).results(clip))
        for settings in ({}, {"watch.coast": 0})
    )
    assert 0.45 < np.mean([len(result["verify"]) for result in usual]) < 0.65
    for ours, theirs in zip(usual, always, strict=True):
        assert iou(only_box(ours.detections), only_box(theirs.detections)) > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"scan.model": MODELS / "verify.onnx"},
            "a verify network, where a scan network is needed",
        ),
        ({"verify.model": __file__}, "damaged, or not an ONNX model"),
        ({"scan.provider": "Quantum"}, "no provider 'Quantum'.*CPUExecutionProvider"),
    ],
)
def test_wrong_models_and_providers_are_named(settings, message, portrait):
    with pytest.raises(StreamfaceError, match=message):
        streamface.load("fast", settings).detect(portrait)


@pytest.mark.data
@pytest.mark.parametrize("model", ["face_detection_yunet_2023mar.onnx", "yunet_s_dynamic.onnx"])
def test_yunet_gives_a_box_and_five_landmarks(model, shared, portrait, portrait_face):
    wide = np.hstack([np.zeros((512, 700, 3), np.uint8), portrait])
    yunet = streamface.load("yunet", model=shared / "data/peer-models" / model, min_face=20)
    found = yunet.detect(wide, "rgb")
    assert iou(only_box(found), portrait_face[None] + (700, 0, 0, 0)) > 0.7
    check_stage(Yunet(model=shared / "data/peer-models" / model))
    left, top, right, bottom = found.xyxy[0]
    assert ((found.landmarks > (left, top)) & (found.landmarks < (right, bottom))).sum() == 10


def test_yunet_says_what_to_do_without_its_download(cli, photo, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    done = cli("run", "detect", "-i", photo, "--set", "detector=yunet", status=1)
    assert "--set model=PATH" in done.stderr


@pytest.mark.slow
def test_training_the_networks_gives_a_working_detector(cli, tmp_path, photo, portrait_face):
    pytest.importorskip("torch")
    row = {"image": photo.name, "faces": [{"box": portrait_face.tolist()}]}
    (tmp_path / "truth.jsonl").write_text(json.dumps(row))
    cli("train", "scan-net", "truth.jsonl", "-o", "nets/scan.onnx", "--steps", 150)
    verify = ["--scan", "nets/scan.onnx", "--steps", 100, "--label", "pilot"]
    cli("train", "verify-net", "truth.jsonl", "-o", "nets/mine.yaml", *verify)
    assert {path.name for path in (tmp_path / "nets").iterdir()} == {
        "scan.onnx",
        "mine.onnx",
        "mine.yaml",
    }
    mine = streamface.load(tmp_path / "nets/mine.yaml", min_face=60)
    best = mine.detect(cv2.imread(str(photo)))[:1]
    assert best.labels.tolist() == ["pilot"]
    assert iou(best.boxes, portrait_face[None]) > 0.4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scan", "verify"])
def test_folding_the_first_convolution_changes_no_answer(kind, tmp_path, monkeypatch, portrait):
    pytest.importorskip("torch")
    from streamface_nets.training import export, networks

    network = networks.Scanner() if kind == "scan" else networks.Verifier()
    pixels = np.stack([portrait[top : top + 40, 200:240] for top in (60, 100, 140)])
    export.export(network, kind, folded := tmp_path / "folded.onnx", [pixels])
    monkeypatch.setattr(export, "fold_first_convolution", lambda graph: None)
    export.export(network, kind, plain := tmp_path / "plain.onnx", [pixels])
    assert load_network(folded)(pixels)[0] == pytest.approx(load_network(plain)(pixels)[0])
