"""Painting on frames: showing what was found, and hiding it."""

from streamface import Stage, hookimpl
from streamface_draw.draw import Draw, MaskPicture


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Draw, MaskPicture]
