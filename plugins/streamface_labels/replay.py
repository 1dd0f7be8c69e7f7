"""Saved boxes in place of a detector."""

from collections.abc import Iterable
from pathlib import Path

from streamface import ENDED, Detections, Event, Frame, Stage, StreamfaceError, UsageError, option
from streamface_labels.saved import saved_file

_TIME_SLACK = 0.002
"""Seconds. Matroska rounds times to a millisecond."""


class Replay(Stage):
    """Gives the boxes and ids of a JSONL, COCO or MOT file, none filtered by score or size.

    It refuses a file whose picture size, frame count or times do not fit the video.
    """

    reads_pixels = False

    model: Path = option(
        help="The file of saved detections. {name} is the input's name.", example="clip.jsonl"
    )

    def open(self) -> None:
        source = self.context.input
        self._saved = saved_file(self.model).of(source)
        # MOT has rows only for frames with boxes; in the others, a missing frame is a fault.
        self._lists_every_frame = self.model.suffix.lower() not in (".txt", ".zip")
        self._has_begun = False
        if self._saved.source and Path(self._saved.source).name != Path(source.label).name:
            self.context.report.notes.append(f"The boxes were saved for {self._saved.source}.")

    def process(self, frame: Frame) -> Detections:
        self._check_length()
        entry = self._saved.at(frame.index)
        if entry is None and (self._lists_every_frame or frame.index >= self._saved.stated_length):
            count = (
                len(self._saved.indices) if self._lists_every_frame else self._saved.stated_length
            )
            raise self._misfit(f"it has {count} frames, and frame {frame.index} is not among them")
        found, time, size = entry or (Detections(exact=True), None, None)
        if size and size != frame.size:
            sizes = "{} x {}, not {} x {}".format(*size, *frame.size)
            raise self._misfit(f"its size at frame {frame.index} is {sizes}")
        if time is not None and abs(time - frame.time) > _TIME_SLACK:
            times = f"{time:.3f} s, not {float(frame.time):.3f} s"
            raise self._misfit(f"its time at frame {frame.index} is {times}")
        if not size and (found.boxes[:, :2] > [1.25 * side for side in frame.size]).any():
            raise self._misfit(f"at frame {frame.index}, it has a box far outside the picture")
        self._has_begun = True
        return found

    def notice(self, event: Event) -> Iterable[Event]:
        if event.event == ENDED:
            self._check_length()
        return ()

    def _check_length(self) -> None:
        report, indices = self.context.report, self._saved.indices
        total = report.total_frames
        if total is None or not len(indices):
            return
        is_short = report.expected_frames == total > self._saved.stated_length
        if indices[-1] >= total or (is_short and not self._has_begun):
            raise self._misfit(f"it has {indices[-1] + 1} frames, not {total}")

    def _misfit(self, cause: str) -> StreamfaceError:
        kind = StreamfaceError if self._has_begun else UsageError
        return kind(f"{self.model} does not fit {self.context.input.label}: {cause}")
