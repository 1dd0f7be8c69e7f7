"""The small stages that hold real graphs together."""

from streamface import Stage, hookimpl
from streamface_glue.colour import ColourBalance
from streamface_glue.masks import CleanMask, MaskBoxes, MotionMask
from streamface_glue.selecting import Filter, Merge
from streamface_glue.zones import Zones


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Filter, Merge, CleanMask, MotionMask, MaskBoxes, ColourBalance, Zones]
