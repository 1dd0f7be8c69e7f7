"""Pixels as values: the frames that sources give and the pictures that stages paint."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, Literal, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]
"""Width and height, in pixels."""
View = TypeVar("View")

_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_LARGEST_STEP = 1.5
"""A patch that would step over more pixels than this is cut from a smaller copy."""
_RED_AND_BLUE_WEIGHTS = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
}


@dataclass(frozen=True)
class Colour:
    """How Y, Cb and Cr planes stand for RGB."""

    matrix: Literal["bt601", "bt709", "bt2020"] = "bt601"
    full_range: bool = False

    @property
    def black(self) -> tuple[int, int, int]:
        return (0 if self.full_range else 16, 128, 128)

    @cache  # noqa: B019 - there are only six colours to keep alive
    def from_rgb(self) -> Array:
        """The 3 x 4 affine map from (R, G, B, 1) to (Y, Cb, Cr)."""
        red, blue = _RED_AND_BLUE_WEIGHTS[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        spans = np.array([255, 255, 255] if self.full_range else [219, 224, 224]) / 255
        return np.column_stack([rows * spans[:, None], self.black])

    @cache  # noqa: B019
    def to_rgb(self) -> Array:
        """The 3 x 4 affine map from (Y, Cb, Cr, 1) to (R, G, B)."""
        return np.linalg.inv(np.vstack([self.from_rgb(), [0, 0, 0, 1]]))[:3]


@dataclass(frozen=True, eq=False)
class Raster:
    """Upright, read-only pixels, and views of them that are each made once, on demand.

    `planes` holds one packed RGB array, or the 8-bit Y, Cb and Cr planes of a 4:2:0 picture.
    """

    planes: tuple[Array, ...]
    colour: Colour = field(default_factory=Colour)
    _views: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # Planes may be a decoder's reference frames: drawing on them would corrupt later frames.
        object.__setattr__(self, "planes", tuple(map(read_only, self.planes)))

    @property
    def width(self) -> int:
        return int(self.planes[0].shape[1])

    @property
    def height(self) -> int:
        return int(self.planes[0].shape[0])

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def is_rgb(self) -> bool:
        return len(self.planes) == 1

    def scaled_size(self, scale: float) -> Size:
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def view(self, key: Hashable, make: Callable[[], View]) -> View:
        """Return `make()`, computed once for all the stages that ask with this key."""
        made = self._views.get(key)
        if made is None:
            made = make()
            self._views[key] = made = read_only(made) if isinstance(made, np.ndarray) else made
        return cast(View, made)

    def forget_views(self) -> None:
        self._views.clear()

    def rgb(self, size: Size | None = None) -> Array:
        """Height x width x 3, uint8."""
        wanted = size or self.size
        return self.view(
            ("rgb", wanted),
            lambda: self._to_rgb([self._resized(i, wanted) for i in range(len(self.planes))]),
        )

    def grey(self, size: Size | None = None) -> Array:
        """Height x width, uint8, from 0 (black) to 255 (white)."""
        wanted = size or self.size
        return self.view(("grey", wanted), lambda: self._to_grey(self._resized(0, wanted)))

    def patches(self, boxes: Array, size: Size) -> Array:
        """Each (x, y, width, height) box resampled to `size`: N x height x width x 3, RGB.

        What lies outside the picture is black. No full-size view is made.
        """
        width, height = size
        if not len(boxes):
            return np.empty((0, height, width, 3), np.uint8)
        maps = np.zeros((len(boxes), 2, 3))
        maps[:, 0, 0], maps[:, 1, 1] = boxes[:, 2] / width, boxes[:, 3] / height
        maps[:, :, 2] = boxes[:, :2]
        return self.warped(maps, size)

    def warped(self, to_picture: Array, size: Size) -> Array:
        """RGB patches, given N x 2 x 3 affine maps from their coordinates to the picture's."""
        (width, height), count = size, len(to_picture)
        maps = to_picture.copy()
        # OpenCV counts from pixel centres, and boxes from pixel corners.
        maps[..., 2] += (maps[..., 0] + maps[..., 1]) / 2
        steps = np.abs(maps[:, 0, 0] * maps[:, 1, 1] - maps[:, 0, 1] * maps[:, 1, 0]) ** 0.5
        octaves = np.log2(np.maximum(steps, 1) / _LARGEST_STEP * 2).astype(int)
        stacks = []
        for number, plane in enumerate(self.planes):
            is_chroma = number > 0
            halvings = np.maximum(octaves - is_chroma, 0)
            scaled = maps / 2.0 ** (halvings + is_chroma)[:, None, None] - (0, 0, 0.5)
            levels = {times: self._halved(number, times) for times in set(halvings.tolist())}
            black = 0 if self.is_rgb else self.colour.black[number]
            stack = np.empty((count, height, width, *plane.shape[2:]), np.uint8)
            for patch, to_level, times in zip(stack, scaled, halvings.tolist(), strict=True):
                cv2.warpAffine(levels[times], to_level, size, patch, _INVERSE, borderValue=black)
            stacks.append(stack.reshape(count * height, width, -1))
        return self._to_rgb(stacks).reshape(count, height, width, 3)

    def _halved(self, plane: int, times: int) -> Array:
        """Exact halving is OpenCV's fastest way to shrink without aliasing."""
        if times == 0:
            return self.planes[plane]

        def halve() -> Array:
            larger = self._halved(plane, times - 1)
            height, width = max(1, larger.shape[0] // 2), max(1, larger.shape[1] // 2)
            even = larger[: 2 * height, : 2 * width]
            return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)

        return self.view(("halved", plane, times), halve)

    def _resized(self, plane: int, size: Size) -> Array:
        height, width = self.planes[plane].shape[:2]
        halvings = max(0, min(width // size[0], height // size[1]).bit_length() - 1)
        nearest = self._halved(plane, halvings)
        return nearest if nearest.shape[1::-1] == size else cv2.resize(nearest, size)

    def _to_rgb(self, planes: list[Array]) -> Array:
        return planes[0] if self.is_rgb else cv2.transform(cv2.merge(planes), self.colour.to_rgb())

    def _to_grey(self, first_plane: Array) -> Array:
        if self.is_rgb:
            return cv2.cvtColor(first_plane, cv2.COLOR_RGB2GRAY)
        if self.colour.full_range:
            return first_plane
        gain = 255 / 219
        return cv2.addWeighted(first_plane, gain, first_plane, 0, -16 * gain)


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame(Raster):
    """One picture from a source, as it was recorded."""

    index: int = 0
    """Its place in the input, counting frames that were skipped or dropped."""
    time: Fraction = Fraction(0)
    """Seconds from the input's first frame."""
    still: bool = False
    """True for a photo, which has nothing to do with the frame before it."""
    damaged: bool = False
    """True where the decoder had to guess at pixels."""
    native: object = None
    """What the source passes to sinks of its own family, such as colour tags and sound."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture(Raster):
    """A frame that was painted on: a type of its own, so that no detector is wired to it."""


def read_only(array: Array) -> Array:
    """A view that cannot be written to; the caller's own array stays as it was."""
    view = array.view()
    view.setflags(write=False)
    return view
