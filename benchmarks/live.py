"""Live streams from MediaMTX: latency, drops, CPU, recovery and exit; memory with --memory.

This file is also the plugin with which the runs log each of their frames.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from streamface import hookimpl

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1] / "tests/live")]
import av
from common import pan_clip, parser, print_table
from live_rig import Running, Server, cheap_pipeline, frame_times, lines_of, until

SECONDS, WARM_UP_FRAMES = 8, 30
PEER = """
import argparse, sys, time, cv2
sys.path.append(sys.argv[1])
import peers
cv2.setNumThreads(1)
detect, spent = peers.yunet(argparse.Namespace(threads=1, min_score=0.6)), []
capture = cv2.VideoCapture(sys.argv[2])
for _ in range(int(sys.argv[3])):
    detect(cv2.resize(capture.read()[1], None, fx=0.5, fy=0.5))
    spent.append(time.process_time())
print(1000 * (spent[-1] - spent[30]) / (len(spent) - 31))
"""


@hookimpl
@contextmanager
def streamface_observe(job):
    def log(run, packet):
        line = {
            "source": run.context.input.label,
            "clock": time.monotonic(),
            "latency": 1000 * (time.perf_counter() - packet.born),
            "dropped": run.dropped,
            "cpu": time.process_time(),
        }
        file.write(json.dumps(line) + "\n")

    with open("frames.jsonl", "w", buffering=1) as file:
        yield log


def as_camera(source: Path, target: Path, size: tuple[int, int] = (1280, 720)) -> Path:
    """Up to ten seconds as a camera sends them: 30 a second, no B-frames, a keyframe every 2 s."""
    if not target.exists():
        with av.open(source) as reading, av.open(target, "w") as writing:
            stream = writing.add_stream("libx264", 30, {"preset": "veryfast", "bf": "0", "g": "60"})
            stream.codec_context.width, stream.codec_context.height = size
            for index, frame in zip(range(300), reading.decode(video=0), strict=False):
                frame.pts, frame.time_base, frame.pict_type = (
                    index,
                    1 / stream.codec_context.rate,
                    0,
                )
                writing.mux(stream.encode(frame))
            writing.mux(stream.encode())
    return target


@contextmanager
def logged(*arguments: object) -> Iterator[tuple[Running, Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call = [*cheap_pipeline(folder), *arguments[1:]] if arguments[0] == "cheap" else arguments
        with Running(folder, *call, "--plugin", Path(__file__).resolve()) as run:
            run.until(lambda: lines_of(folder / "frames.jsonl"))
            yield run, folder


def steady(name: str, urls: list[str], *arguments: object) -> list[object]:
    """A row: the rate, drops in the first second and after it, latency, and CPU a frame."""
    inputs = [word for number, url in enumerate(urls) for word in ("-i", f"{number}={url}")]
    with logged(*arguments, *inputs, "-o", "a.jsonl") as (run, folder):
        time.sleep(SECONDS + 2)
        run.stop()
        lines = lines_of(folder / "frames.jsonl")
    feeds = [[each for each in lines if each["source"] == str(n)] for n in range(len(urls))]
    began = max(feed[0]["clock"] for feed in feeds) + WARM_UP_FRAMES / 30
    early = sum(next(each for each in feed if each["clock"] >= began)["dropped"] for feed in feeds)
    lines = [each for each in lines if each["clock"] >= began]
    latencies = [each["latency"] for each in lines]
    return [
        name,
        f"{(len(lines) - 1) / (lines[-1]['clock'] - lines[0]['clock']):.1f}",
        early,
        sum(feed[-1]["dropped"] for feed in feeds) - early,
        f"{np.percentile(latencies, 95):.1f}",
        f"{max(latencies):.1f}",
        f"{1000 * (lines[-1]['cpu'] - lines[0]['cpu']) / (len(lines) - 1):.1f}",
    ]


def throughput(options: argparse.Namespace, server: Server) -> Iterator[list[object]]:
    url = server.url("door")
    for detector in options.detectors:
        yield steady(f"`{detector}`", [url], "webcam", "--set", f"detector={detector}")
    call = [options.peer_python, "-c", PEER, options.shared / "tools", url, str(30 * SECONDS)]
    tcp = {"OPENCV_FFMPEG_CAPTURE_OPTIONS": "rtsp_transport;tcp", "OPENCV_FFMPEG_LOGLEVEL": "-8"}
    cpu = float(subprocess.check_output(call, env=os.environ | tcp))
    yield ["Half-size YuNet loop", *[""] * 5, f"{cpu:.1f}"]
    yield steady("`fast`, four streams", [url] * 4, "webcam")
    yield steady("A stage of 100 ms", [url], "cheap", "--set", "faces.seconds=0.1")


def recovery(server: Server) -> Iterator[list[object]]:
    def stall() -> None:
        server.process.send_signal(signal.SIGSTOP)

    def resume() -> None:
        server.process.send_signal(signal.SIGCONT)

    with logged("cheap", "-i", server.url("door"), "-o", "a.mp4") as (run, folder):

        def clocks_after(moment: float) -> list[float]:
            return [e["clock"] for e in lines_of(folder / "frames.jsonl") if e["clock"] > moment]

        outages = {"restarted": (server.kill, server.start), "stalled": (stall, resume)}
        for name, (leave, come_back) in outages.items():
            leave()
            time.sleep(5)
            back = time.monotonic()
            come_back()
            clocks = until(lambda: clocks_after(back)[9:])  # noqa: B023
            yield [f"Ten frames after a {name} server's return", f"{clocks[0] - back:.2f}"]
        stall()
        time.sleep(0.2)
        pressed = time.monotonic()
        run.stop()
        seconds = time.monotonic() - pressed
        played, done = len(frame_times(folder / "a.mp4")), len(lines_of(folder / "frames.jsonl"))
        yield [f"Ctrl-C while it is stalled; {played} of {done} frames play", f"{seconds:.2f}"]


def memory(server: Server, minutes: int) -> Iterator[list[object]]:
    outputs = "-o", "{time}.mp4", "-o", "{time}.jsonl", "--set", "movie.roll_every=60"
    arguments = "cheap", "-i", server.url("door"), "--set", "faces.seconds=0.1", *outputs
    with logged(*arguments, "--preview") as (run, folder):
        seen = 0
        for minute in range(1, minutes + 1):
            time.sleep(60)
            pages = int(Path(f"/proc/{run.process.pid}/statm").read_text().split()[1])
            latencies = [each["latency"] for each in lines_of(folder / "frames.jsonl")[seen:]]
            seen += len(latencies)
            yield [
                minute,
                f"{pages * os.sysconf('SC_PAGESIZE') / 2**20:.1f}",
                round(max(latencies)),
            ]
        run.stop()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--clip", type=Path, help="what the camera shows; the pan clip if none")
    arguments.add_argument("--height", type=int, default=720)
    arguments.add_argument("--detectors", nargs="*", default=["fast", "papers"])
    arguments.add_argument("--memory", type=int, metavar="MINUTES", help="measure only memory")
    options = arguments.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    source, size = options.clip or pan_clip(options), (options.height * 8 // 9 * 2, options.height)
    clip = as_camera(source, options.work / f"camera-{source.stem}-{options.height}.mp4", size)
    with Server(options.work) as server:
        server.publish(clip, "door")
        if options.memory:
            print_table(["Minute", "MB", "Oldest result, ms"], memory(server, options.memory))
            return
        heading = ["Frames a second", "Drops, first second", "Drops later", "95th percentile, ms"]
        print_table(["Run", *heading, "Oldest, ms", "CPU a frame, ms"], throughput(options, server))
        print_table(["Event", "Seconds"], recovery(server))


if __name__ == "__main__":
    main()
