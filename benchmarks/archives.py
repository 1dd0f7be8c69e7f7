"""Many clips and long ones: what jobs gain, what checkpoints cost, and whether seams show."""

import argparse
import json
import shutil
from pathlib import Path
from statistics import median

import numpy as np
from common import (
    STREAMFACE,
    in_turn,
    judged,
    minute_of_1080p,
    pan_clip,
    parser,
    print_table,
    run,
    tool,
)

from streamface import iou

CLIPS = 200
UNCUT = """
from streamface import Stage

class Uncut(Stage):
    can_be_cut = False

    def process(self) -> None: ...
"""


def many_clips(options: argparse.Namespace) -> list[list[object]]:
    folder = options.work / "clips"
    folder.mkdir(exist_ok=True)
    sources = sorted((options.shared / "data/video").glob("sign_*"))
    for number in range(CLIPS):
        shutil.copyfile(sources[number % len(sources)], folder / f"{number}.mkv")
    output = options.work / "found/{name}.jsonl"
    call = [*STREAMFACE, "run", "detect", "-i", folder, "-o", output, "--overwrite", "--threads", 1]
    turns = [
        (run(call, cores=1).seconds, run([*call, "--jobs", 2], cores=2).seconds)
        for _ in range(options.runs)
    ]
    one, two = map(median, zip(*turns, strict=True))
    measured = f"{one / two:.2f} times as fast ({one:.1f} s, {two:.1f} s)"
    return [[f"{CLIPS} clips, `--jobs 2` beside one core", measured]]


def matched_share(first: Path, second: Path) -> float:
    def boxes(line: str) -> np.ndarray:
        return np.reshape([each["box"] for each in json.loads(line)["detections"]], (-1, 4))

    pairs = zip(first.read_text().splitlines(), second.read_text().splitlines(), strict=True)
    overlaps = [iou(boxes(a), boxes(b)) for a, b in pairs]
    best = [each.max(axis=axis, initial=0) for each in overlaps for axis in (0, 1)]
    return float((np.concatenate(best) >= 0.7).mean())


def long_video(options: argparse.Namespace) -> list[list[object]]:
    clip, work = pan_clip(options, "--shots", 90, "--height", 360), options.work
    (work / "uncut.py").write_text(UNCUT)
    pipeline = (Path(__file__).parents[1] / "pipelines/annotate.yaml").read_text()
    (work / "uncut.yaml").write_text(pipeline + "  uncut: {use: uncut}\n")

    def annotate(name: str, *call: object) -> list[object]:
        outputs = ["-o", work / f"{name}.mp4", "-o", work / f"{name}.jsonl", "--overwrite"]
        return [*STREAMFACE, "run", *call, "-i", clip, *outputs]

    commands = {
        "whole": annotate("whole", work / "uncut.yaml", "--plugin", work / "uncut.py"),
        "checkpoints": annotate("checkpoints", "annotate"),
    }
    costs = in_turn(commands, options.runs)
    run(annotate("cut", "annotate", "--jobs", 2))
    whole, cut = work / "whole.jsonl", work / "cut.jsonl"
    idf1 = [
        judged(tool(options, "score", clip.with_suffix(".jsonl"), each))["idf1"]
        for each in (whole, cut)
    ]
    return [
        [
            "Cost of checkpoints",
            f"{costs['checkpoints'].seconds / costs['whole'].seconds - 1:+.1%}",
        ],
        [
            "Boxes of a cut run that match a whole run's at IoU 0.7",
            f"{matched_share(whole, cut):.2%}",
        ],
        ["IDF1, whole and cut", f"{idf1[0]} and {idf1[1]}"],
    ]


def hourly(options: argparse.Namespace) -> list[list[object]]:
    minute, rows = minute_of_1080p(options), []
    for pipeline, ending in (("detect", ".jsonl"), ("annotate", ".mp4"), ("redact", ".mp4")):
        output = options.work / f"minute{ending}"
        cost = run([*STREAMFACE, "run", pipeline, "-i", minute, "-o", output, "--overwrite"])
        measured = f"{cost.cpu_seconds / 60:.2f} core hours, {cost.megabytes:.0f} MB"
        rows.append([f"An hour of 1080p, `{pipeline}`", measured])
    return rows


def main() -> None:
    parts = {"clips": many_clips, "long": long_video, "hourly": hourly}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    options.work.mkdir(exist_ok=True)
    print_table(
        ["Work", "Measured"], [row for part in options.only for row in parts[part](options)]
    )


if __name__ == "__main__":
    main()
