"""What the benchmarks share: options, commands timed in turn, test clips and tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

Command = Sequence[object]
STREAMFACE = [str(Path(sys.executable).with_name("streamface"))]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--shared", type=Path, default=Path("../shared"), help="data/ and tools/")
    options.add_argument("--peer-python", default=sys.executable, help="has OpenCV 4 and deface")
    options.add_argument("--runs", type=int, default=3, help="each time is the median of these")
    options.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "streamface-benchmarks"),
        help="keeps the clips that are made",
    )
    return options


def run(command: Command, cores: int | None = None) -> Cost:
    """Run a whole command, optionally on only so many cores."""
    pinned = ["taskset", "-c", f"0-{cores - 1}"] if cores else []
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            [*pinned, *map(str, command)], stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read().decode()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_turn(commands: Mapping[str, Command], runs: int) -> dict[str, Cost]:
    """Median costs. The commands alternate, since a machine's speed drifts."""
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Cost(*map(median, zip(*(each[name] for each in rounds), strict=True)))
        for name in commands
    }


def tool(options: argparse.Namespace, name: str, *arguments: object) -> list[object]:
    """The command for one of the scorers, peers and clip makers in the shared folder."""
    return [options.peer_python, options.shared / "tools" / f"{name}.py", *arguments]


def judged(command: Command) -> Any:
    return json.loads(subprocess.check_output([str(part) for part in command]))


def pan_clip(options: argparse.Namespace, *settings: object) -> Path:
    """A clip over the dev photos, with its truth beside it as .jsonl; made once."""
    options.work.mkdir(parents=True, exist_ok=True)
    clip = options.work / f"pan{''.join(map(str, settings)).replace('--', '-')}.mp4"
    if not clip.with_suffix(".jsonl").exists():
        truth = options.shared / "data/faces/dev/truth.jsonl"
        run(tool(options, "pan_clip", truth, clip, *settings))
    return clip


def minute_of_1080p(options: argparse.Namespace) -> Path:
    """A street with a crowd, looped, at 25 frames a second."""
    if not (minute := options.work / "group-minute.mp4").exists():
        clip = options.shared / "data/video/group_1080p.mp4"
        run(["ffmpeg", "-stream_loop", -1, "-i", clip, "-t", 60, "-an", "-c", "copy", minute])
    return minute


def floor(clip: Path, output: Path | None = None) -> list[object]:
    """The command that only decodes a clip, or with `output` plainly transcodes it."""
    return [sys.executable, Path(__file__).with_name("floor.py"), clip, *filter(None, [output])]


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
