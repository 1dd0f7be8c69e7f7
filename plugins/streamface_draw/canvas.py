"""Paints on a copy of a picture's own planes, which spares two colour conversions."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from streamface import Array, Colour, Picture, Raster

Rgb = tuple[int, int, int]
Corners = tuple[int, int, int, int]
"""Left, top, right and bottom; the last two lie just outside."""
_SUBPIXEL_BITS = 4


class Canvas:
    def __init__(self, raster: Raster) -> None:
        self.planes = tuple(plane.copy() for plane in raster.planes)
        self.size, self._colour, self._is_rgb = raster.size, raster.colour, raster.is_rgb

    def picture(self) -> Picture:
        return Picture(self.planes, self._colour)

    def regions(self, corners: Corners) -> Iterator[tuple[Array, tuple[slice, slice], Corners]]:
        """For each plane: what of the box is inside it, where in the box that lies, and the box."""
        for number, plane in enumerate(self.planes):
            left, top, right, bottom = corners
            if number:
                left, top, right, bottom = left // 2, top // 2, -(-right // 2), -(-bottom // 2)
            x, y = max(left, 0), max(top, 0)
            region = plane[y : max(bottom, y), x : max(right, x)]
            rows, columns = region.shape[:2]
            inside = np.s_[y - top : y - top + rows, x - left : x - left + columns]
            yield region, inside, (left, top, right, bottom)

    def inks(self, rgb: Rgb) -> tuple[tuple[int, ...], ...]:
        """The colour, as each plane holds it."""
        return (rgb,) if self._is_rgb else _planar(rgb, self._colour)

    def fill(self, corners: Corners, rgb: Rgb) -> None:
        for (region, _, _), ink in zip(self.regions(corners), self.inks(rgb), strict=True):
            region[:] = ink

    def outline(self, corners: Corners, rgb: Rgb, thickness: int) -> None:
        """Inside the box, so that one at the edge of the frame keeps all four sides."""
        for number, (plane, ink) in enumerate(zip(self.planes, self.inks(rgb), strict=True)):
            shrink = 2 if number else 1
            left, top = corners[0] // shrink, corners[1] // shrink
            right, bottom, width = (-(-each // shrink) for each in (*corners[2:], thickness))
            box = plane[top:bottom, left:right]
            box[:width] = box[-width:] = box[:, :width] = box[:, -width:] = ink

    def line(self, points: Array, rgb: Rgb, thickness: int) -> None:
        """A single point makes a dot."""
        for number, (plane, ink) in enumerate(zip(self.planes, self.inks(rgb), strict=True)):
            shrink = 2 if number else 1
            fine = np.vstack([points[:1], points]) / shrink - 0.5
            path = np.rint(fine * 2**_SUBPIXEL_BITS).astype(np.int32)
            width = -(-thickness // shrink)
            cv2.polylines(plane, [path], False, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)

    def label(self, x: int, y: int, letters: Array, ground: Rgb) -> None:
        """Black letters, given by their opacity, on a coloured ground."""
        corners = x, y, x + letters.shape[1], y + letters.shape[0]
        self.fill(corners, ground)
        region, inside, _ = next(self.regions(corners))
        region[:] = _shades(self.inks(ground)[0], self.inks((0, 0, 0))[0])[letters[inside]]

    def tint(self, mask: Array, rgb: Rgb, opacity: float) -> None:
        """`mask` covers the whole picture at any resolution; 128 and more is tinted."""
        for plane, ink in zip(self.planes, self.inks(rgb), strict=True):
            chosen = cv2.compare(cv2.resize(mask, plane.shape[1::-1]), 127, cv2.CMP_GT)  # type: ignore[call-overload]
            levels = np.arange(256)[:, None, None] * (1 - opacity) + np.array(ink) * opacity
            cv2.copyTo(cv2.LUT(plane, levels.round().astype(np.uint8)), chosen, plane)


@lru_cache(maxsize=256)
def _planar(rgb: Rgb, colour: Colour) -> tuple[tuple[int], ...]:
    levels = (colour.from_rgb() @ [*rgb, 1]).clip(0, 255)
    return tuple((round(level),) for level in levels.tolist())


@lru_cache(maxsize=256)
def _shades(start: tuple[int, ...], end: tuple[int, ...]) -> Array:
    return np.linspace(start, end, 256).round().astype(np.uint8).squeeze()
