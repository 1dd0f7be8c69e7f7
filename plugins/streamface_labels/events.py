"""The sink for events."""

import json
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from streamface import ENDED, Event, Events, Frame, Sink
from streamface_labels.export import whole_lines
from streamface_labels.files import TextFile


class ExportEvents(Sink):
    """Writes a line of JSON for each event, such as a track entering a zone or a camera lost."""

    endings = collects = (".events.jsonl",)
    piped_ending = ".events.jsonl"
    reads_pixels = False

    def open(self) -> None:
        self._file = TextFile(self.output, self.context)
        self._frame: int | None = None
        self._time: float | None = None

    def process(self, frame: Frame, events: Events | None) -> None:
        self._frame, self._time = frame.index, round(float(frame.time), 6)
        for event in events or ():
            self._write(event)

    def notice(self, event: Event) -> Iterable[Event]:
        if event.event != ENDED:
            self._write(event)
        return ()

    def close(self) -> None:
        self._file.close()

    def join(self, parts: Iterable[Path]) -> None:
        with closing(TextFile(self.output, self.context)) as file:
            for line in whole_lines(parts):
                file.write(line)

    def _write(self, event: Event) -> None:
        line = {
            "utc": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "source": self.context.input.label,
            "event": event.event,
            "zone": event.zone,
            "track": None if event.track is None else int(event.track),
            "frame": self._frame,
            "time": self._time,
        }
        self._file.write(json.dumps(line | dict(event.details), default=float) + "\n")
