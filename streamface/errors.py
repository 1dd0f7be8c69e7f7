"""Errors whose message is all that a user needs: the program shows them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class StreamfaceError(Exception):
    """The job failed."""

    exit_status = 1


class UsageError(StreamfaceError):
    """The call or the pipeline is wrong, and nothing was written."""

    exit_status = 2


class StageError(StreamfaceError):
    """A stage raised something unforeseen; the original is its `__cause__`."""


def choices(wrong: object, allowed: Iterable[str]) -> str:
    """The end of a message about a name that does not exist."""
    names = sorted(allowed)
    close = get_close_matches(str(wrong), names, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return hint + (f"Allowed: {', '.join(names)}." if names else "There are none.")
