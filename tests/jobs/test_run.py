"""`streamface run`: what it writes, where, and what it refuses."""

import json
import os
import shutil

import av
import pytest

from streamface.jobs.targets import Claim, Target


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_the_main_job(cli, clip, tmp_path, read_jsonl):
    outputs = ["-o", "new/out.mp4", "-o", "out.jsonl", "-o", "out.csv"]
    done = cli("run", "annotate", "-i", clip, *outputs, "--profile")
    assert names(tmp_path) == ["new/out.mp4", "out.csv", "out.jsonl"]
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert [[face["track"] for face in row["detections"]] for row in rows] == [[1]] * 30
    with av.open(tmp_path / "new/out.mp4") as video:
        assert len(list(video.decode(video=0))) == 30
    assert not done.stdout
    assert "faces.verify" in done.stderr
    assert "30 frames in" in done.stderr


def test_the_demo(cli, tmp_path, read_jsonl):
    cli("demo", "-o", "demo.jsonl")
    tracks = {
        tuple(sorted(face["track"] for face in row["detections"]))
        for row in read_jsonl(tmp_path / "demo.jsonl")
    }
    assert tracks == {(1, 2)}


def test_stages_that_feed_only_unused_sinks_do_not_run(cli, photo):
    done = cli("run", "annotate", "-i", photo, "-o", "-", "--profile")
    assert json.loads(done.stdout)["detections"][0]["track"] is None
    assert "drawn" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-i missing.mp4 -o out/a.mp4", 2, "missing.mp4"),
        ("-i text.mp4 -o out/a.mp4 -o out/a.jsonl", 1, "text.mp4"),
        ("-o a.mp4", 2, "there is no input"),
        ("-i a.mp4 -o a.xyz", 2, "cannot write a.xyz"),
        ("-i a.mp4 -o text.mp4", 2, "exists; add --overwrite"),
        ("-i a.mp4 -o ./a.mp4 --overwrite", 2, "inputs are never replaced"),
        ("-i a.mp4 -i text.mp4 -o out.mp4", 2, "put {name} in its name"),
        ("-i a.mp4 -o {nmae}.mp4", 2, "{nmae} is unknown"),
        ("-i a.mp4 -o lables=x.jsonl", 2, "Did you mean 'labels'"),
        ("-i a.mp4 -o x.mp4 --set verify.model=none.onnx", 2, "there is no file none.onnx"),
    ],
)
def test_a_wrong_call_gives_one_message_and_writes_nothing(
    cli, clip, tmp_path, arguments, status, message
):
    shutil.copy(clip, tmp_path / "a.mp4")
    (tmp_path / "text.mp4").write_text("not a video")
    done = cli("run", "annotate", *arguments.split(), status=status)
    [line] = done.stderr.splitlines()
    assert message in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "text.mp4"]


def test_a_failed_run_leaves_the_old_output_and_keeps_what_it_wrote(cli, clip, tmp_path):
    (tmp_path / "bad.py").write_text("""
from streamface import Detections, Frame, Stage

class Bad(Stage):
    def process(self, frame: Frame) -> Detections:
        return Detections([0, 0, 9, 9 / (20 - frame.index)])
""")
    (tmp_path / "p.yaml").write_text("stages: {a: {use: decode}, b: {use: bad}, c: {use: export}}")
    (tmp_path / "out.jsonl").write_text("old")
    done = cli(
        "run",
        "p.yaml",
        "--plugin",
        "bad.py",
        "-i",
        clip,
        "-o",
        "out.jsonl",
        "--overwrite",
        status=1,
    )
    assert "stage 'b' (bad) failed at frame 20" in done.stderr
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert len((tmp_path / "out.partial.jsonl").read_text().splitlines()) == 20


def test_two_runs_never_write_one_file(cli, photo, tmp_path):
    claim = Claim(Target(str(tmp_path / "out.jsonl"), ".jsonl"))
    assert "another run" in cli("run", "detect", "-i", photo, "-o", "out.jsonl", status=2).stderr
    claim.abandon(keep=False)


@pytest.fixture
def archive(tmp_path, clip, photo):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name in ("a.mp4", "a.mov", "sub/a.mp4"):
        shutil.copy(clip, tmp_path / "in" / name)
    photo.rename(tmp_path / "in/b.png")
    (tmp_path / "in/notes.txt").write_text("no media")
    return tmp_path / "in"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_mirrors_its_tree_and_goes_on_past_a_bad_file(
    cli, archive, tmp_path, read_jsonl, jobs
):
    (archive / "0.mp4").write_text("not a video")
    outputs = ["-o", "out/{name}.jsonl", "-o", "out/all.csv", "-o", "-"]
    done = cli("run", "detect", "-i", "in", *outputs, "--jobs", jobs, status=1)
    assert "in/0.mp4" in done.stderr
    assert names(tmp_path / "out") == [
        "a.mov.jsonl",
        "a.mp4.jsonl",
        "all.csv",
        "b.jsonl",
        "sub/a.jsonl",
    ]
    sources = [json.loads(line)["source"] for line in done.stdout.splitlines()]
    assert sources == sorted(sources)
    assert len(sources) == len((tmp_path / "out/all.csv").read_text().splitlines()) - 1 == 91


def test_a_second_run_does_only_new_files_and_takes_no_output_for_an_input(cli, archive, clip):
    cli("run", "annotate", "-i", "in/sub")
    shutil.copy(clip, archive / "sub/new.mp4")
    assert "Skipped 1 input" in cli("run", "annotate", "-i", "in/sub", "--resume").stderr
    assert names(archive / "sub") == ["a.annotated.mp4", "a.mp4", "new.annotated.mp4", "new.mp4"]


def test_resume_adds_new_inputs_to_a_collecting_file(cli, archive, tmp_path, read_jsonl):
    call = ["run", "detect", "-i", "in", "-o", "out/all.jsonl", "--resume"]
    cli(*call)
    before = read_jsonl(tmp_path / "out/all.jsonl")
    shutil.copy(archive / "b.png", archive / "a0.png")
    assert "Skipped 4 inputs" in cli(*call).stderr
    *same, added = read_jsonl(tmp_path / "out/all.jsonl")
    assert (same, added["source"]) == (before, "in/a0.png")
    assert names(tmp_path / "out") == ["all.jsonl"]


def test_resume_does_not_take_a_file_that_was_being_replaced_for_finished(cli, clip, tmp_path):
    (tmp_path / "out.jsonl").write_text("old")
    os.utime(tmp_path / "out.jsonl", (0, 0))
    (tmp_path / "out.partial.jsonl").write_text("begun")
    done = cli("run", "detect", "-i", clip, "-o", "out.jsonl", "--resume", status=2)
    assert "add --overwrite again" in done.stderr
