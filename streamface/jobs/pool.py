"""Runs pieces of work on a `concurrent.futures` executor: threads, processes or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from streamface.errors import StreamfaceError, UsageError
from streamface.jobs.job import Settings
from streamface.jobs.outcome import Outcome
from streamface.jobs.tasks import Work
from streamface.jobs.threads import cap_library_threads
from streamface.jobs.writing import Monitor

ATTEMPTS = 3
_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_worker_monitor = Monitor()


@dataclass
class _Piece:
    position: int
    label: str
    work: Work
    attempts: int = 0


@dataclass
class Pool:
    make_executor: Callable[[], Executor]
    workers: Callable[[], int]
    call: Callable[[Work], Outcome]
    monitor: Monitor
    interrupt: Callable[[], None] = lambda: None
    """Passes `monitor.stop` on to workers that cannot see it."""
    on_outcome: Callable[[Outcome], None] = lambda outcome: None

    def __post_init__(self) -> None:
        self.executor = self.make_executor()

    def spread(self, pieces: Iterable[tuple[str, Work]]) -> Iterator[tuple[int, Outcome]]:
        waiting = deque(_Piece(position, *piece) for position, piece in enumerate(pieces))
        running: dict[Future[Outcome], _Piece] = {}
        while waiting or running:
            if self.monitor.stop.is_set():
                waiting.clear()
                self.interrupt()
            while waiting and self._has_room(waiting[0], list(running.values())):
                try:
                    running[self.executor.submit(self.call, waiting[0].work)] = waiting[0]
                    waiting.popleft()
                except BrokenExecutor:
                    self.executor = self.make_executor()
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                piece = running.pop(future)
                piece.attempts += 1
                if isinstance(future.exception(), BrokenExecutor) and piece.attempts < ATTEMPTS:
                    waiting.appendleft(piece)
                    continue
                outcome = _outcome_of(future, piece.label)
                if outcome.cannot_write:
                    self.monitor.stop.set()
                self.on_outcome(outcome)
                yield piece.position, outcome

    def _has_room(self, piece: _Piece, running: list[_Piece]) -> bool:
        # A dying process breaks the whole pool, so a last attempt runs alone: only the cause fails.
        if any(each.attempts == ATTEMPTS - 1 for each in [piece, *running]):
            return not running
        return len(running) < 2 * max(1, self.workers())


def _outcome_of(future: Future[Outcome], label: str) -> Outcome:
    if (error := future.exception()) is None:
        return future.result()
    outcome = Outcome()
    outcome.fail(label, StreamfaceError(f"its worker failed: {type(error).__name__}: {error}"))
    return outcome


@contextmanager
def thread_pool(threads: int, monitor: Monitor) -> Iterator[Pool]:
    with ThreadPoolExecutor(threads) as executor:
        yield Pool(lambda: executor, lambda: threads, lambda work: work(monitor), monitor)


@contextmanager
def process_pool(settings: Settings, monitor: Monitor) -> Iterator[Pool]:
    spawning = multiprocessing.get_context("spawn")
    stopped, running = spawning.Pipe(duplex=False)
    make = partial(ProcessPoolExecutor, settings.jobs, spawning, _start_process, (stopped,))
    call = partial(_in_worker, Path.cwd(), settings.threads_for_each_job)
    pool = Pool(make, lambda: settings.jobs, call, monitor, interrupt=running.close)
    try:
        yield pool
    finally:
        running.close()
        pool.executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_pool(settings: Settings, monitor: Monitor) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--cluster needs Dask: pip install 'streamface[cluster]'") from None
    try:
        client = Client(settings.cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StreamfaceError(
            f"no Dask scheduler answers at {settings.cluster}: {error}"
        ) from error
    with client:
        executor = client.get_executor(pure=False)
        slots = sum(client.nthreads().values())
        call = partial(_in_cluster_worker, Path.cwd(), settings.threads_for_each_job, client.id)
        stop = partial(client.run, _stop_cluster_job, client.id, on_error="ignore")
        # Workers may join at any time, and the scheduler queues what they cannot take yet.
        yield Pool(lambda: executor, lambda: max(slots, 2), call, monitor, interrupt=stop)


def _start_process(stopped: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        multiprocessing.connection.wait([stopped])
        _worker_monitor.stop.set()

    def die_with_parent() -> None:
        """An orphan would go on holding the files that `--resume` needs."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    for watch in (follow_parent, die_with_parent):
        threading.Thread(target=watch, daemon=True).start()


def _in_worker(
    folder: Path, threads: int, work: Work, monitor: Monitor = _worker_monitor
) -> Outcome:
    os.chdir(folder)  # paths stay as the user wrote them, since exports name their source
    cap_library_threads(threads)
    return Outcome(interrupted=True) if monitor.stop.is_set() else work(monitor)


_cluster_jobs: dict[str, Monitor] = {}


def _in_cluster_worker(folder: Path, threads: int, job: str, work: Work) -> Outcome:
    return _in_worker(folder, threads, work, _cluster_jobs.setdefault(job, Monitor()))


def _stop_cluster_job(job: str) -> None:
    _cluster_jobs.setdefault(job, Monitor()).stop.set()
