"""Turns a path into the videos and photos that it stands for."""

import os
from collections.abc import Iterator
from pathlib import Path

from streamface import Input, UsageError

# Kinds that cannot be decoded (.heic) are listed too, so that a folder's summary names them.
_PHOTOS = "avif bmp dng heic heif jfif jp2 jpe jpeg jpg jxl pbm pgm png pnm ppm tif tiff webp"
_VIDEOS = (
    "264 265 3g2 3gp apng asf avi dav divx dv f4v flv gif h264 h265 hevc ivf lrv m2t m2ts m2v m4v "
    "mjpeg mjpg mkv mod mov mp4 mpeg mpg mts mxf nut ogv qt rm rmvb ts vob webm wmv y4m"
)
PHOTO_ENDINGS = frozenset(f".{ending}" for ending in _PHOTOS.split())
MEDIA_ENDINGS = PHOTO_ENDINGS | {f".{ending}" for ending in _VIDEOS.split()}


def find_inputs(location: str) -> list[Input]:
    path = Path(os.path.expanduser(location))
    if not location or not os.path.exists(path):
        raise UsageError(f"there is no file or folder {location!r}")
    if not path.is_dir():
        return [_input(path, Path())]
    found = [_input(file, file.parent.relative_to(path)) for file in _media_below(path, set())]
    if not found:
        raise UsageError(f"there are no videos or photos in {location}")
    return found


def _input(path: Path, subfolder: Path) -> Input:
    if path.is_fifo():  # it can be read only once, like standard input
        return Input(str(path), path.stem, str(path))
    still = path.suffix.lower() in PHOTO_ENDINGS
    return Input(str(path), path.stem, str(path), path, subfolder, still=still)


def _media_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back up the tree
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise UsageError(f"cannot list {folder}: {error.strerror}") from error
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _media_below(path, seen)
        elif path.suffix.lower() in MEDIA_ENDINGS and not path.stem.endswith(".partial"):
            yield path
