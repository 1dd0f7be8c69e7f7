"""The files of live inputs: rolled over by the clock, and shared where one collects several."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, count
from time import monotonic

from streamface.context import Context, Output
from streamface.graph import Node
from streamface.jobs.job import with_time
from streamface.jobs.outcome import Outcome
from streamface.jobs.targets import Claim, Target
from streamface.jobs.writing import SinkStep
from streamface.raster import Frame
from streamface.stage import ENDED
from streamface.steps import Item, Packet, Step


class Periods:
    """Sinks that share one of these turn over at the same frame, and under the same time."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._due, self._began = seconds, 0.0, datetime.now()
        self._frame: Frame | None = None

    def began(self, frame: Frame | None) -> datetime:
        now = monotonic()
        if now >= self._due and (frame is None or frame is not self._frame):
            self._due, self._began = now + self._seconds, datetime.now()
        self._frame = frame
        return self._began


class Rolling:
    """A schedule that begins a new `{time}` file in each period."""

    def __init__(self, template: Target, periods: Periods) -> None:
        self._template = self._target = template
        self._periods = periods
        self._began: datetime | None = None

    def __call__(self, frame: Frame | None) -> Target:
        began, location = self._periods.began(frame), self._template.location
        if began != self._began and "{time}" in location:
            # A name comes twice within one second, and when the clocks go back.
            marks = chain([""], (f"_{number}" for number in count(2)))
            names = (with_time(location.replace("{time}", "{time}" + m), began) for m in marks)
            targets = (replace(self._template, location=name) for name in names)
            self._target = next(t for t in targets if not (t.exists or t.partial.exists()))
            self._began = began
        return self._target


class RecordingStep(SinkStep):
    def settle(self, complete: bool) -> None:
        """An event opens every sink, but a camera that never came leaves no empty recording."""
        claim, has_frames = self._claim, self.tally.frames > self._frames_before
        is_void = claim and not has_frames and not claim.target.partial.stat().st_size
        super().settle(complete and not is_void)


class SharedFile:
    """One file to which several inputs' sinks append. Hold its lock to use it or any of them."""

    def __init__(self, schedule: Rolling, outcome: Outcome) -> None:
        self.lock, self.steps = threading.RLock(), list[Step]()
        self._schedule, self._outcome = schedule, outcome
        self._claim: Claim | None = None

    def output(self) -> Output:
        target = self._schedule(None)
        if self._claim is None or target != self._claim.target:
            self.settle(complete=True)
            self._claim = Claim(target, live=True)
        return replace(self._claim.output, shared=True)

    def settle(self, complete: bool) -> None:
        for step in self.steps:  # a dead camera's too, which would never notice the turn
            step.close()
        claim, self._claim = self._claim, None
        if claim and complete:
            claim.commit()
            self._outcome.written.append(str(claim.target))
        elif claim and claim.abandon(keep=True):
            self._outcome.partial.append(str(claim.target.partial))


class SharingStep(Step):
    def __init__(self, node: Node, context: Context, file: SharedFile) -> None:
        super().__init__(node, context)
        self._file = file

    def open(self) -> None:
        with self._file.lock:
            self._file.steps.append(self)

    def close(self) -> None:
        with self._file.lock:
            super().close()

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            with self._file.lock:
                if isinstance(item, Packet) or item[0].event != ENDED:
                    output = self._file.output()
                    if not self.is_open:
                        self.stage = self.node.make(replace(self.context, output=output))
                        super().open()
                passed = list(super().through([item])) if self.is_open else [item]
            yield from passed
