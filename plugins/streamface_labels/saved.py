"""A file of saved boxes, held compactly and found by source and frame."""

import math
from array import array
from collections import defaultdict
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

import numpy as np

from streamface import Array, Detections, Input, Size, UsageError
from streamface_vision.label_files import LabelledFrame, read_labels


class SavedVideo:
    """The frames of one source, in a few dozen bytes each."""

    def __init__(self, source: str | None) -> None:
        self.source = source
        self._frames, self._boxes = array("d"), array("d")
        self._labels: list[str] = []

    def add(self, frame: LabelledFrame) -> None:
        first = len(self._labels)
        for box in frame.boxes:
            self._boxes.extend((*box.box, box.score, box.track))
            self._labels.append(box.label)
        time = math.nan if frame.time is None else frame.time
        size = frame.size or (0, 0)
        self._frames.extend((frame.index or 0, time, *size, first, len(self._labels)))

    @cached_property
    def _table(self) -> Array:
        table = np.frombuffer(self._frames).reshape(-1, 6)
        return table[np.argsort(table[:, 0], kind="stable")]

    @cached_property
    def indices(self) -> Array:
        return self._table[:, 0].astype(np.int64)

    @cached_property
    def stated_length(self) -> float:
        """The number of frames; infinite for bare MOT rows, which do not say."""
        return int(self.indices[-1]) + 1 if len(self._table) and self._table[-1, 2] else math.inf

    def at(self, index: int) -> tuple[Detections, float | None, Size | None] | None:
        """A frame's boxes, and its time and size where the file states them."""
        place = np.searchsorted(self.indices, index)
        if place == len(self.indices) or self.indices[place] != index:
            return None
        _, time, width, height, first, end = self._table[place].tolist()
        rows = np.array(self._boxes[6 * int(first) : 6 * int(end)]).reshape(-1, 6)
        labels = self._labels[int(first) : int(end)]
        found = Detections(rows[:, :4], rows[:, 4], labels, rows[:, 5], exact=True)
        return (
            found,
            None if math.isnan(time) else time,
            (int(width), int(height)) if width else None,
        )


class SavedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._videos: dict[str | None, SavedVideo] = {}
        for frame in read_labels(path):
            if frame.source not in self._videos:
                self._videos[frame.source] = SavedVideo(frame.source)
            self._videos[frame.source].add(frame)
        self._by_name: dict[str, list[SavedVideo]] = defaultdict(list)
        for video in self._videos.values():
            self._by_name[_parts(video.source or "")[-1]].append(video)
            if len(twice := video.indices[1:][np.diff(video.indices) == 0]):
                raise UsageError(
                    f"{path} lists frame {twice[0]} of {video.source or 'its video'} twice"
                )

    def of(self, source: Input) -> SavedVideo:
        """The entry whose path ends most like the input's; for a video, or else the only one."""
        wanted = _parts(source.label)
        named = self._by_name.get(wanted[-1], [])
        likeness = [_shared_ending(wanted, _parts(video.source or "")) for video in named]
        if named and likeness.count(max(likeness)) == 1:
            return named[likeness.index(max(likeness))]
        if named:
            names = ", ".join(str(video.source) for video in named)
            raise UsageError(f"{self.path} has several that could be {source.label}: {names}")
        only = next(iter(self._videos.values()), SavedVideo(None))
        if len(self._videos) > 1 or (source.still and only.source is not None):
            raise UsageError(f"{self.path} has nothing for {source.label}")
        return only


def saved_file(path: Path) -> SavedFile:
    """Read once for all the inputs and segments of a job."""
    status = path.stat()
    return _read(path, path.resolve(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _read(path: Path, *version: object) -> SavedFile:
    return SavedFile(path)


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts or ("",)


def _shared_ending(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[int, bool]:
    same = [a == b for a, b in zip(reversed(first), reversed(second), strict=False)]
    return [*same, False].index(False), all(same)
