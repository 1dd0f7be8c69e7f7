"""`streamface demo`."""

from streamface import Command, hookimpl


@hookimpl
def streamface_commands() -> list[Command]:
    return [Command("demo", "streamface_demo.command:demo", "Make a short clip and annotate it.")]
