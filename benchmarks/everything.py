"""Every built-in pipeline and detector, by the CLI and the API, beside a peer and the floor."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from common import STREAMFACE, Command, floor, in_turn, parser, print_table, run, tool

HEIGHTS = {"240p": 240, "720p": 720, "1080p": 1080, "4K": 2160}
PHOTOS = {"One photo": 1, "100 photos": 100}
CROWDS = {"no faces": 0, "one face": 1, "a crowd": 24}
API = "import streamface, sys\nfor _ in streamface.load('detect').results(sys.argv[1]): pass"
HAAR = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt2.xml"


def inputs(options: argparse.Namespace) -> Iterator[tuple[str, Path, int]]:
    """Each input's name, path and height. A folder stands for one photo too: the peers need one."""
    # In a process of its own, since a child's peak memory counts its parent's.
    maker = Path(__file__).with_name("scenes.py")
    run([sys.executable, maker, "--shared", options.shared, "--work", options.work])
    for name in PHOTOS:
        yield name, options.work / name, 720
    for size, height in HEIGHTS.items():
        for crowd in CROWDS:
            yield f"{size}, {crowd}", options.work / f"{size}, {crowd}.mp4", height


def commands(options: argparse.Namespace, path: Path, height: int) -> dict[str, Command]:
    def ours(pipeline: str, ending: str, *settings: str) -> Command:
        name = "out/{name}" if path.is_dir() and ending != ".jsonl" else "out"
        sets = [word for setting in settings for word in ("--set", setting)]
        output = options.work / f"{name}{ending}"
        return [*STREAMFACE, "run", pipeline, "-i", path, "-o", output, "--overwrite", *sets]

    def peer(name: str, scale: float = 1) -> Command:
        careful = ["--scale", scale, "--min-score", 0.6, "--threads", len(os.sched_getaffinity(0))]
        return tool(options, "peers", name, path, options.work / "peer.jsonl", *careful)

    picture = ".jpg" if path.is_dir() else ".mp4"
    yunet_file = options.shared / "data/peer-models/yunet_s_dynamic.onnx"
    # Half size is `fast`'s equal for faces of 40 px, so the peer is scaled to the same min_face.
    equal_scale = 20 / max(20, 0.05 * height)
    chosen = {
        "Decode": peer("none") if path.is_dir() else floor(path),
        "YuNet": peer("yunet", equal_scale),
        "`detect`": ours("detect", ".jsonl"),
        "API": [sys.executable, "-c", API, path],
        "YuNet, doubled": peer("yunet", min(1, 2 * equal_scale)),
        "`accurate`": ours("detect", ".jsonl", "detector=accurate"),
        "`papers`": ours("detect", ".jsonl", "detector=papers"),
        "`yunet`": ours("detect", ".jsonl", "detector=yunet", f"model={yunet_file}"),
        "`haar`": ours("detect", ".jsonl", "detector=haar", f"model={HAAR}"),
        "`cars`": ours("detect", ".jsonl", "detector=cars"),
        "Transcode": None if path.is_dir() else floor(path, options.work / "out.mp4"),
        "`annotate`": ours("annotate", picture),
        "`webcam`": ours("webcam", picture),
        "`redact`": ours("redact", picture),
        "`skin`": ours("skin", picture),
    }
    return {name: command for name, command in chosen.items() if command}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--inputs", default="", help="only those whose name holds this")
    arguments.add_argument("--without", nargs="+", default=[], help="columns to leave out")
    options, rows = arguments.parse_args(), {}
    for name, path, height in inputs(options):
        if options.inputs in name:
            every = commands(options, path, height)
            wanted = {
                key: each for key, each in every.items() if key.strip("`") not in options.without
            }
            rows[name] = in_turn(wanted, options.runs)
            print(name, "is done", file=sys.stderr)
    columns = list(max(rows.values(), key=len))
    for title, field, digits in (("Seconds", "seconds", 2), ("Peak MB", "megabytes", 0)):
        cells = [
            [
                name,
                *(
                    f"{getattr(costs[key], field):.{digits}f}" if key in costs else ""
                    for key in columns
                ),
            ]
            for name, costs in rows.items()
        ]
        print_table([title, *columns], cells)


if __name__ == "__main__":
    main()
