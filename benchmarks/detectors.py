"""Accuracy against time on the dev photos, on one thread, for our detectors and the peers."""

import argparse
import json
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import cv2
from common import judged, parser, print_table, tool
from threadpoolctl import threadpool_limits

import streamface

OURS = ("fast", "accurate", "papers")
PEERS = {
    "YuNet, a third": ("yunet", 1 / 3),
    "YuNet, half size": ("yunet", 0.5),
    "YuNet, full size": ("yunet", 1),
}
SLOW_PEERS = {"OpenCV Haar": ("haar", 1), "CenterFace": ("centerface", 1)}
HELD_OUT_EVERY = 4


def run_ours(detector: str, photos: Path, output: Path, min_face: int = 40) -> float:
    pipeline = streamface.load(detector, min_face=min_face, min_score=0.05, threads=1)
    return run_pipeline(pipeline, photos, output)


def run_pipeline(pipeline: streamface.Pipeline, photos: Path, output: Path) -> float:
    """Milliseconds a photo, timed as the peers are: from a decoded BGR array to boxes."""
    paths, seconds = sorted(photos.iterdir()), 0.0
    pipeline.detect(cv2.imread(str(paths[0])))
    with output.open("w") as lines:
        for path in paths:
            bgr, started = cv2.imread(str(path)), time.perf_counter()
            found = pipeline.detect(bgr)
            seconds += time.perf_counter() - started
            rows = zip(found.boxes.tolist(), found.scores.tolist(), strict=True)
            detections = [{"box": box, "score": score} for box, score in rows]
            print(json.dumps({"source": str(path), "detections": detections}), file=lines)
    return 1000 * seconds / len(paths)


def run_peer(
    options: argparse.Namespace, peer: str, scale: float, photos: Path, output: Path
) -> float:
    command = ["taskset", "-c", 0, *tool(options, "peers", peer, photos, output, "--scale", scale)]
    said = subprocess.check_output([str(part) for part in command], text=True)
    return float(re.findall(r"([\d.]+) ms", said)[0])


def grey_copies(photos: Path, folder: Path) -> Path:
    if not folder.exists():
        folder.mkdir()
        for path in photos.iterdir():
            grey = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
            cv2.imwrite(str(folder / f"{path.stem}.png"), grey)
    return folder


def plot(points: dict[str, tuple[float, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name, (milliseconds, ap) in points.items():
        axes.scatter(milliseconds, ap, color="tab:blue" if name in OURS else "tab:gray")
        offset, side = ((-4, 6), "right") if name in OURS else ((4, -13), "left")
        axes.annotate(name, (milliseconds, ap), offset, textcoords="offset points", ha=side)
    axes.set(xscale="log", xlabel="ms a photo, one thread", ylabel="AP, faces from 40 px")
    axes.set(xlim=(1.5, 1000), ylim=(0.45, 1))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--slow-peers", action="store_true", help="Haar and CenterFace too, once"
    )
    arguments.add_argument("--plot", type=Path)
    options = arguments.parse_args()
    options.work.mkdir(exist_ok=True)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    dev = options.shared / "data/faces/dev"
    photos, output = dev / "images", options.work / "found.jsonl"

    def score(min_face: int = 40) -> dict[str, float]:
        return judged(tool(options, "score", dev / "truth.jsonl", output, "--min-face", min_face))

    times, scores, more = defaultdict(list), {}, defaultdict(lambda: ["", ""])
    for turn in range(options.runs):
        peers = PEERS | (SLOW_PEERS if options.slow_peers and not turn else {})
        for name in [*OURS, *peers]:
            if name in OURS:
                times[name].append(run_ours(name, photos, output))
            else:
                times[name].append(run_peer(options, *peers[name], photos, output))
            if not turn:
                scores[name] = score()
                more[name][1] = score(20)["ap"]
    for name in OURS:
        run_ours(name, grey_copies(photos, options.work / "grey"), output)
        more[name][0] = score()["ap"]
        run_ours(name, photos, output, min_face=20)
        more[name][1] = score(20)["ap"]
    print_table(
        ["Detector", "AP", "ms a photo", "Recall, tones I-II / V-VI", "AP, grey", "AP from 20 px"],
        [
            [
                name,
                each["ap"],
                f"{median(times[name]):.1f}",
                f"{each['tone_I-II']:.2f} / {each['tone_V-VI']:.2f}",
                *more[name],
            ]
            for name, each in scores.items()
        ],
    )
    scenes = sorted((options.shared / "data/backgrounds").iterdir())[::HELD_OUT_EVERY]
    for name in OURS[:2]:
        alarms = sum(
            len(result.detections) > 0
            for result in streamface.load("detect", detector=name).results(*scenes)
        )
        print(f"\n`{name}` finds something in {alarms} of {len(scenes)} held-out scenes.")
    if options.plot:
        plot(
            {name: (median(times[name]), each["ap"]) for name, each in scores.items()}, options.plot
        )


if __name__ == "__main__":
    main()
