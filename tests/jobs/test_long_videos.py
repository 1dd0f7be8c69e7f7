"""Videos that are cut into segments: seams, checkpoints, killed runs and clusters."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import av
import cv2
import numpy as np
import pytest

import streamface
from streamface import iou
from streamface_vision.boxes import grown

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]

RATE, SECONDS = 5, 130
OUTPUTS = ("-o", "out/a.mp4", "-o", "out/a.jsonl")
SNAG = """
import os, signal, time
from pathlib import Path
from streamface import Detections, Frame, Stage

class Snag(Stage):
    '''The first time that it meets frame 400, it waits there or kills its process.'''
    kill: bool = False

    def process(self, frame: Frame, detections: Detections) -> Detections:
        if frame.index == 400 and not Path("reached").exists():
            Path("reached").touch()
            os.kill(os.getpid(), signal.SIGKILL) if self.kill else self.context.stop.wait(60)
        return detections
"""
PIPELINE = """
stages:
  video: {use: decode}
  faces: {include: fast, in: {known: previous.tracks}}
  snag: {use: snag}
  tracks: {use: track}
  whole: {use: follow-back}
  drawn: {use: draw}
  movie: {use: encode}
  labels: {use: export}
"""


@pytest.fixture(scope="module")
def long_video(tmp_path_factory, portrait):
    """With sound. One face sways throughout, and a second comes and goes."""
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    face = cv2.resize(portrait[20:220, 140:300], (64, 80), interpolation=cv2.INTER_AREA)
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", RATE, {"preset": "veryfast", "g": "20"})
        video.codec_context.width, video.codec_context.height = 192, 96
        sound = container.add_stream("aac", 8000, layout="mono")
        for index in range(RATE * SECONDS):
            picture = np.tile(np.linspace(60, 200, 192).astype(np.uint8)[:, None], (96, 1, 3))
            left = round(20 + 15 * np.sin(index / 9))
            picture[8:88, left : left + 64] = face
            if index % 110 > 30:
                picture[8:88, 120:184] = face[:, ::-1]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 1600), np.float32), "fltp", "mono")
            samples.rate, samples.pts = 8000, 1600 * index
            container.mux(sound.encode(samples))
        container.mux([*video.encode(), *sound.encode()])
    return path


@pytest.fixture(scope="module")
def whole(long_video):
    return [result.detections for result in streamface.load("detect").results(long_video)]


@pytest.fixture
def job(tmp_path, long_video):
    (tmp_path / "snag.py").write_text(SNAG)
    (tmp_path / "p.yaml").write_text(PIPELINE)
    return ["run", "p.yaml", "--plugin", "snag.py", "-i", long_video, *OUTPUTS]


@pytest.fixture
def check_result(tmp_path, long_video, whole, read_jsonl):
    def check():
        assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.jsonl", "a.mp4"]
        assert times(tmp_path / "out/a.mp4") == pytest.approx(times(long_video), abs=1e-3)
        assert times(tmp_path / "out/a.mp4", "audio") == pytest.approx(times(long_video, "audio"))
        rows, id_pairs, agreed = read_jsonl(tmp_path / "out/a.jsonl"), set(), 0
        assert [row["frame"] for row in rows] == list(range(RATE * SECONDS))
        for row, expected in zip(rows, whole, strict=True):
            for face in row["detections"]:
                overlaps = iou(np.array([face["box"]]), expected.boxes)[0]
                agreed += overlaps.max(initial=0) > 0.7
                id_pairs.add((face["track"], expected.tracks[overlaps.argmax()]))
        assert agreed >= 0.99 * sum(map(len, whole))
        assert len(id_pairs) == len(dict(id_pairs)) == len({other for _, other in id_pairs}) > 3

    return check


def times(path, kind="video"):
    with av.open(path) as container:
        return [frame.time for frame in container.decode(**{kind: 0})]


@contextmanager
def started(folder, module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and (path.name == "reached" or path.stat().st_size)):
        assert time.monotonic() < deadline, f"{path} never came"
        time.sleep(0.05)


def stopped(folder, job, number):
    with started(folder, "streamface", *job) as process:
        wait_for(folder / "reached")
        time.sleep(0.5)
        process.send_signal(number)
        return process.wait(60)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cut_run_agrees_with_a_whole_one(cli, job, tmp_path, check_result, jobs):
    (tmp_path / "reached").touch()
    cli(*job, "--jobs", jobs)
    check_result()


@pytest.mark.parametrize(("first", "second"), [(1, 1), (1, 2), (2, 1)])
def test_resume_after_kill_9(cli, job, tmp_path, check_result, first, second):
    stopped(tmp_path, [*job, "--jobs", first], signal.SIGKILL)
    done = cli(*job, "--resume", "--jobs", second)
    check_result()
    if first == 1:
        assert "330 frames in" in done.stderr, "two segments were kept"


def test_ctrl_c_leaves_what_plays_and_can_be_resumed(cli, job, tmp_path, check_result):
    assert stopped(tmp_path, job, signal.SIGINT) == 130
    assert 380 < len(times(tmp_path / "out/a.partial.mp4")) < 420
    cli(*job, "--resume")
    check_result()


def test_work_from_a_changed_pipeline_is_not_joined(cli, job, tmp_path, read_jsonl):
    stopped(tmp_path, job, signal.SIGKILL)
    cli(*job, "--resume", "--set", "verify.label=head")
    rows = read_jsonl(tmp_path / "out/a.jsonl")
    assert {face["label"] for row in rows for face in row["detections"]} == {"head"}


def test_a_killed_workers_piece_runs_again(cli, job, check_result):
    cli(*job, "--jobs", 2, "--set", "snag.kill=true")
    check_result()


def test_no_face_shows_at_a_seam(cli, long_video, whole, tmp_path):
    cli("run", "redact", "-i", long_video, "-o", "hidden.mp4", "--jobs", 2)
    videos = [
        streamface.build({"video": {"use": "decode"}}).results(path)
        for path in (long_video, tmp_path / "hidden.mp4")
    ]
    for before, after, faces in zip(*videos, whole, strict=True):
        middles = grown(faces.boxes, 0.6)
        details = [
            np.diff(each.frame.patches(middles, (16, 16)).astype(float), axis=1).std(axis=(1, 2, 3))
            for each in (before, after)
        ]
        assert (details[1] < 0.4 * details[0]).all(), before.frame.index


def test_a_dask_cluster_survives_a_killed_worker(cli, job, tmp_path, check_result):
    pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    local += ["--scheduler-file", contact]
    with started(tmp_path, "dask", "scheduler", "--port", 0, *local):
        wait_for(contact)
        with started(tmp_path.parent, "dask", "worker", "--nworkers", 2, "--nthreads", 1, *local):
            address = json.loads(contact.read_text())["address"]
            cli(*job, "--cluster", address, "--threads", 1, "--set", "snag.kill=true")
    assert (tmp_path / "reached").exists()
    check_result()
