"""Reads a dataset: finds the pictures that label files and masks speak of."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath

from streamface import UsageError, choices
from streamface_vision.datasets import Dataset, Labelled, Truth, is_photo
from streamface_vision.label_files import LabelledFrame, read_labels

_VIDEO_ENDINGS = (".mp4", ".mov", ".mkv", ".webm", ".avi")


def read_dataset(labels: Path, media: Path | None = None, label: str | None = None) -> Dataset:
    """Read a file of boxes, a folder with `truth.jsonl`, or a folder with `images` and `masks`.

    `media` is the folder of the photos or videos, or the one video, if not beside the labels.
    `label` chooses among several kinds of object, or names the only kind.
    """
    if not labels.exists():
        raise UsageError(f"{labels}: no such file or folder.")
    if not labels.is_dir():
        return _read_boxes(labels, media, label)
    if (labels / "truth.jsonl").is_file():
        return _read_boxes(labels / "truth.jsonl", media, label)
    if (labels / "masks").is_dir():
        return Dataset(_paired(media or labels / "images", labels / "masks"), label or "object")
    raise UsageError(
        f"{labels} holds neither truth.jsonl nor the folders images and masks. "
        "For boxes in another file, name that file."
    )


def read_backgrounds(folder: Path) -> Dataset:
    """A folder of photos that show no object."""
    return Dataset([Labelled(photo, {0: Truth(folder)}) for photo in _photos_in(folder)])


def _read_boxes(labels: Path, media: Path | None, label: str | None) -> Dataset:
    pictures = list(read_labels(labels))
    if not pictures:
        raise UsageError(f"{labels} labels no picture.")
    kinds = {box.label for picture in pictures for box in picture.boxes}
    if len(kinds) > 1 and label not in kinds:
        raise UsageError(
            f"{labels} has several kinds of object; give --label. {choices(label, kinds)}"
        )
    sides = [side for picture in pictures for each in picture.boxes for side in each.box]
    if 0 < max(sides, default=0) <= 1:
        raise UsageError(f"{labels} gives its boxes as shares of the picture; they must be pixels.")
    locate = _Locator(labels, media)
    truths: dict[Path, dict[int, Truth]] = defaultdict(dict)
    for picture in pictures:
        path = locate(picture)
        index = 0 if is_photo(path) else picture.index or 0
        if index in truths[path]:
            raise UsageError(f"{labels} labels frame {index} of {path} twice.")
        boxes = [box for box in picture.boxes if len(kinds) == 1 or box.label == label]
        truths[path][index] = Truth(labels, boxes, picture.size)
    files = [Labelled(path, dict(sorted(each.items()))) for path, each in truths.items()]
    return Dataset(files, label or min(kinds, default="object"))


@dataclass
class _Locator:
    """Finds the file that a label speaks of."""

    labels: Path
    media: Path | None
    _known: dict[str | None, Path | None] = field(default_factory=dict)

    def __call__(self, picture: LabelledFrame) -> Path:
        if picture.source not in self._known:
            self._known[picture.source] = next(filter(Path.is_file, self._places(picture)), None)
        found = self._known[picture.source] or self._saved_frames.get(picture.index)
        if found is None or (found == self.media and len(self._known) > 1):
            raise UsageError(
                f"{self.labels} labels {picture.source or 'a video'}, which is not in "
                f"{self._folder}. Name its folder, or the one video, with --media."
            )
        return found

    @property
    def _folder(self) -> Path:
        return self.media or self.labels.parent

    def _places(self, picture: LabelledFrame) -> list[Path]:
        folder = self._folder
        if folder.is_file():
            return [folder]
        if picture.source is None:
            return [folder / (self.labels.name.split(".")[0] + end) for end in _VIDEO_ENDINGS]
        path = Path(PureWindowsPath(picture.source).as_posix())
        near = [folder / path, folder / "images" / path, folder / path.name]
        return [*near, path] if self.media else [near[0], path, *near[1:]]

    @cached_property
    def _saved_frames(self) -> dict[int | None, Path]:
        """CVAT exports a video's frames as photos: frame_000000.png and so on."""
        photos = (path for path in self._folder.rglob("frame_*") if is_photo(path))
        numbered = [(int(path.stem[6:]), path) for path in photos if path.stem[6:].isdecimal()]
        return dict(numbered) if len(dict(numbered)) == len(numbered) else {}


def _photos_in(folder: Path) -> list[Path]:
    photos = [
        path
        for path in sorted(folder.rglob("*"))
        if is_photo(path)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not photos:
        raise UsageError(f"There is no photo in {folder}.")
    return photos


def _paired(photo_folder: Path, mask_folder: Path) -> list[Labelled]:
    """Photos and masks pair by their names, without the endings."""

    def by_name(folder: Path) -> dict[Path, Path]:
        found: dict[Path, Path] = {}
        for path in _photos_in(folder):
            if (other := found.setdefault(path.relative_to(folder).with_suffix(""), path)) != path:
                raise UsageError(f"{other} and {path} have one name, so masks cannot be paired.")
        return found

    photos, masks = by_name(photo_folder), by_name(mask_folder)
    for name in sorted(photos.keys() ^ masks.keys()):
        if name in photos:
            raise UsageError(f"{photos[name]} has no mask of that name in {mask_folder}.")
        raise UsageError(f"{masks[name]} has no photo of that name in {photo_folder}.")
    return [Labelled(photos[name], {0: Truth(masks[name], is_mask=True)}) for name in photos]
