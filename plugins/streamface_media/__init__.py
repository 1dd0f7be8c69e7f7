"""Reading and writing videos and photos."""

from streamface import Stage, hookimpl
from streamface_media.decode import Decode
from streamface_media.encode import Encode


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Decode, Encode]
