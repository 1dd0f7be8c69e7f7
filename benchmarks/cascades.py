"""The cascades beside OpenCV's on the dev photos, and `papers` on video and from a cold start."""

import argparse
import json
from statistics import median

import cv2
from common import STREAMFACE, floor, in_turn, judged, minute_of_1080p, parser, print_table, tool
from detectors import run_peer, run_pipeline
from threadpoolctl import threadpool_limits

import streamface

ALT2 = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt2.xml"
SIZES = {"min_face": 40, "min_score": 0.05}


def photos(options: argparse.Namespace) -> None:
    dev, some = options.shared.resolve() / "data/faces/dev", options.work / f"every-{options.every}"
    lines = (dev / "truth.jsonl").read_text().splitlines()[:: options.every]
    truth, output = some.with_suffix(".jsonl"), options.work / "cascade.jsonl"
    if not some.exists():
        some.mkdir()
        for line in lines:
            photo = dev / json.loads(line)["image"]
            (some / photo.name).symlink_to(photo)
    truth.write_text("\n".join(lines))
    ours = {
        "`haar`, alt2": streamface.load("haar", model=options.xml, threads=1, **SIZES),
        "`haar`, our own cascade": streamface.load("haar", threads=1, **SIZES),
        "`papers`": streamface.load("papers", threads=1, **SIZES),
    }
    times, scores = {name: [] for name in ("OpenCV 4, alt2", *ours)}, {}
    for _ in range(options.runs):
        for name, each in times.items():
            if name in ours:
                each.append(run_pipeline(ours[name], some, output))
            else:
                each.append(run_peer(options, "haar", 1, some, output))
            scores[name] = scores.get(name) or judged(tool(options, "score", truth, output))
    peer = median(times["OpenCV 4, alt2"])
    print_table(
        [f"Detector, {len(lines)} photos", "AP", "ms a photo", "Times OpenCV's speed"],
        [
            [name, scores[name]["ap"], f"{median(each):.1f}", f"{peer / median(each):.1f}"]
            for name, each in times.items()
        ],
    )


def commands(options: argparse.Namespace) -> None:
    minute = minute_of_1080p(options)
    photo = min((options.shared / "data/faces/dev/images").iterdir())
    detect = [*STREAMFACE, "run", "detect", "--set", "detector=papers", "-i"]
    costs = in_turn(
        {
            "A minute of 1080p, decoding alone": floor(minute),
            "A minute of 1080p, `papers`": [*detect, minute],
            "One photo, `papers`": [*detect, photo],
        },
        options.runs,
    )
    print_table(
        ["Whole command", "Seconds", "CPU seconds", "MB"],
        [
            [name, cost.seconds, cost.cpu_seconds, round(cost.megabytes)]
            for name, cost in costs.items()
        ],
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--every", type=int, default=8, help="time one photo in this many")
    arguments.add_argument("--xml", default=ALT2, help="OpenCV's frontalface_alt2 file")
    options = arguments.parse_args()
    options.work.mkdir(exist_ok=True)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    photos(options)
    commands(options)


if __name__ == "__main__":
    main()
