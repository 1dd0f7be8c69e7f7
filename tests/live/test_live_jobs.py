import csv
import json
import signal
import subprocess
import threading
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from live_rig import Running, cheap_pipeline, frame_times, free_port, lines_of

import streamface
from streamface import Frame, Input, Source, Stage
from streamface_media.recording import Native, Recording

LOOP = ("--set", "video.loop=true")
slow = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    cheap = cheap_pipeline(tmp_path)
    return lambda *arguments, **options: Running(tmp_path, *cheap, *arguments, **options)


def test_a_slow_stage_drops_frames_and_the_track_lives_on(cli, clip, tmp_path):
    settings = "--set", "video.pace=true", "--set", "faces.seconds=0.1", "--set", "faces.note=Hm."
    done = cli("run", *cheap_pipeline(tmp_path), "-i", f"door={clip}", *settings)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(lines) < 20 and lines[-1]["frame"] == 29
    assert all(line["time"] == pytest.approx(line["frame"] / 30, abs=1e-3) for line in lines)
    assert {(line["source"], line["detections"][0]["track"]) for line in lines} == {("door", 1)}
    assert f"{30 - len(lines)} dropped" in done.stderr
    assert done.stderr.count("door: Hm.") == 1


def test_files_roll_over_together_also_within_a_second(start, clip, tmp_path):
    rolls = "--set", "movie.roll_every=0.3", "--set", "labels.roll_every=0.3"
    with start("-i", clip, *LOOP, *rolls, "-o", "out/{time}.mp4", "-o", "out/{time}.jsonl") as run:
        run.until(lambda: list(tmp_path.glob("out/*_2.jsonl")))
        run.stop()
    times = []
    for movie in sorted(tmp_path.glob("out/*.mp4")):
        lines = lines_of(movie.with_suffix(".jsonl"))
        assert len(frame_times(movie)) == len(lines) > 0
        times += [line["time"] for line in lines]
    assert all(earlier < later for earlier, later in pairwise(times))
    assert not [*tmp_path.glob("out/*partial*"), *tmp_path.glob("out/.*")]


@slow
@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_a_recording_survives_a_kill_and_is_not_replaced(start, clip, tmp_path, ending):
    arguments = "-i", clip, *LOOP, "-o", f"a.{ending}", "-o", "a.jsonl", "--overwrite"
    with start(*arguments) as run:
        run.until(lambda: any(line["time"] > 3 for line in lines_of(tmp_path / "a.partial.jsonl")))
        run.stop(signal.SIGKILL, -signal.SIGKILL)
    times = [line["time"] for line in lines_of(tmp_path / "a.partial.jsonl")]
    assert frame_times(tmp_path / f"a.partial.{ending}")[-1] > times[-1] - times[0] - 1.5
    with start(*arguments) as again:
        assert "only copy" in again.ended(2)


def test_inputs_share_files_and_a_dead_one_stops_nothing(start, clip, tmp_path):
    dead = f"gate=rtsp://admin:hush hush@127.0.0.1:{free_port()}/gate"
    inputs = "-i", f"door={clip}", "-i", f"yard={clip}", "-i", dead
    outputs = "-o", "{time}.csv", "-o", "all.events.jsonl", "-o", "{name}.mp4"
    with start(*inputs, *LOOP, *outputs, "--set", "labels.roll_every=0.5") as run:
        run.until(lambda: len(list(tmp_path.glob("*.csv"))) > 2 and "gate: lost" in run.said)
        run.until(lambda: len(list(tmp_path.glob("*.partial.mp4"))) == 3)
        said = run.stop(signal.SIGTERM)
    tables = sorted(tmp_path.glob("*.csv"))
    rows = [row for path in tables for row in csv.DictReader(path.read_text().splitlines())]
    assert {row["source"] for row in rows} == {"door", "yard"}
    assert sum(len(frame_times(path)) for path in tmp_path.glob("*.mp4")) == len(rows)
    assert sorted(path.name for path in tmp_path.glob("*.mp4")) == ["door.mp4", "yard.mp4"]
    events = lines_of(tmp_path / "all.events.jsonl")
    assert [(event["source"], event["event"]) for event in events] == [("gate", "lost")]
    assert said.count("gate: lost") == 1 and "hush" not in said
    assert not list(tmp_path.glob("*partial*"))


def test_only_lines_can_be_shared(start, clip):
    with start("-i", f"a={clip}", "-i", f"b={clip}", *LOOP, "-o", "all.coco.json") as run:
        assert "put {name} in its name" in run.ended(2)


def test_a_closed_pipe_ends_the_run_and_finishes_the_recording(start, clip, tmp_path):
    inputs = "-i", f"a={clip}", "-i", f"b={clip}", "--set", "faces.boxes=100"
    with start(*inputs, *LOOP, "-o", "-", "-o", "{name}.mp4", stdout=subprocess.PIPE) as run:
        sources = set()
        while len(sources) < 2:  # each line is longer than a pipe writes at once
            sources.add(json.loads(run.process.stdout.readline())["source"])
        run.process.stdout.close()
        assert "Standard output was closed" in run.ended()
    assert frame_times(tmp_path / "a.mp4") and frame_times(tmp_path / "b.mp4")


def test_a_stalled_pipe_holds_up_neither_files_nor_the_exit(start, clip, tmp_path):
    arguments = "-i", clip, *LOOP, "--set", "faces.boxes=100", "-o", "-", "-o", "all.jsonl"
    with start(*arguments, stdout=subprocess.PIPE) as run:
        run.until(lambda: len(lines_of(tmp_path / "all.partial.jsonl")) > 30)
        assert ", 0 dropped" not in run.stop()
        assert run.process.stdout.read().count(b"\n") < 15
    assert len(lines_of(tmp_path / "all.jsonl")) > 30


def test_a_recording_keeps_its_pace_after_a_night_without_frames(tmp_path):
    class Camera(Source):
        def inputs(self, location):
            return [Input(location, "camera", "camera", live=True)]

        def read(self):
            recording = Recording((64, 48), time_base=Fraction(1, 10**7))
            for index, time in enumerate([0, 50_000, 50_001]):
                native = Native(recording, Fraction(time), Fraction(1))
                pixels = np.zeros((48, 64, 3), np.uint8)
                yield Frame((pixels,), index=index, time=native.time, native=native)
                taken.acquire()

    class Take(Stage):
        def process(self) -> None:
            taken.release()

    taken = threading.Semaphore(0)
    stages = {"video": {"use": Camera}, "take": {"use": Take}, "movie": {"use": "encode"}}
    streamface.build(stages).run("camera", tmp_path / "a.mp4")
    assert frame_times(tmp_path / "a.mp4") == [0, 3600, 3601]
