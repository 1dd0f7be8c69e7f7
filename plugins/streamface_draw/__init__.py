"""Painting on frames: showing what was found, and hiding it."""

from streamface import Stage, hookimpl
from streamface_draw.draw import Draw, MaskPicture
from streamface_draw.edit import Edit
from streamface_draw.hide import Hide
from streamface_draw.reach import Reach


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Draw, MaskPicture, Edit, Reach, Hide]
