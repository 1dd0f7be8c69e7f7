"""Output files: written under a partial name by one run at a time, and renamed when complete."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from streamface.context import STANDARD_STREAM, Output, is_url, without_secrets
from streamface.errors import UsageError

if sys.platform != "win32":
    import fcntl

_TAKEN = PermissionError if sys.platform == "win32" else BlockingIOError
_WORTH_SYNCING = 64 * 1024
"""Smaller files are redone faster than thousands of them are flushed to the disk."""


@dataclass(frozen=True)
class Target:
    """Where one sink's output for one input goes."""

    location: str = field(repr=False)
    ending: str
    replace: bool = False
    part: bool = False

    def __str__(self) -> str:
        return "standard output" if self.is_pipe else without_secrets(self.location)

    @property
    def is_pipe(self) -> bool:
        return self.location == STANDARD_STREAM

    @property
    def is_file(self) -> bool:
        return not self.is_pipe and not is_url(self.location)

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def partial(self) -> Path:
        stem = self.location[: -len(self.ending)]
        return Path(f"{stem}.partial{self.location[len(stem) :]}")

    @property
    def live_marker(self) -> Path:
        """Exists while the partial file is a live recording, which cannot be made again."""
        return self.path.with_name(f".{self.path.name}.live")

    @property
    def scratch_folder(self) -> Path:
        return self.path.with_name(f".{self.path.name}.parts")

    @property
    def was_being_replaced(self) -> bool:
        """Whether the file is older than work that an interrupted run left beside it."""
        traces = [
            path for path in (self.partial, self.scratch_folder / "identity") if path.exists()
        ]
        return self.exists and any(p.stat().st_mtime > self.path.stat().st_mtime for p in traces)

    @property
    def exists(self) -> bool:
        return self.is_file and self.path.exists()

    def check_free(self, live: bool) -> None:
        if not self.is_file:
            return
        if self.path.is_dir():
            raise UsageError(f"{self} is a folder")
        if self.exists and not self.replace:
            raise UsageError(f"{self} exists; add --overwrite to replace it")
        if self.partial.exists() and (live or self.live_marker.exists()):
            raise UsageError(f"{self.partial} may be the only copy of a recording; move it first")


class Claim:
    """The sole right to write a target."""

    def __init__(self, target: Target, live: bool = False) -> None:
        self.target = target
        path = target.partial if target.is_file else None
        self.output = Output(target.location, target.ending, path, target.part)
        self._lock: Lock | None = None
        if path:
            target.check_free(live)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._lock = Lock(path, str(target))
            os.truncate(path, 0)
            if live:
                target.live_marker.touch()

    def commit(self) -> None:
        if self._lock:
            if self.target.partial.stat().st_size >= _WORTH_SYNCING:
                with self.target.partial.open("rb+") as file:
                    os.fsync(file.fileno())
            self._lock.release(rename_to=self.target.path)
            self.target.live_marker.unlink(missing_ok=True)

    def abandon(self, keep: bool) -> bool:
        """Give the claim up, and return whether a partial file stays."""
        if not self._lock:
            return False
        self._lock.release()
        partial = self.target.partial
        if keep and partial.exists() and partial.stat().st_size:
            return True
        partial.unlink(missing_ok=True)
        self.target.live_marker.unlink(missing_ok=True)
        return False


class Lock:
    """Held on a file until it is released or the process dies, so `kill -9` leaves none behind."""

    def __init__(self, path: Path, what: str) -> None:
        self._path = path
        try:
            if sys.platform == "win32":
                path.unlink(missing_ok=True)  # Windows refuses this while a process has it open
            self._file = path.open("ab")
            if sys.platform != "win32":
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except _TAKEN:
            raise UsageError(f"another run is writing {what}") from None

    def release(self, rename_to: Path | None = None) -> None:
        if sys.platform == "win32":
            self._file.close()
        with self._file:
            if rename_to:
                self._path.replace(rename_to)
