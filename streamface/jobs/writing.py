"""Runs one task with its sinks attached, and gives each file its name once it is complete."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from streamface.context import Context, Keyframe
from streamface.errors import StreamfaceError
from streamface.executor import Observer, Run, StepMaker
from streamface.graph import Node
from streamface.jobs.job import Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.targets import Claim, Target
from streamface.raster import Frame
from streamface.stage import ENDED
from streamface.steps import Item, Packet, Step

Schedule = Callable[[Frame | None], Target | None]
"""Where a frame (or, for None, an event) goes; None to leave it out."""


@dataclass(frozen=True)
class Monitor:
    """The side of a job that stays in its process."""

    stop: threading.Event = field(default_factory=threading.Event)
    observers: Sequence[Observer] = ()


@dataclass(frozen=True)
class Window:
    """The part of an input to run. Stages see some frames on either side of `first` to `end`."""

    start: Keyframe | None = None
    since: Fraction = Fraction(0)
    """Frames from `start` until this time are only decoded."""
    first: int = 0
    end: int | None = None


class SinkStep(Step):
    """Opens its sink at the first frame, and a fresh one for each new target of its schedule."""

    def __init__(self, node: Node, context: Context, schedule: Schedule, outcome: Outcome) -> None:
        super().__init__(node, context)
        self._schedule, self._outcome = schedule, outcome
        self._claim: Claim | None = None
        self._frames_before = 0

    def open(self) -> None:
        """Not yet: an input that cannot be read should leave nothing behind."""

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Packet) or item[0].event != ENDED:
                self._turn_to(self._schedule(item.frame if isinstance(item, Packet) else None))
            yield from super().through([item]) if self.is_open else [item]

    def settle(self, complete: bool) -> None:
        """After `close`: rename the file, or leave it as partial if it holds anything."""
        claim, self._claim = self._claim, None
        if claim is None:
            return
        if complete:
            claim.commit()
            self._outcome.written += [str(claim.target)] * (not claim.target.part)
        elif claim.abandon(keep=self.tally.frames > self._frames_before):
            self._outcome.partial += [str(claim.target.partial)] * (not claim.target.part)

    def claim(self, target: Target) -> Claim:
        return Claim(target, self.context.input.live)

    def _turn_to(self, target: Target | None) -> None:
        if target == (self._claim and self._claim.target):
            return
        if self._claim and self._claim.target.part and self.context.stop.is_set():
            return  # frames flushed by Ctrl-C did not see what follows: this is no checkpoint
        self.close()
        self.settle(complete=True)
        if target:
            self._claim, self._frames_before = self.claim(target), self.tally.frames
            self.stage = self.node.make(replace(self.context, output=self._claim.output))
            super().open()


def write(
    task: Task,
    monitor: Monitor,
    schedules: Mapping[str, Schedule] | None = None,
    special_steps: Mapping[str, StepMaker] | None = None,
    window: Window = Window(),
) -> Outcome:
    """Errors are in the outcome, not raised."""
    outcome, source = Outcome(), task.input
    context = Context(source, task.threads, start=window.start, stop=monitor.stop)
    if schedules is None:
        schedules = {sink: partial(_always, target) for sink, target in task.targets.items()}
    makers: dict[str, StepMaker] = {
        sink: partial(SinkStep, schedule=schedule, outcome=outcome)
        for sink, schedule in schedules.items()
    }
    run = Run(task.graph, context, makers | dict(special_steps or {}), monitor.observers)
    try:
        with run:
            for packet in run.packets(task.threads > 1, window.since):
                if window.end is not None and packet.frame.index >= window.end:
                    break
                outcome.frames += packet.frame.index >= window.first
        outcome.interrupted = monitor.stop.is_set() and not source.live
        if not (outcome.frames or monitor.stop.is_set() or window.start):
            raise StreamfaceError(f"{source.label} has no frames")
    except (StreamfaceError, OSError) as error:
        outcome.fail(source.label, error)
    for step in run.steps.values():
        try:
            step.settle(outcome.complete)
        except OSError as error:
            outcome.fail(source.label, error)
    outcome.tallies.update(run.tallies)
    outcome.dropped = run.dropped
    outcome.notes = [(source.label, line) for line in context.report.notes]
    outcome.faults = [(source.label, line) for line in context.report.faults]
    return outcome


def join(task: Task, sink: str, parts: Sequence[Path], complete: bool = True) -> Outcome:
    """Put parts together as the task's target for this sink, or as its partial file."""
    outcome, target, claim = Outcome(), task.targets[sink], None
    try:
        claim = Claim(target)
        step = Step(task.graph[sink], Context(task.input, task.threads, claim.output))
        with step.blamed():
            step.stage.join(parts)
        outcome.notes = [(task.input.label, line) for line in step.context.report.notes]
        if complete:
            claim.commit()
            outcome.written += [str(target)] * (not target.part)
        elif claim.abandon(keep=True):
            outcome.partial += [str(target.partial)] * (not target.part)
    except (StreamfaceError, OSError) as error:
        if claim:
            claim.abandon(keep=False)  # the parts are still there
        outcome.fail(task.input.label, error)
    return outcome


def _always(target: Target, frame: Frame | None) -> Target:
    return target
