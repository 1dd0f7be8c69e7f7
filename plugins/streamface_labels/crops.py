"""Sinks for pictures of faces: a summary of each track, and every crop."""

import zipfile
from dataclasses import dataclass

import cv2

from streamface import NO_TRACK, Array, Detections, Frame, Sink, option
from streamface_labels.files import csv_text, write_errors
from streamface_vision.boxes import grown

_SUMMARY_HEADER = (
    "source track label first_frame last_frame first_time last_time frames "
    "best_frame best_time best_score x y width height crop"
)
_MARGIN_HELP = "How much to add on each side of a box, as a share of its size."
_LARGE_ENOUGH = 160
"""Pixels of height beyond which a larger face makes no better picture."""


def jpeg_of(frame: Frame, box: Array, margin: float) -> bytes:
    corners = Detections(grown(box, 1 + 2 * margin)).clipped(frame.size).xyxy[0].round()
    size = (corners[2:] - corners[:2]).clip(1)
    patch = frame.patches(Detections([*corners[:2], *size]).boxes, (int(size[0]), int(size[1])))
    return cv2.imencode(".jpg", cv2.cvtColor(patch[0], cv2.COLOR_RGB2BGR))[1].tobytes()


@dataclass
class _Track:
    label: str
    first: tuple[int, float]
    last: tuple[int, float]
    frames: int = 0
    merit: float = -1
    best: tuple[object, ...] = ()
    jpeg: bytes = b""


class ExportTracks(Sink):
    """Writes a row for each track: first seen, last seen and its best view; zipped, with crops."""

    endings = (".tracks.csv", ".tracks.zip")

    margin: float = option(0.25, _MARGIN_HELP, ge=0, le=2)

    def open(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._has_crops = self.output.ending == ".tracks.zip"

    def process(self, frame: Frame, detections: Detections) -> None:
        now, found = (frame.index, round(float(frame.time), 6)), detections.clipped(frame.size)
        for row, (box, score) in enumerate(zip(found.boxes, found.scores.tolist(), strict=True)):
            number = row + 1 if frame.still else int(found.tracks[row])
            if number == NO_TRACK:
                continue
            track = self._tracks.setdefault(number, _Track(found.labels[row], now, now))
            track.last, track.frames = now, track.frames + 1
            merit = score * min(box[2:].prod() ** 0.5, _LARGE_ENOUGH)
            if merit > track.merit:
                track.merit, track.best = merit, (*now, round(score, 4), *box.round(2).tolist())
                track.jpeg = jpeg_of(frame, box, self.margin) if self._has_crops else b""

    def close(self) -> None:
        assert self.output.path
        rows: list[tuple[object, ...]] = [tuple(_SUMMARY_HEADER.split())]
        for number, track in sorted(self._tracks.items()):
            frames, times = zip(track.first, track.last, strict=True)
            head = self.context.input.label, number, track.label, *frames, *times, track.frames
            rows.append((*head, *track.best, f"{number}.jpg" if self._has_crops else ""))
        table = csv_text(rows).encode(errors="backslashreplace")
        with write_errors(self.output):
            if not self._has_crops:
                self.output.path.write_bytes(table)
                return
            with zipfile.ZipFile(self.output.path, "w") as archive:
                archive.writestr("tracks.csv", table)
                for number, track in self._tracks.items():
                    archive.writestr(f"{number}.jpg", track.jpeg)


class ExportCrops(Sink):
    """Writes a ZIP of JPEG crops, with a folder for each track."""

    endings = (".crops.zip",)

    margin: float = option(0.25, _MARGIN_HELP, ge=0, le=2)
    every: float = option(0, "The least seconds between two crops of one track.", ge=0)

    def open(self) -> None:
        assert self.output.path
        self._due: dict[int, float] = {}
        with write_errors(self.output):
            self._archive = zipfile.ZipFile(self.output.path, "w")

    def process(self, frame: Frame, detections: Detections) -> None:
        found, time = detections.clipped(frame.size), float(frame.time)
        for row, track in enumerate(found.tracks.tolist()):
            if track == NO_TRACK:
                name = f"untracked/{frame.index:06}_{row + 1}.jpg"
            elif time >= self._due.get(track, 0):
                name, self._due[track] = f"{track}/{frame.index:06}.jpg", time + self.every
            else:
                continue
            with write_errors(self.output):
                self._archive.writestr(name, jpeg_of(frame, found.boxes[row], self.margin))

    def close(self) -> None:
        with write_errors(self.output):
            self._archive.close()
