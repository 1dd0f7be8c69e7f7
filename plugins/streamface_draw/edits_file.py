"""Reads the file in which a user corrects a redaction."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from streamface import Array, Table, UsageError, choices, read_yaml
from streamface_vision.times import parse_time

AREA = "area"
"""The label of a box that is hidden exactly as it is given."""
_KEYS = {
    "hide": ("box", "moves_to", "from", "to"),
    "keep": ("point", "at", "zone", "track", "from", "to"),
}
_TIME_SLACK = 0.005
"""Times are shown to a hundredth of a second, and a span includes the frames at its ends."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One line of `hide` or `keep`."""

    place: str
    start: float
    end: float
    box: Array | None = None
    moves_to: Array | None = None
    point: Array | None = None
    at: float | None = None
    zone: Array | None = None
    track: int | None = None

    def holds_at(self, time: float) -> bool:
        return self.start - _TIME_SLACK <= time <= self.end + _TIME_SLACK

    def box_at(self, time: float) -> Array:
        assert self.box is not None
        if self.moves_to is None:
            return self.box
        share = (time - self.start) / (self.end - self.start)
        return np.asarray(self.box + min(max(share, 0), 1) * (self.moves_to - self.box))


def read_edits(path: Path) -> tuple[list[Entry], list[Entry]]:
    """The entries of `hide`, and those of `keep`."""
    document = read_yaml(path) or Table()
    if not isinstance(document, Table):
        raise UsageError(f"{path}: an edits file is a mapping with the keys 'hide' and 'keep'")
    for key in document.keys() - _KEYS.keys():
        raise UsageError(f"{document.places[key]}: unknown key '{key}'. {choices(key, _KEYS)}")
    return list(_entries(document, "hide")), list(_entries(document, "keep"))


def _entries(document: Table, kind: str) -> Iterator[Entry]:
    listed = document.get(kind) or []
    for entry in listed if isinstance(listed, list) else [listed]:
        if not isinstance(entry, Table) or not entry:
            example = "box: [x, y, width, height]" if kind == "hide" else "point: [x, y], at: 1.5"
            raise UsageError(f"{document.places[kind]}: write each entry like  - {{{example}}}")
        place = str(next(iter(entry.places.values())))
        try:
            yield _entry(entry, kind, place)
        except ValueError as error:
            raise UsageError(f"{place}: {error}") from error


def _entry(entry: Table, kind: str, place: str) -> Entry:
    for key in entry.keys() - set(_KEYS[kind]):
        hint = "Write decimals with a point." if key.isdigit() else choices(key, _KEYS[kind])
        raise ValueError(f"unknown key '{key}' under '{kind}'. {hint}")
    subjects = ("box",) if kind == "hide" else ("point", "zone", "track")
    if sum(key in entry for key in subjects) != 1:
        raise ValueError(f"an entry under '{kind}' needs exactly one of: {', '.join(subjects)}")
    times = {
        key: float(parse_time(entry[key] or "")) for key in ("from", "to", "at") if key in entry
    }
    start, end = times.get("from", 0), times.get("to", math.inf)
    if end < start:
        raise ValueError(f"'to' ({entry['to']}) comes before 'from' ({entry['from']})")
    if "moves_to" in entry and not start < end < math.inf:
        raise ValueError("'moves_to' needs a 'to' that is later than 'from'")
    if "at" in entry and "point" not in entry:
        raise ValueError("'at' goes with 'point'; a span is 'from' and 'to'")
    if "track" in entry and not str(entry["track"]).isdecimal():
        raise ValueError(f"'track' is an id, not {entry['track']!r}")
    shapes = {
        key: _numbers(key, entry[key])
        for key in ("box", "moves_to", "point", "zone")
        if key in entry
    }
    track = int(entry["track"]) if "track" in entry else None
    return Entry(place, start, end, at=times.get("at"), track=track, **shapes)


def _numbers(key: str, value: Any) -> Array:
    form = ("x", "y") if key == "point" else ("x", "y", "width", "height")
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (len(form),) or not np.isfinite(numbers).all() or (numbers[2:] < 1).any():
        raise ValueError(f"'{key}' is [{', '.join(form)}] in pixels, not {value!r}")
    return numbers
