"""`streamface run`."""

import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import click

from streamface.cli.arguments import graph_from, plugin_option, set_option
from streamface.cli.progress import ShownProgress
from streamface.cli.summary import profile_lines, summary_lines
from streamface.jobs.job import Settings, plan_job
from streamface.jobs.runner import run_job
from streamface.jobs.threads import cap_library_threads

_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("pipeline")
@click.option(
    "-i",
    "--input",
    "inputs",
    multiple=True,
    metavar="[NAME=]INPUT",
    help="A video, a photo, a folder, a URL, camera:0, or - for standard input.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="[STAGE=]OUTPUT",
    help="A file, whose ending says what to write; it may hold {name} and {time}.",
)
@set_option
@plugin_option
@click.option("--threads", type=_COUNT, metavar="N", help="The most threads for each library.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--profile", is_flag=True, help="Show each stage's time and boxes.")
@click.option("--preview", is_flag=True, help="Watch and tune the run in a browser.")
@click.option("--jobs", type=_COUNT, default=1, metavar="N", help="Processes to work in.")
@click.option("--resume", is_flag=True, help="Carry on from where an earlier run stopped.")
@click.option("--cluster", metavar="ADDRESS", help="Work on this Dask scheduler's workers.")
def run(
    pipeline: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    settings: tuple[str, ...],
    plugins: tuple[Path, ...],
    profile: bool,
    **job_settings: Any,
) -> int:
    """Run PIPELINE, a YAML file or a built-in name, over videos, photos or cameras."""
    graph = graph_from(pipeline, settings, plugins)
    job = plan_job(graph, inputs, outputs, Settings(**job_settings))
    cap_library_threads(job.settings.threads_for_each_job)
    gc.freeze()  # what the imports made is never garbage, and walking it again takes time
    started = perf_counter()
    with _stopped_by_signals(job.stop), ShownProgress(job) as progress:
        outcome = run_job(job, progress)
    lines = summary_lines(job, outcome, perf_counter() - started)
    for line in [*(profile_lines(job, outcome) if profile else ()), *lines]:
        click.echo(line, err=True)
    return outcome.exit_status


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C lets the outputs close; the second does not wait."""

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
