"""Reads boxes that were saved or labelled: JSONL, COCO and MOT."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from streamface import NO_TRACK, Detections, Size, UsageError

MOT_BOXES, MOT_LABELS = "gt/gt.txt", "gt/labels.txt"
MAX_FRAMES = 100_000_000
_ENCODING = "utf-8-sig"
_VIDEO_FRAME_NAME = re.compile(r"(?:(.+)/)?frame_(\d+)(?:\.\w+)?")


class LabelledBox(NamedTuple):
    box: tuple[float, ...]
    """x, y, width and height."""
    score: float = 1.0
    label: str = "face"
    track: int = NO_TRACK
    ignore: bool = False
    """Marked as neither a positive nor a negative."""
    tone: str | None = None


@dataclass
class LabelledFrame:
    """One photo or frame. What its file does not state is None."""

    source: str | None = None
    index: int | None = None
    time: float | None = None
    size: Size | None = None
    boxes: list[LabelledBox] = field(default_factory=list)

    def detections(self) -> Detections:
        return detections_of([box[:4] for box in self.boxes])


def detections_of(rows: Sequence[tuple[Any, ...]], exact: bool = False) -> Detections:
    """From rows of box, score, label and track."""
    boxes, scores, labels, tracks = ([row[column] for row in rows] for column in range(4))
    return Detections(boxes, scores, labels, tracks, exact=exact)


def read_labels(path: Path) -> Iterator[LabelledFrame]:
    """The file's frames, read by its ending. Raises UsageError with the place of any fault."""
    readers = {".jsonl": _jsonl, ".json": _coco, ".txt": _mot_text, ".zip": _mot_zip}
    if path.suffix.lower() not in readers:
        kinds = ".jsonl, COCO's .json, or MOT's .txt or .zip"
        raise UsageError(f"{path}: saved boxes are read from {kinds}")
    with _at(path):
        yield from readers[path.suffix.lower()](path)


@contextmanager
def _at(place: object) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UsageError(f"{place}: not plain text in UTF-8; save it as UTF-8") from error
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * isinstance(place, Path)
        cause = f"{error.msg} ({line}column {error.colno})"
        raise UsageError(f"{place}: not valid JSON: {cause}") from error
    except KeyError as error:
        raise UsageError(f"{place}: {error} is missing") from error
    except OSError as error:
        raise UsageError(f"{place}: {error.strerror}") from error
    except (ValueError, OverflowError, RecursionError, csv.Error, zipfile.BadZipFile) as error:
        raise UsageError(f"{place}: {error}") from error


def _jsonl(path: Path) -> Iterator[LabelledFrame]:
    with path.open(encoding=_ENCODING) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                with _at(f"{path}:{number}"):
                    frame = _jsonl_frame(_object(json.loads(line), "a line"))
                yield frame


def _jsonl_frame(row: Mapping[str, Any]) -> LabelledFrame:
    source, index, time = row.get("source", row.get("image")), row.get("frame"), row.get("time")
    return LabelledFrame(
        None if source is None else str(source),
        None if index is None else _whole(index, "frame", 0, MAX_FRAMES),
        None if time is None else _number(time, "time"),
        _size(row),
        [
            LabelledBox(
                _box(each["box"]),
                _score(each.get("score")),
                str(each.get("label") or "face"),
                _track(each.get("track", each.get("id"))),
                _flag(each.get("ignore")),
                each.get("tone"),
            )
            for each in _objects(row, "faces" if "faces" in row else "detections")
        ],
    )


def _coco(path: Path) -> Iterator[LabelledFrame]:
    document = _object(json.loads(path.read_text(_ENCODING)), "a COCO file")
    categories = _objects(document, "categories") if "categories" in document else []
    labels = {str(each["id"]): str(each["name"] or "face") for each in categories}
    frames: dict[str, LabelledFrame] = {}
    for number, image in enumerate(_objects(document, "images"), 1):
        with _at(f"{path}: image {number}"):
            if str(image["id"]) in frames:
                raise ValueError(f"an earlier image has the id {image['id']} too")
            frames[str(image["id"])] = _coco_frame(image)
    for number, each in enumerate(_objects(document, "annotations"), 1):
        with _at(f"{path}: annotation {number}"):
            if str(each["image_id"]) not in frames:
                raise ValueError(f"no image has the id {each['image_id']}")
            attributes = _object(each.get("attributes") or {}, "attributes")
            box = LabelledBox(
                _box(each["bbox"]),
                _score(each.get("score")),
                labels.get(str(each.get("category_id")), "face"),
                _track(attributes.get("track_id", each.get("track_id"))),
                _flag(each.get("iscrowd")) or _flag(each.get("ignore")),
                each.get("tone"),
            )
            frames[str(each["image_id"])].boxes.append(box)
    yield from frames.values()


def _coco_frame(image: Mapping[str, Any]) -> LabelledFrame:
    """CVAT calls a video's frames frame_000000.png and so on, and so do we."""
    name, time = str(image["file_name"]), image.get("time")
    frame = LabelledFrame(name, None, None if time is None else _number(time, "time"), _size(image))
    if numbered := _VIDEO_FRAME_NAME.fullmatch(name):
        frame.source = (image.get("source") and str(image["source"])) or numbered[1]
        frame.index = _whole(numbered[2], "the frame", 0, MAX_FRAMES)
    return frame


def _mot_text(path: Path) -> Iterator[LabelledFrame]:
    with path.open(encoding=_ENCODING) as lines:
        yield from _mot(lines, str(path), [], {})


def _mot_zip(path: Path) -> Iterator[LabelledFrame]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if f"/{name}".endswith(f"/{MOT_BOXES}")]
        if len(names) != 1:
            raise ValueError(f"a MOT archive holds one {MOT_BOXES}, and this has {len(names)}")
        listing, labels = names[0].replace(MOT_BOXES, MOT_LABELS), []
        if listing in archive.namelist():
            labels = archive.read(listing).decode(_ENCODING).splitlines()
        video = json.loads(archive.comment) if archive.comment.startswith(b"{") else {}
        with io.TextIOWrapper(archive.open(names[0]), _ENCODING) as lines:
            yield from _mot(lines, f"{path}/{names[0]}", labels, video)


def _mot(
    lines: Iterable[str], name: str, labels: list[str], video: Mapping[str, Any]
) -> Iterator[LabelledFrame]:
    """Only the frames that have boxes, and the last one if `video` says which that is."""
    frames: dict[int, list[LabelledBox]] = {}
    for number, line in enumerate(lines, 1):
        cells = _cells(line)
        is_heading = not frames and cells[0].lower().startswith(("frame", "sep="))
        if not any(cells) or cells[0].startswith("#") or is_heading:
            continue
        with _at(f"{name}:{number}"):
            if len(cells) < 6:
                raise ValueError(f"a row is frame,id,x,y,width,height; got {line.strip()[:60]!r}")
            index = _whole(cells[0], "the frame (the first is 1)", 1, MAX_FRAMES) - 1
            score = _number(cells[6], "column 7") if cells[6:] and cells[6] else 1.0
            kind = _whole(cells[7], "the class", -1) if labels and cells[7:] else 0
            label = labels[kind - 1].strip() if 0 < kind <= len(labels) else "face"
            box = LabelledBox(_box(cells[2:6]), _score(score), label, _track(cells[1]), score == 0)
            frames.setdefault(index, []).append(box)
    if "frames" in video:
        frames.setdefault(_whole(video["frames"], "frames", 1, MAX_FRAMES) - 1, [])
    for index in sorted(frames):
        yield LabelledFrame(None, index, None, _size(video), frames[index])


def _cells(line: str) -> list[str]:
    """Where a spreadsheet parted cells by semicolons or tabs, a comma is a decimal mark."""
    if ";" in line or re.search(r"[^,\s]\t+\S", line):
        cells = re.split("[;\t]", line.replace(",", "."))
    else:
        cells = line.split("," if "," in line else None)
    return [cell.strip().strip('"') for cell in cells] or [""]


def _object(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object in braces, not {str(value)[:40]}")
    return value


def _objects(holder: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    if not isinstance(holder[key], list):
        raise ValueError(f"'{key}' must be a list, not {str(holder[key])[:40]}")
    return [_object(each, f"each of '{key}'") for each in holder[key]]


def _number(value: Any, what: str) -> float:
    try:
        if math.isfinite(number := float(value)) and not isinstance(value, bool):
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{what} must be a number, not {value!r}")


def _whole(value: Any, what: str, least: int, most: int = 2**53) -> int:
    number = _number(value, what)
    if not (number.is_integer() and least <= number <= most):
        raise ValueError(f"{what} must be a whole number from {least} to {most}, not {value!r}")
    return int(number)


def _box(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) != 4:
        raise ValueError(f"a box is [x, y, width, height], not {value!r}")
    box = tuple(_number(each, "each side of a box") for each in value)
    if min(box[2:]) < 0:
        raise ValueError(f"the box {value} has a negative size; a box is [x, y, width, height]")
    return box


def _score(value: Any) -> float:
    return 1.0 if value is None else min(max(_number(value, "the score"), 0), 1)


def _flag(value: Any) -> bool:
    return bool(value) and str(value).strip().lower() not in ("0", "false", "no")


def _track(value: Any) -> int:
    return NO_TRACK if value in (None, "") else _whole(value, "the track", NO_TRACK)


def _size(row: Mapping[str, Any]) -> Size | None:
    if not (row.get("width") and row.get("height")):
        return None
    return _whole(row["width"], "width", 1), _whole(row["height"], "height", 1)
