"""Joins one connection's frames to the next, so that numbers and times go on rising."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from time import monotonic

from streamface import LOST, REGAINED, Context, Event, Frame, Outage, Unreachable
from streamface_media.recording import Native
from streamface_media.selection import Selection

Connect = Callable[[], Iterable[Frame]]
_PHOTO_SECONDS = Fraction(1, 10)
_LONGEST_WAIT = 10
"""A longer gap between two frames is a jump of the timestamps."""


class Timeline:
    def __init__(self) -> None:
        self._next_index = 0
        self._last: tuple[Fraction, Fraction, float] | None = None

    def continued(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """The break before these frames lasts as long as it did by the clock."""
        offsets = None
        for frame in frames:
            offsets = offsets or self._offsets(frame)
            frame = replace(frame, index=frame.index + offsets[0], time=frame.time + offsets[1])
            lasts = frame.native.duration if isinstance(frame.native, Native) else _PHOTO_SECONDS
            self._next_index, self._last = frame.index + 1, (frame.time, lasts, monotonic())
            yield frame

    def _offsets(self, first: Frame) -> tuple[int, Fraction]:
        if self._last is None:
            return 0, Fraction(0)
        time, lasts, clock = self._last
        away = Fraction(round(1000 * (monotonic() - clock)), 1000)
        return self._next_index - first.index, time + max(lasts, away) - first.time


def reconnecting(connect: Connect, context: Context) -> Iterator[Frame | Event]:
    """A connection ends by raising Unreachable; any other error is final."""
    timeline, outage = Timeline(), Outage(context.input.label)
    while not context.stop.wait(outage.seconds_to_wait):
        try:
            for frame in timeline.continued(connect()):
                if outage.succeeded():
                    yield Event(REGAINED)
                yield frame
        except Unreachable as error:
            if not context.stop.is_set() and outage.failed(error):
                yield Event(LOST)


def repeated(play: Connect) -> Iterator[Frame]:
    timeline = Timeline()
    while True:
        frames = timeline.continued(play())
        if (first := next(frames, None)) is None:
            return
        yield first
        del first
        yield from frames


def paced(frames: Iterable[Frame], stop: threading.Event) -> Iterator[Frame]:
    """Each frame when its time comes."""
    zero = None
    for frame in frames:
        wait = 0 if zero is None else zero + frame.time - monotonic()
        if stop.wait(0 if wait > _LONGEST_WAIT else wait):
            return
        yield frame
        if zero is None or wait > _LONGEST_WAIT:  # after it, as the first frame warms stages up
            zero = monotonic() - frame.time


def caught_up(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Without the frames that piled up while the stream opened: it begins at the present."""
    frames, last, asked = iter(frames), Fraction(0), monotonic()
    for number, frame in enumerate(frames):
        was_awaited = number and monotonic() - asked > (frame.time - last) / 2
        if was_awaited or frame.time > _LONGEST_WAIT:
            break
        last, asked = frame.time, monotonic()
    else:
        return
    index, time = frame.index, frame.time
    for each in chain([frame], frames):
        yield replace(each, index=each.index - index, time=each.time - time)


def within(selection: Selection, items: Iterable[Frame | Event]) -> Iterator[Frame | Event]:
    for item in items:
        if isinstance(item, Frame) and selection.is_past(item.time):
            return
        if isinstance(item, Event) or item.time >= selection.start:
            yield item
