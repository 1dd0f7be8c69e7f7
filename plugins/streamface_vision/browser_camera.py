"""Carries the pictures of a browser's camera from the preview page to the source stage."""

from dataclasses import dataclass, field
from queue import Queue
from typing import NamedTuple

LOCATION = "camera:browser"


class Upload(NamedTuple):
    jpeg: bytes
    arrived: float
    """By `time.monotonic`."""


@dataclass
class Inbox:
    uploads: Queue[Upload | None] = field(default_factory=lambda: Queue(2))
    """None means that the page has closed."""
    is_served: bool = False
    """Whether there is a page that could fill it."""


INBOX = Inbox()
