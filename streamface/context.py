"""What a stage may know of the run it is part of: its input, its output, and whom to tell."""

import os
import re
import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

STANDARD_STREAM = "-"
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# People type passwords unescaped, so what follows `user:` may hold anything, spaces too.
_LOGIN = re.compile(r"(?<=://)(?:[^\s/:]*:(?!\d+/)(?:(?!://).)*|[^\s?]*)@")
_PASSWORD_IN_PATH = re.compile(r"(://\S*?(?:password|passwd|pwd)=)\S*", re.IGNORECASE)
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def without_secrets(text: str) -> str:
    """The text without the login and the query of any URL in it; cameras put passwords in both."""
    return _PASSWORD_IN_PATH.sub(r"\1", _QUERY.sub(r"\1", _LOGIN.sub("", text)))


@dataclass(frozen=True)
class Input:
    """One video, photo or stream."""

    location: str = field(repr=False)
    """A path, a URL, `camera:0` or `-`. It may hold a password: show `label` instead."""
    name: str
    """What `{name}` stands for."""
    label: str
    """What exports and messages call it."""
    path: Path | None = None
    """Set where it is a file."""
    subfolder: Path = Path()
    """Where it lies below the folder that was given; outputs mirror this."""
    live: bool = False
    still: bool = False

    def fill(self, template: str) -> str:
        """Put the name in for `{name}`, and the subfolder before the first part that holds it."""
        head, found, tail = template.partition("{name}")
        if not found or is_url(template):
            return template.replace("{name}", self.name)
        folder, start = os.path.split(head)
        rest = start + self.name + tail.replace("{name}", self.name)
        return os.path.join(folder, *self.subfolder.parts, rest)


@dataclass(frozen=True)
class Output:
    """Where a sink writes."""

    target: str = field(repr=False)
    """The final path, a URL (which may hold a password), or `-`."""
    ending: str
    """Which of the sink's `endings` to write."""
    path: Path | None = None
    """The file to write, which the engine renames when it is complete. None for a URL or `-`."""
    part: bool = False
    """True for a segment or one input's share, which `Sink.join` will put together with others."""
    shared: bool = False
    """True where several live inputs write at once: append whole lines."""


class Keyframe(NamedTuple):
    """A frame at which a source can start."""

    number: int
    time: Fraction


@dataclass
class Report:
    """What stages have to say about one input."""

    notes: list[str] = field(default_factory=list)
    """Lines for the closing summary."""
    faults: list[str] = field(default_factory=list)
    """Damage that the run went on past. The outputs are kept, and the exit status is 1."""
    expected_frames: int | None = None
    """Set by the source, for the progress bar."""
    total_frames: int | None = None
    """Set by the source once it knows exactly how many frames the whole input has."""


@dataclass(frozen=True)
class Context:
    input: Input = Input("memory", "memory", "memory")
    threads: int = 1
    """The most threads that any one library should use."""
    output: Output | None = None
    """Set for sinks."""
    start: Keyframe | None = None
    """Where the source should begin. Frames keep the index and time they have in a whole run."""
    private: bool = False
    """True where a stage of the pipeline hides things: sinks then leave metadata out."""
    rehearse: Callable[[], Generator[dict[str, Any], None, None]] | None = None
    """Reads the input once more, and yields what `process` will be given for each frame."""
    report: Report = field(default_factory=Report)
    stop: threading.Event = field(default_factory=threading.Event)
    """Set when the run should end; a source that waits should wait on this."""
