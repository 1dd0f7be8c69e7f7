"""Every built-in pipeline and detector, through the CLI and the API, beside a peer and the floor.

The inputs are made from photos that no model was trained on: a held-out scene, with none, one or
24 of the demo's portraits on it. In the videos, a camera drifts over them.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from common import STREAMFACE, Command, floor, in_turn, parser, print_table, tool

import streamface_demo

HEIGHTS = {"240p": 240, "720p": 720, "1080p": 1080, "4K": 2160}
FRAMES = {"240p": 600, "720p": 240, "1080p": 150, "4K": 45}
CROWDS = {"no faces": 0, "one face": 1, "a crowd": 24}
API = "import streamface, sys\nfor _ in streamface.load('detect').results(sys.argv[1]): pass"
HAAR = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt2.xml"


def scene(options: argparse.Namespace, faces: int) -> np.ndarray:
    backdrop = sorted((options.shared / "data/backgrounds").iterdir())[400]
    picture = cv2.resize(cv2.imread(str(backdrop)), (2240, 1260))
    portraits = sorted(Path(streamface_demo.__file__).with_name("portraits").glob("*.jpg"))
    zoom = 2.5 if faces == 1 else 0.8
    for number in range(faces):
        portrait = cv2.resize(cv2.imread(str(portraits[number % 2])), None, fx=zoom, fy=zoom)
        top, left = (200, 700) if faces == 1 else (180 + number // 8 * 300, 170 + number % 8 * 236)
        picture[top : top + portrait.shape[0], left : left + portrait.shape[1]] = portrait
    return picture


def film(options: argparse.Namespace, size: str, crowd: str) -> Path:
    path, height = options.work / f"{size} {crowd}.mp4", HEIGHTS[size]
    if path.exists():
        return path
    picture, zoom, width = scene(options, CROWDS[crowd]), height / 1080, height * 16 // 18 * 2
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = width, height
        for index in range(FRAMES[size]):
            x, y = 160 + 120 * np.sin(index / 40), 90 + 50 * np.cos(index / 50)
            view = cv2.warpAffine(
                picture, zoom * np.array([[1, 0, -x], [0, 1, -y]]), (width, height)
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "bgr24")))
        container.mux(stream.encode())
    return path


def inputs(options: argparse.Namespace) -> Iterator[tuple[str, Path, int]]:
    """Each input's name, path and height. A folder stands for one photo too: the peers need one."""
    for name, count in (("One photo", 1), ("100 photos", 100)):
        (folder := options.work / name).mkdir(exist_ok=True)
        pictures = [cv2.resize(scene(options, faces), (1280, 720)) for faces in (1, 0, 24)]
        for number in range(count):
            cv2.imwrite(str(folder / f"{number}.jpg"), pictures[number % 3])
        yield name, folder, 720
    for size, height in HEIGHTS.items():
        for crowd in CROWDS:
            yield f"{size}, {crowd}", film(options, size, crowd), height


def commands(options: argparse.Namespace, path: Path, height: int) -> dict[str, Command]:
    def ours(pipeline: str, ending: str, *settings: str) -> Command:
        name = "out/{name}" if path.is_dir() and ending != ".jsonl" else "out"
        sets = [word for setting in settings for word in ("--set", setting)]
        output = options.work / f"{name}{ending}"
        return [*STREAMFACE, "run", pipeline, "-i", path, "-o", output, "--overwrite", *sets]

    def peer(name: str, scale: float = 1) -> Command:
        careful = ["--scale", scale, "--min-score", 0.6, "--threads", os.cpu_count()]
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
    options.work.mkdir(exist_ok=True)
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
