"""Writes records in each format, a frame at a time."""

import json
import shutil
import tempfile
import zipfile
from typing import IO

from streamface import NO_TRACK, Context, Output
from streamface_labels.files import TextFile, csv_text, write_errors
from streamface_labels.records import Record
from streamface_vision.label_files import MOT_BOXES, MOT_LABELS

_CSV_HEADER = "source frame time x y width height score label track frame_width frame_height"


class JsonlWriter:
    def __init__(self, output: Output, context: Context) -> None:
        self.file = TextFile(output, context)

    def write(self, record: Record) -> None:
        self.file.write(json.dumps(record) + "\n")

    def close(self) -> None:
        self.file.close()


class CsvWriter(JsonlWriter):
    def __init__(self, output: Output, context: Context) -> None:
        super().__init__(output, context)
        if self.file.was_empty:
            self.file.write(csv_text([_CSV_HEADER.split()]))

    def write(self, record: Record) -> None:
        head = record["source"], record["frame"], record["time"]
        size = record["width"], record["height"]
        self.file.write(
            csv_text(
                (*head, *each["box"], each["score"], each["label"], each["track"], *size)
                for each in record["detections"]
            )
        )


class MotWriter(JsonlWriter):
    def write(self, record: Record) -> None:
        rows = (_mot_row(record, each, each["score"], -1, -1, -1) for each in record["detections"])
        self.file.write("".join(rows))


class MotZipWriter:
    """The layout that CVAT imports and exports as MOT 1.1."""

    def __init__(self, output: Output, context: Context) -> None:
        assert output.path
        self._output, self._labels = output, dict[str, int]()
        with write_errors(output):
            self._archive = zipfile.ZipFile(output.path, "w", zipfile.ZIP_DEFLATED)
            self._rows = self._archive.open(MOT_BOXES, "w", force_zip64=True)
        self._video: Record = {}

    def write(self, record: Record) -> None:
        sizes = {key: record[key] for key in ("width", "height")}
        is_steady = not self._video or sizes.items() <= self._video.items()
        self._video = (sizes if is_steady else {}) | {"frames": record["frame"] + 1}
        with write_errors(self._output):
            for each in record["detections"]:
                kind = self._labels.setdefault(each["label"], len(self._labels) + 1)
                self._rows.write(_mot_row(record, each, 1, kind, 1).encode())

    def close(self) -> None:
        with write_errors(self._output), self._archive:
            self._rows.close()
            names = (" ".join(label.split()) for label in self._labels or ["face"])
            self._archive.writestr(MOT_LABELS, "".join(f"{name}\n" for name in names))
            # The format has no place for these, and `replay` checks them against the video.
            self._archive.comment = json.dumps(self._video).encode()


class CocoWriter(JsonlWriter):
    """Annotations wait in a temporary file, since all the images come before them."""

    def __init__(self, output: Output, context: Context) -> None:
        super().__init__(output, context)
        self._output, self._source = output, context.input.label
        self._labels: dict[str, int] = {}
        self._images = self._annotations = 0
        folder = output.path and output.path.parent
        self._waiting: IO[str] = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115
        self.file.write('{"info": {}, "licenses": [], "images": [')

    def write(self, record: Record) -> None:
        folder = "" if record["source"] == self._source else f"{record['source']}/"
        name = record.get("photo", f"{folder}frame_{record['frame']:06}.png")
        self._images += 1
        image = {"id": self._images, "file_name": name}
        image |= {key: record[key] for key in ("width", "height", "source", "time")}
        self.file.write(f"{',' * (self._images > 1)}\n{json.dumps(image)}")
        for each in record["detections"]:
            self._annotations += 1
            annotation = {
                "id": self._annotations,
                "image_id": self._images,
                "category_id": self._labels.setdefault(each["label"], len(self._labels) + 1),
                "bbox": each["box"],
                "area": round(each["box"][2] * each["box"][3], 2),
                "iscrowd": 0,
                "segmentation": [],
                "score": each["score"],
                "attributes": {} if each["track"] is None else {"track_id": each["track"]},
            }
            with write_errors(self._output):
                self._waiting.write(f"{',' * (self._annotations > 1)}\n{json.dumps(annotation)}")

    def close(self) -> None:
        labels = self._labels or {"face": 1}
        categories = [{"id": number, "name": name} for name, number in labels.items()]
        try:
            with write_errors(self._output), self._waiting:
                self.file.write('\n], "annotations": [')
                self._waiting.seek(0)
                shutil.copyfileobj(self._waiting, self.file)
                self.file.write(f'\n], "categories": {json.dumps(categories)}}}\n')
        finally:
            self.file.close()


def _mot_row(record: Record, found: Record, *last_columns: object) -> str:
    track = NO_TRACK if found["track"] is None else found["track"]
    return ",".join(map(str, (record["frame"] + 1, track, *found["box"], *last_columns))) + "\n"


Writer = JsonlWriter | MotZipWriter
WRITERS: dict[str, type[Writer]] = {
    ".jsonl": JsonlWriter,
    ".csv": CsvWriter,
    ".coco.json": CocoWriter,
    ".mot.txt": MotWriter,
    ".mot.zip": MotZipWriter,
}
