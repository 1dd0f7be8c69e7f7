"""Retrying a camera or a server that has gone away."""

import logging
from time import monotonic

from streamface.errors import StreamfaceError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 1.5
"""Short enough that, with a wait for a keyframe, frames are back within five seconds."""

log = logging.getLogger("streamface")


class Unreachable(StreamfaceError):
    """A failure that may pass, so a live job tries again."""


class Outage:
    """Backs off between attempts, and says only when things change."""

    def __init__(self, label: str) -> None:
        self.is_on = False
        self._label, self._pause = label, _FIRST_PAUSE
        self._due = self._began = 0.0
        self._causes: set[str] = set()

    @property
    def seconds_to_wait(self) -> float:
        return max(0, self._due - monotonic())

    def failed(self, error: Unreachable) -> bool:
        """Whether this failure begins the outage."""
        begins, self.is_on, now = not self.is_on, True, monotonic()
        if begins:
            self._began, self._due, self._pause, self._causes = now, now, _FIRST_PAUSE, set()
        # From the start of the attempt: one that timed out has already waited.
        self._due = max(now, self._due + self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        cause = str(error).rpartition(f"{self._label}: ")[2]
        if cause not in self._causes:
            self._causes.add(cause)
            state = "lost" if begins else "still lost"
            log.warning("%s: %s (%s); trying again.", self._label, state, cause)
        return begins

    def succeeded(self) -> bool:
        """Whether this success ends an outage."""
        ends, self.is_on = self.is_on, False
        if ends:
            log.warning("%s: regained after %.0f s.", self._label, monotonic() - self._began)
        return ends
