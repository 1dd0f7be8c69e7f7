"""Runs live inputs, each on threads of its own, until they end or the job is stopped."""

import logging
import threading
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from time import monotonic, perf_counter

from streamface.context import Context, Report, without_secrets
from streamface.errors import StreamfaceError
from streamface.executor import Run, StepMaker
from streamface.jobs.job import Job, Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.relay import RelayStep
from streamface.jobs.rolling import Periods, RecordingStep, Rolling, SharedFile, SharingStep
from streamface.jobs.writing import Monitor, write
from streamface.steps import Packet

_POLL_SECONDS = 0.2
_REPEAT_SECONDS = 600

log = logging.getLogger("streamface")


def run_live(job: Job, monitor: Monitor) -> Outcome:
    total, teller, latencies = Outcome(), _Teller(), _Latencies()
    monitor = replace(monitor, observers=[latencies, teller, *monitor.observers])
    shared = {
        sink: SharedFile(Rolling(target, Periods(_roll_seconds(job, sink))), total)
        for sink, target in job.collected.items()
        if target.is_file
    }
    watch = partial(_watch, job, monitor, shared, threading.Lock())
    with ThreadPoolExecutor(len(job.tasks)) as threads:
        running = {threads.submit(watch, task) for task in job.tasks}
        try:
            _gather(running, total, job)
        finally:
            job.stop.set()  # or an exception on this thread would wait for them for ever
    for file in shared.values():
        try:
            file.settle(complete=not total.cannot_write)
        except (StreamfaceError, OSError) as error:
            total.fail(job.graph.name, error)
    if len(job.tasks) > 1:
        total.error_status = 1
    if total.frames:
        job.notes.append(f"95% of frames were done {latencies.percentile(95):g} ms after decoding.")
    return total


def _gather(running: set[Future[Outcome]], total: Outcome, job: Job) -> None:
    while running:
        # With a time-out, since Windows delivers no Ctrl-C to a thread that waits without one.
        ended, running = wait(running, _POLL_SECONDS)
        for outcome in (each.result() for each in ended):
            total.add(outcome)
            if outcome.cannot_write:
                job.stop.set()
            for label, text in outcome.errors if running and not job.stop.is_set() else ():
                log.warning("%s is given up, and the others go on: %s", label, text)


def _watch(
    job: Job, monitor: Monitor, shared: dict[str, SharedFile], pipe: threading.Lock, task: Task
) -> Outcome:
    of_sinks, periods = Outcome(), cache(Periods)
    steps: dict[str, StepMaker] = {}
    for sink, target in task.targets.items():
        if sink in shared:
            steps[sink] = partial(SharingStep, file=shared[sink])
        elif target.is_file:
            schedule = Rolling(target, periods(_roll_seconds(job, sink)))
            steps[sink] = partial(RecordingStep, schedule=schedule, outcome=of_sinks)
        else:
            turn = pipe if target.is_pipe else nullcontext()
            steps[sink] = partial(RelayStep, target=target, outcome=of_sinks, turn=turn)
    task = replace(task, threads=max(1, task.threads // len(job.tasks)))
    outcome = write(task, monitor, {}, steps)
    outcome.add(of_sinks)
    return outcome


def _roll_seconds(job: Job, sink: str) -> float:
    return float(job.graph[sink].make(Context()).roll_every)


class _Teller:
    """Says what stages report as it happens: a summary weeks later would be no use."""

    def __init__(self) -> None:
        self._said: dict[tuple[str, str], float] = {}
        self._lock = threading.Lock()

    def __call__(self, run: Run, packet: Packet) -> None:
        report: Report = run.context.report
        for lines in (report.notes, report.faults):
            while lines:
                self._say(run.context.input.label, lines.pop(0))

    def _say(self, label: str, line: str) -> None:
        with self._lock:
            now = monotonic()
            self._said = {k: then for k, then in self._said.items() if now - then < _REPEAT_SECONDS}
            if (label, line) not in self._said:
                self._said[label, line] = now
                log.warning("%s: %s", label, without_secrets(line))


class _Latencies:
    """Counted to two digits, so that weeks of them take no room."""

    def __init__(self) -> None:
        self._counts = Counter[float]()

    def __call__(self, run: Run, packet: Packet) -> None:
        self._counts[float(f"{1000 * (perf_counter() - packet.born):.2g}")] += 1

    def percentile(self, percent: float) -> float:
        values = sorted(self._counts)
        sums = accumulate(self._counts[value] for value in values)
        wanted = self._counts.total() * percent / 100
        return next(value for value, count in zip(values, sums, strict=True) if count >= wanted)
