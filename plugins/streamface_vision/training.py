"""What the `train` commands share: options, progress, checkpoints and detector files."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any, TypeVar

import click
import cv2
import yaml
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from streamface import UsageError
from streamface_vision.models import Model, load_model, replacing, save_model

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, path_type=Path)
PATH = click.Path(path_type=Path)
_SECONDS_BETWEEN_LINES = 10


def _cap_threads(_context: click.Context, _option: click.Parameter, threads: int) -> int:
    cv2.setNumThreads(threads)
    threadpool_limits(threads)
    return threads


def common_options(command: Function) -> Function:
    """Adds the arguments `seed`, `threads` (applied to OpenCV and BLAS) and `overwrite`."""
    for add in (
        click.option("--overwrite", is_flag=True, help="Replace outputs that exist."),
        click.option(
            "--threads",
            type=click.IntRange(1),
            default=1,
            callback=_cap_threads,
            help="The most threads that any one library uses.",
        ),
        click.option(
            "--seed", type=click.IntRange(0), default=0, help="The same seed gives the same result."
        ),
    ):
        command = add(command)
    return command


def dataset_options(command: Function) -> Function:
    """Adds the arguments `data`, `media` and `label`, which are those of `read_dataset`."""
    for add in (
        click.option("--label", help="Which kind of object, or a name for the only kind."),
        click.option(
            "--media", type=EXISTING, help="The photos' folder, or the video, if not beside DATA."
        ),
        click.argument("data", type=EXISTING),
    ):
        command = add(command)
    return command


def detector_and_model(output: Path, overwrite: bool) -> tuple[Path, Path]:
    """The two files that `-o` stands for: NAME.yaml and NAME.npz."""
    if output.suffix not in (".yaml", ".yml", ".npz"):
        raise UsageError(f"-o {output}: name a .yaml file; its model is written beside it.")
    model = output.with_suffix(".npz")
    detector = output.with_suffix(".yaml") if output == model else output
    refuse_existing([detector, model], overwrite)
    return detector, model


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise UsageError(f"{path} is a folder; name a file.")
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Add --overwrite to replace it.")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[Item], doing: str, total: int | None = None) -> Iterator[Item]:
    """Pass items on, with a bar on standard error; plain lines where that is no terminal."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, doing, total, console=Console(stderr=True))
        return
    say(doing)
    told = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - told > _SECONDS_BETWEEN_LINES:
            say(f"{doing}: {done}" + (f" of {total}" if total else ""))
            told = time.monotonic()
        yield item


class Checkpoint:
    """A trainer's state, kept beside its output until that is written.

    `settings` is whatever decides the result (options, `Dataset.fingerprint`), by its `repr`. The
    same command finds its state again; any other starts afresh, in a file of its own.
    """

    def __init__(self, output: Path, settings: object) -> None:
        digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:8]
        self.path = output.with_name(f"{output.stem}.checkpoint-{digest}.npz")

    def load(self) -> Model | None:
        if not self.path.exists():
            return None
        say(f"Resuming from {self.path}")
        return load_model(self.path, "checkpoint")

    def save(self, arrays: Mapping[str, ArrayLike]) -> None:
        save_model(self.path, "checkpoint", arrays, compress=False)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def write_detector(path: Path, stages: Mapping[str, Mapping[str, Any]], about: str) -> None:
    """Write a file for `detector=PATH`, whose stages may use `$min_face` and `$min_score`.

    An option that is a Path is written by its name alone: models lie beside the file.
    """
    plain = {
        name: {key: v.name if isinstance(v, Path) else v for key, v in options.items()}
        for name, options in stages.items()
    }
    pipeline = {"params": {"min_face": None, "min_score": None}, "stages": plain}
    heading = "".join(f"# {line}\n" for line in about.splitlines())
    body = yaml.safe_dump(
        pipeline, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    with replacing(path) as partial:
        partial.write_text(heading + body, "utf-8")
