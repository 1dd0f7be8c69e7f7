"""Times as people type and read them."""

import re
from fractions import Fraction

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+) ?s?")


def parse_time(value: object) -> Fraction:
    """Seconds, from 90.5, 1:30.5 or 0:01:30.5."""
    if not (parts := _TIME.fullmatch(str(value).strip())):
        raise ValueError(f"{value!r} is not a time; write seconds (90.5) or a clock (1:30.5)")
    return int(parts[1] or 0) * 3600 + int(parts[2] or 0) * 60 + Fraction(parts[3])


def time_text(seconds: float | Fraction) -> str:
    """The form that `parse_time` reads, to a hundredth of a second."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    head = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{head}:{hundredths / 100:05.2f}"


def span_text(start: float | Fraction, end: float | Fraction) -> str:
    return time_text(start) if start == end else f"{time_text(start)} to {time_text(end)}"
