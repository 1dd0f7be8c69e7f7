"""What the decoder tells the encoder, through `Frame.native`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, NamedTuple

from streamface import Colour, Size
from streamface_media.selection import Planes

if TYPE_CHECKING:
    from streamface_media.sidetracks import Spool

BT709, UNSPECIFIED, BT601, BT2020 = 1, 2, 6, 9
"""Matrices, primaries and transfers, as FFmpeg and H.273 number them."""
USUAL_RATE = Fraction(30)
FieldOrder = Literal["tff", "bff"]


class Tags(NamedTuple):
    matrix: int = BT601
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED

    def colour(self, full_range: bool = False) -> Colour:
        """FFmpeg and OpenCV take untagged video for BT.601, and so do we."""
        if self.matrix in (BT709, 7):
            return Colour("bt709", full_range)
        return Colour("bt2020" if self.matrix in (BT2020, 10) else "bt601", full_range)


@dataclass(frozen=True, eq=False)
class Recording:
    """A video as its first frame shows it, upright. An output takes its form from this."""

    size: Size
    tags: Tags = Tags()  # noqa: RUF009 - a tuple cannot be changed
    """Those of the frames' planes."""
    hdr_transfer: int | None = None
    rate: Fraction = USUAL_RATE
    time_base: Fraction = Fraction(1, 90_000)
    pixel_aspect: Fraction = Fraction(1)
    is_stretched: bool = False
    """True where frames are to be stretched to `size`, rather than fitted into it."""
    field_order: FieldOrder | None = None
    origin: Fraction = Fraction(0)
    """The first frame's time on the clock of the file, which its sound shares."""
    lead: Fraction = Fraction(0)
    """How long before the first frame the sound begins."""
    spool: "Spool | None" = None
    """The sound of an input that cannot be read twice."""


class Native(NamedTuple):
    recording: Recording
    time: Fraction
    """From the recording's first frame; a live source's frames count from its first connection."""
    duration: Fraction
    hdr: Planes | None = None
    """The 10-bit planes, upright."""
