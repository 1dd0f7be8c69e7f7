"""Scores pipelines against labelled boxes or masks."""

from streamface import Command, hookimpl


@hookimpl
def streamface_commands() -> list[Command]:
    return [Command("eval", "streamface_eval.command:command", "Score pipelines against labels.")]
