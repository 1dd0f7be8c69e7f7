"""What the sinks of text have in common."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from streamface import Context, Output, StreamfaceError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class TextFile:
    """A sink's file, or standard output. Nothing is held back from one who reads along."""

    def __init__(self, output: Output, context: Context) -> None:
        self._output, self._is_followed = output, context.input.live or not output.path
        with write_errors(output):
            # Not through sys.stdout, whose lock a stalled pipe would hold until Python exits.
            target = output.path or sys.stdout.fileno()
            mode = "ab" if output.path else "wb"
            self._file = open(target, mode, closefd=bool(output.path))  # noqa: SIM115
        self.was_empty = not (output.path and self._file.tell())

    def write(self, text: str) -> None:
        with write_errors(self._output):
            self._file.write(text.encode(errors="backslashreplace"))
            if self._is_followed:
                self._file.flush()

    def close(self) -> None:
        with write_errors(self._output):
            self._file.close()


@contextmanager
def write_errors(output: Output) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = output.target if output.path else "standard output"
        raise StreamfaceError(f"cannot write {name}: {error.strerror}") from error


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
