"""Time that never goes back."""

from fractions import Fraction

RESTART_SECONDS = Fraction(1, 5)
"""A step back of more than this is a clock that started again, as in recordings put end to end."""


class Clock:
    """Turns a stream's timestamps into seconds from its first frame."""

    def __init__(self, time_base: Fraction, rate: Fraction, first: int) -> None:
        self._time_base, self._interval, self._first = time_base, 1 / rate, first
        self._offset = Fraction(0)
        self._last: Fraction | None = None

    def time(self, stamp: int | None) -> Fraction:
        expected = Fraction(0) if self._last is None else self._last + self._interval
        time = expected if stamp is None else (stamp - self._first) * self._time_base + self._offset
        if self._last is not None and time < self._last:
            if self._last - time > RESTART_SECONDS:
                self._offset += expected - time
                time = expected
            else:
                time = self._last
        self._last = time
        return time
