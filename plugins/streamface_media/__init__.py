"""Reading and writing videos and photos."""

from streamface import Command, Stage, hookimpl
from streamface_media.decode import Decode
from streamface_media.encode import Encode


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Decode, Encode]


@hookimpl
def streamface_commands() -> list[Command]:
    return [Command("cameras", "streamface_media.live.cameras:command", "List the cameras.")]
