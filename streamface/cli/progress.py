"""One progress display for a whole job: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
from datetime import timedelta
from time import perf_counter
from typing import Self

from streamface.executor import Run
from streamface.jobs.job import Job, Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.runner import Progress
from streamface.steps import Packet

_BAR_SECONDS, _LINE_SECONDS, _LIVE_LINE_SECONDS = 0.3, 5, 60


class ShownProgress(Progress):
    def __init__(self, job: Job) -> None:
        self.observers = [self._frame_done]
        self._job, self._frames, self._tasks_done = job, 0, 0
        # File sizes stand for the work that inputs take: opening thousands to ask would be slow.
        self._weights = {
            task.input: max(1, task.input.path.stat().st_size if task.input.path else 0)
            for task in job.tasks
        }
        self._weight_done, self._total_weight = 0, sum(self._weights.values())
        self._weight_begun = 0.0
        self._started, self._over = perf_counter(), threading.Event()
        lines_on_screen = sys.stdout.isatty() and any(
            t.is_pipe for t in job.tasks[0].targets.values()
        )
        show = self._show_bar if sys.stderr.isatty() and not lines_on_screen else self._show_lines
        self._thread = threading.Thread(target=show, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._thread.join()

    def piece_done(self, outcome: Outcome) -> None:
        self._frames += outcome.frames

    def task_advanced(self, task: Task, share: float) -> None:
        self._weight_begun = self._weights[task.input] * share

    def task_done(self, task: Task) -> None:
        self._tasks_done += 1
        self._weight_done += self._weights[task.input]
        self._weight_begun = 0

    def _frame_done(self, run: Run, packet: Packet) -> None:
        self._frames += 1
        if expected := run.context.report.expected_frames:
            seen = run.context.start.number if run.context.start else 0
            seen += next(iter(run.steps.values())).tally.frames
            self._weight_begun = self._weights[run.context.input] * min(1, seen / expected)

    def _share(self) -> float:
        return (self._weight_done + self._weight_begun) / self._total_weight

    def _text(self) -> str:
        seconds, share, inputs = perf_counter() - self._started, self._share(), len(self._weights)
        parts = [f"{share:.0%}"] if share else []
        parts += (
            [f"{self._tasks_done}/{inputs} inputs"] if inputs > 1 and not self._job.live else []
        )
        parts += [f"{self._frames} frames", f"{self._frames / seconds:.0f} a second"]
        parts += [f"{timedelta(seconds=round(seconds / share - seconds))} left"] if share else []
        return ", ".join(parts)

    def _show_lines(self) -> None:
        while not self._over.wait(_LIVE_LINE_SECONDS if self._job.live else _LINE_SECONDS):
            print(self._text(), file=sys.stderr, flush=True)

    def _show_bar(self) -> None:
        if self._over.wait(_BAR_SECONDS):
            return  # a quick job is spared the import
        from rich.console import Console
        from rich.progress import BarColumn
        from rich.progress import Progress as Bars

        with Bars(
            BarColumn(),
            "{task.description}",
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as bars:
            bar = bars.add_task("", total=None if self._job.live else 1)
            while not self._over.wait(_BAR_SECONDS):
                bars.update(bar, completed=self._share(), description=self._text(), refresh=True)
