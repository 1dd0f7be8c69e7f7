import signal
from itertools import pairwise

import av
import pytest
from live_rig import MEDIAMTX, PASSWORD, Running, Server, cheap_pipeline, frame_times, lines_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not MEDIAMTX, reason="needs MediaMTX")]


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def start(tmp_path):
    cheap = cheap_pipeline(tmp_path)
    return lambda *arguments, **options: Running(tmp_path, *cheap, *arguments, **options)


def await_frames(run, path, count=15):
    before = len(lines_of(path))
    run.until(lambda: len(lines_of(path)) >= before + count)


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])
def test_a_stream_comes_back_after_a_restart_and_a_stall(server, start, clip, tmp_path, scheme):
    server.publish(clip, "door")
    outputs, labels = ("-o", "a.mp4", "-o", "a.jsonl", "-o", "a.events.jsonl"), "a.partial.jsonl"
    with start("-i", server.url("door", scheme), *outputs, "--set", "video.timeout=2") as run:
        await_frames(run, tmp_path / labels)
        pauses = signal.SIGSTOP, signal.SIGCONT
        stall, resume = (lambda n=n: server.process.send_signal(n) for n in pauses)
        for leave, come_back in [(server.kill, server.start), (stall, resume)]:
            losses = run.said.count(": lost")
            leave()
            run.until(lambda: run.said.count(": lost") > losses)  # noqa: B023
            come_back()
            await_frames(run, tmp_path / labels)
        stall()
        run.stop()
    lines = lines_of(tmp_path / "a.jsonl")
    assert all(a["time"] <= b["time"] and a["frame"] < b["frame"] for a, b in pairwise(lines))
    assert len({line["detections"][0]["track"] for line in lines}) >= 3
    assert len(frame_times(tmp_path / "a.mp4")) == len(lines)
    events = [event["event"] for event in lines_of(tmp_path / "a.events.jsonl")]
    assert " ".join(events).count("lost regained") >= 2


def test_a_refused_login_is_given_up_while_the_others_go_on(server, start, clip, tmp_path):
    server.publish(clip, "locked")
    inputs = [
        *("-i", "good=" + server.url("locked", login="viewer:${CAMERA_PASSWORD}")),
        *("-i", "typed=" + server.url("locked", login=f"viewer:{PASSWORD}")),
        *("-i", "bad=" + server.url("locked", login="viewer:hush")),
    ]
    with start(*inputs, "-o", "all.jsonl", environment={"CAMERA_PASSWORD": PASSWORD}) as run:
        run.until(lambda: "bad refused the login" in run.said)
        labels = tmp_path / "all.partial.jsonl"
        run.until(lambda: {line["source"] for line in lines_of(labels)} == {"good", "typed"})
        said = run.stop(status=1) + (tmp_path / "all.jsonl").read_text()
    assert "hush" not in said and "s3cr" not in said


@pytest.mark.parametrize("direction", ["-i", "-o"])
def test_a_refused_login_ends_the_run(server, start, clip, direction):
    url = server.url("locked", login="viewer:hush")
    played = ("-i", clip, "--set", "video.loop=true") * (direction == "-o")
    with start(direction, url, *played) as run:
        said = run.ended(1)
    assert "refused the login" in said and "hush" not in said


@pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])
def test_streaming_out_outlasts_the_server(server, start, clip, tmp_path, scheme):
    def watched_size():
        try:
            with av.open(server.url("out"), options={"rtsp_transport": "tcp"}, timeout=10) as seen:
                return next(seen.decode(video=0)).to_ndarray(format="rgb24").shape
        except av.FFmpegError:
            return None

    outputs = "-o", server.url("out", scheme), "-o", "a.jsonl"
    with start("-i", clip, "--set", "video.loop=true", *outputs) as run:
        assert run.until(watched_size) == (240, 320, 3)
        server.kill()
        run.until(lambda: ": lost" in run.said)
        await_frames(run, tmp_path / "a.partial.jsonl")
        server.start()
        run.until(watched_size)
        server.process.send_signal(signal.SIGSTOP)
        await_frames(run, tmp_path / "a.partial.jsonl")
        assert "regained" in run.stop()
