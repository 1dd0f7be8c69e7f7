"""The engine's own cost: for each stage and frame, at start-up, and in memory as a video grows."""

import time
from collections.abc import Iterator
from statistics import median

import numpy as np
from common import STREAMFACE, in_turn, parser, print_table, run

import streamface
from streamface import Detections, Frame, Source, Stage

FRAMES, STAGES = 20_000, 20
NOTHING = Detections()


class Blank(Source):
    def read(self) -> Iterator[Frame]:
        frame = Frame((np.zeros((2, 2, 3), np.uint8),))
        yield from (frame for _ in range(FRAMES))


class Empty(Stage):
    def process(self, frame: Frame, before: Detections | None) -> Detections:
        return NOTHING


def overhead() -> float:
    chain = {"video": {"use": Blank}} | {f"s{number}": {"use": Empty} for number in range(STAGES)}
    started = time.perf_counter()
    for _ in streamface.build(chain).results("blank"):
        pass
    return 1e6 * (time.perf_counter() - started) / FRAMES / STAGES


def main() -> None:
    options = parser(__doc__).parse_args()
    options.work.mkdir(exist_ok=True)
    photo = min((options.shared / "data/faces/dev/images").iterdir())
    one_photo = ["run", "detect", "-i", photo]
    calls = {
        "`--help`": ["--help"],
        "`stages`": ["stages"],
        "`validate annotate`": ["validate", "annotate"],
        "`run detect`, one photo": one_photo,
        "The same with `papers`": [*one_photo, "--set", "detector=papers"],
    }
    commands = {name: [*STREAMFACE, *call] for name, call in calls.items()}
    in_turn(commands, 1)  # compiles and caches the kernels
    rows = [
        [name, f"{cost.seconds:.2f} s"] for name, cost in in_turn(commands, options.runs).items()
    ]
    microseconds = median(overhead() for _ in range(options.runs))
    rows.append(["Overhead for each stage and frame", f"{microseconds:.1f} µs"])

    room, longer = options.shared / "data/video/room_432p.mp4", options.work / "room-x10.mp4"
    run(["ffmpeg", "-y", "-stream_loop", 9, "-i", room, "-c", "copy", longer])
    frames = sum(1 for _ in streamface.build({"video": {"use": "decode"}}).results(room))
    for name, clip, count in (
        ("room_432p", room, frames),
        ("ten times as long", longer, 10 * frames),
    ):
        call = ["run", "annotate", "-i", clip, "-o", options.work / "out.mp4", "--overwrite"]
        cost = run([*STREAMFACE, *call, "--set", "detector=papers"])
        measured = f"{count / cost.seconds:.0f} frames a second, {cost.megabytes:.0f} MB"
        rows.append([f"`annotate` with `papers`, {name}", measured])
    print_table(["Work", "Measured"], rows)


if __name__ == "__main__":
    main()
