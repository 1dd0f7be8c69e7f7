"""Runs live inputs, each on threads of its own, until the job is stopped."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from time import monotonic

from streamface.context import Context
from streamface.jobs.job import Job, Task, with_time
from streamface.jobs.outcome import Outcome
from streamface.jobs.targets import Target
from streamface.jobs.writing import Monitor, write
from streamface.raster import Frame


class Rolling:
    """A schedule that begins a new `{time}` file at a set interval."""

    def __init__(self, template: Target, seconds: float) -> None:
        self._template, self._seconds = template, seconds
        self._target, self._due = template, 0.0

    def __call__(self, frame: Frame | None) -> Target:
        if monotonic() >= self._due:
            location = with_time(self._template.location, datetime.now())
            self._target = replace(self._template, location=location)
            self._due = monotonic() + self._seconds
        return self._target


def run_live(job: Job, monitor: Monitor) -> Outcome:
    def watch(task: Task) -> Outcome:
        schedules = {
            sink: Rolling(target, task.graph[sink].make(Context()).roll_every)
            for sink, target in task.targets.items()
        }
        return write(task, monitor, schedules)

    total = Outcome()
    with ThreadPoolExecutor(len(job.tasks)) as threads:
        for outcome in threads.map(watch, job.tasks):
            total.add(outcome)
    return total
