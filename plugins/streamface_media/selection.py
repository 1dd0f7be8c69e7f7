"""Which frames of an input are wanted, and which of their pixels."""

from dataclasses import dataclass
from fractions import Fraction

import cv2

from streamface import Array, Size, StreamfaceError

MAX_VIDEO_PIXELS = 8192 * 8192
MAX_PHOTO_PIXELS = 250_000_000
Planes = tuple[Array, ...]


@dataclass(frozen=True)
class Selection:
    start: Fraction = Fraction(0)
    end: Fraction | None = None
    step: int = 1
    crop: tuple[int, int, int, int] | None = None
    width: int | None = None
    height: int | None = None

    @property
    def reshapes(self) -> bool:
        return bool(self.crop or self.width or self.height)

    def wants(self, index: int, time: Fraction) -> bool:
        return index % self.step == 0 and time >= self.start and not self.is_past(time)

    def is_past(self, time: Fraction) -> bool:
        return self.end is not None and time >= self.end

    def reshaped(self, planes: Planes) -> Planes:
        """Cropped, then resized."""
        if self.crop:
            planes = _cropped(planes, *self.crop)
        if self.width or self.height:
            height, width = planes[0].shape[:2]
            size = (
                self.width or max(1, round(width * (self.height or 0) / height)),
                self.height or max(1, round(height * (self.width or 0) / width)),
            )
            refuse_oversize(size, MAX_PHOTO_PIXELS if len(planes) == 1 else MAX_VIDEO_PIXELS)
            planes = resized(planes, size)
        return planes


def refuse_oversize(size: Size, limit: int) -> None:
    if size[0] * size[1] > limit:
        raise StreamfaceError(
            f"a picture of {size[0]} x {size[1]} is past the limit of {limit // 10**6} megapixels"
        )


def halved(size: Size) -> Size:
    """The size of the colour planes."""
    return (size[0] + 1) // 2, (size[1] + 1) // 2


def resized(planes: Planes, size: Size) -> Planes:
    how = cv2.INTER_AREA if size[0] < planes[0].shape[1] else cv2.INTER_CUBIC
    return tuple(
        cv2.resize(plane, halved(size) if number else size, interpolation=how)
        for number, plane in enumerate(planes)
    )


def _cropped(planes: Planes, x: int, y: int, width: int, height: int) -> Planes:
    rows, columns = planes[0].shape[:2]
    if x + width > columns or y + height > rows:
        crop = [x, y, width, height]
        raise StreamfaceError(f"the crop {crop} reaches past the picture of {columns} x {rows}")
    half_width, half_height = halved((width, height))
    colours = (plane[y // 2 :, x // 2 :][:half_height, :half_width] for plane in planes[1:])
    return (planes[0][y : y + height, x : x + width], *colours)
