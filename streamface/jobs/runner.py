"""Runs a planned job to its end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from streamface.executor import Observer
from streamface.jobs.collecting import Collector
from streamface.jobs.job import Job, Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.segments import may_be_cut
from streamface.jobs.tasks import run_task
from streamface.jobs.writing import Monitor


class Progress:
    """Hears how far a job is. This one does nothing with it."""

    observers: Sequence[Observer] = ()
    """For the frames that run in this process."""

    def piece_done(self, outcome: Outcome) -> None:
        """A worker has finished a file or a segment."""

    def task_advanced(self, task: Task, share: float) -> None:
        """Workers have done this share of a video that was cut."""

    def task_done(self, task: Task) -> None:
        pass


def run_job(job: Job, progress: Progress | None = None) -> Outcome:
    progress = progress or Progress()
    with ExitStack() as exits:
        watchers = job.graph.registry.manager.hook.streamface_observe(job=job)
        observers = [exits.enter_context(watcher) for watcher in watchers]
        monitor = Monitor(job.stop, [*observers, *progress.observers])
        if job.live:
            from streamface.jobs.live import run_live

            return run_live(job, monitor)
        total, collector = Outcome(), Collector(job, exits)
        for position, outcome in _outcomes(job, collector.tasks, monitor, progress, exits):
            outcome.add(collector.finished(position))
            total.add(outcome)
            progress.task_done(job.tasks[position])
            if outcome.cannot_write:
                job.stop.set()
        total.interrupted = job.stop.is_set()
        if not total.cannot_write:
            total.add(collector.join_files(complete=not total.interrupted))
        if len(job.tasks) > 1:
            total.error_status = 1
        return total


def _outcomes(
    job: Job, tasks: list[Task], monitor: Monitor, progress: Progress, exits: ExitStack
) -> Iterator[tuple[int, Outcome]]:
    settings, threads = job.settings, job.settings.threads_for_each_job
    photos = len(tasks) > 1 and all(task.input.still for task in tasks)
    in_workers = settings.cluster or settings.jobs > 1
    if not in_workers and not (photos and threads > 1 and not settings.preview):
        for position, task in enumerate(tasks):
            if not job.stop.is_set():
                yield position, run_task(task, monitor)
        return

    from streamface.jobs import pool as pools

    if in_workers:
        make = pools.cluster_pool if settings.cluster else pools.process_pool
        pool = exits.enter_context(make(settings, monitor))
        pool.on_outcome = progress.piece_done
    else:
        # A photo gives threads nothing to overlap, so each thread takes photos of its own.
        tasks = [replace(task, threads=1) for task in tasks]
        pool = exits.enter_context(pools.thread_pool(threads, monitor))
    is_large = _is_large(tasks, pool.workers())
    for position, task in enumerate(tasks):
        if is_large(task) and not job.stop.is_set():
            yield (
                position,
                run_task(task, monitor, pool.spread, partial(progress.task_advanced, task)),
            )
    rest = [position for position, task in enumerate(tasks) if not is_large(task)]
    pieces = (
        (tasks[each].input.label, partial(run_task, _repeatable(tasks[each]))) for each in rest
    )
    for index, outcome in pool.spread(pieces):
        yield rest[index], outcome


def _is_large(tasks: list[Task], workers: int) -> Callable[[Task], bool]:
    """Whether an input would keep one worker busy long after the others, and can be cut."""
    sizes = {task.input: task.input.path.stat().st_size for task in tasks if task.input.path}
    share = sum(sizes.values()) / workers
    large = {task.input for task in tasks if sizes.get(task.input, 0) > share and may_be_cut(task)}
    return lambda task: task.input in large


def _repeatable(task: Task) -> Task:
    """A piece whose worker died runs again, and carries on from what the first attempt left."""
    return replace(task, resume=task.resume or not any(t.replace for t in task.targets.values()))
