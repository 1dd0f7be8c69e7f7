"""The sink for detections."""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from streamface import Detections, Frame, Sink
from streamface_labels.files import TextFile
from streamface_labels.records import record_of
from streamface_labels.writers import WRITERS, JsonlWriter
from streamface_vision.label_files import read_labels


class Export(Sink):
    """Writes detections as JSONL, CSV, COCO or MOT, by the output's ending."""

    endings = (*WRITERS, "-")
    collects = (".jsonl", ".csv", ".coco.json")
    piped_ending = ".jsonl"
    reads_pixels = False

    def open(self) -> None:
        # A part is JSONL whatever its ending, and `join` gives the whole its format.
        kind = JsonlWriter if self.output.part else WRITERS[self.output.ending]
        self._writer = kind(self.output, self.context)

    def process(self, frame: Frame, detections: Detections) -> None:
        source = self.context.input
        record = record_of(source.label, frame, detections)
        if source.still and source.path and self.output.ending == ".coco.json":
            record["photo"] = (source.subfolder / source.path.name).as_posix()
        self._writer.write(record)

    def close(self) -> None:
        self._writer.close()

    def can_join(self, ending: str) -> bool:
        return True

    def inputs_in(self, finished: Path, ending: str) -> set[str] | None:
        if ending != ".jsonl":
            return None
        return {picture.source for picture in read_labels(finished) if picture.source}

    def join(self, parts: Iterable[Path]) -> None:
        if self.output.part or self.output.ending == ".jsonl":
            with closing(TextFile(self.output, self.context)) as file:
                for line in whole_lines(parts):
                    file.write(line)
            return
        with closing(WRITERS[self.output.ending](self.output, self.context)) as writer:
            for line in whole_lines(parts):
                writer.write(json.loads(line))


def whole_lines(parts: Iterable[Path]) -> Iterable[str]:
    """A part that a crash cut short ends in half a line, which is left out."""
    for part in parts:
        with part.open(encoding="utf-8") as lines:
            yield from (line for line in lines if line.endswith("\n"))
