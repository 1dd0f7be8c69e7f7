"""What came of some work, in a form that can be added up and sent between processes."""

import errno
from collections import defaultdict
from dataclasses import dataclass, field

from streamface.context import without_secrets
from streamface.errors import StreamfaceError
from streamface.steps import Tally


@dataclass
class Outcome:
    frames: int = 0
    dropped: int = 0
    skipped: int = 0
    """Inputs that an earlier run had finished."""
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    written: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """An input's label, and a line about it; so are faults and errors."""
    faults: list[tuple[str, str]] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)
    error_status: int = 0
    interrupted: bool = False
    cannot_write: bool = False
    """A full disk or a closed pipe, which would fail every later input too."""

    @property
    def complete(self) -> bool:
        return not (self.errors or self.interrupted)

    @property
    def exit_status(self) -> int:
        if self.interrupted and not self.cannot_write:
            return 130
        if self.errors:
            return 1 if self.written or self.partial else self.error_status
        return 1 if self.faults else 0

    def fail(self, label: str, error: Exception) -> None:
        text = str(error)
        self.error_status = error.exit_status if isinstance(error, StreamfaceError) else 1
        cause: BaseException | None = error
        while cause:
            if getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):
                self.cannot_write = True
            cause = cause.__cause__
        self.errors.append((label, without_secrets(text)))

    def add(self, other: "Outcome") -> None:
        for name, tally in other.tallies.items():
            self.tallies[name].add(tally)
        for name in ("frames", "dropped", "skipped"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in ("written", "partial", "notes", "faults", "errors"):
            getattr(self, name).extend(getattr(other, name))
        self.error_status = max(self.error_status, other.error_status)
        self.interrupted |= other.interrupted
        self.cannot_write |= other.cannot_write
