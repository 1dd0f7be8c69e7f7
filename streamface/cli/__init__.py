"""The `streamface` program."""

import io
import logging
import os
import sys
from collections.abc import Iterable
from pkgutil import resolve_name

import click

from streamface.context import without_secrets
from streamface.errors import StreamfaceError, UsageError
from streamface.hooks import Command
from streamface.registry import load_registry

_OWN_COMMANDS = (
    Command("run", "streamface.cli.run:run", "Run a pipeline over videos, photos or cameras."),
    Command("stages", "streamface.cli.browse:stages", "List the stages, or describe one."),
    Command("pipelines", "streamface.cli.browse:pipelines", "List the pipelines, or print one."),
    Command("validate", "streamface.cli.browse:validate", "Report every fault of a pipeline."),
    Command("graph", "streamface.cli.browse:graph", "Print a pipeline as Mermaid or DOT."),
    Command("schema", "streamface.cli.browse:schema", "Print the JSON Schema of pipeline files."),
    Command("new-plugin", "streamface.cli.new_plugin:new_plugin", "Start a plugin package."),
)
_GROUP_SUMMARIES = {
    "train": "Train a model on your own data.",
    "experiment": "Rerun a paper's experiment and draw its figures.",
}


class LazyGroup(click.Group):
    """Lists commands without importing them."""

    def __init__(self, summary: str, commands: Iterable[Command], depth: int = 0) -> None:
        super().__init__(help=summary, context_settings={"help_option_names": ["-h", "--help"]})
        self._depth, self._by_word = depth, dict[str, list[Command]]()
        for command in commands:
            self._by_word.setdefault(command.name.split()[depth], []).append(command)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._by_word)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._by_word:
            return None
        if self._is_group(cmd_name):
            return LazyGroup(self._summary(cmd_name), self._by_word[cmd_name], self._depth + 1)
        command: click.Command = resolve_name(self._by_word[cmd_name][0].target)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(word, self._summary(word)) for word in self._by_word])

    def _is_group(self, word: str) -> bool:
        return len(self._by_word[word][0].name.split()) > self._depth + 1

    def _summary(self, word: str) -> str:
        if self._is_group(word):
            return _GROUP_SUMMARIES.get(word, f"Commands for {word}.")
        return self._by_word[word][0].summary


def program() -> click.Group:
    commands = [*_OWN_COMMANDS, *sorted(load_registry().commands.values(), key=lambda c: c.name)]
    group = LazyGroup("Find, track, draw and hide faces in video.", commands)
    return click.version_option(package_name="streamface")(group)


def main(arguments: list[str] | None = None) -> None:
    logging.basicConfig(format="%(message)s")
    try:
        status = program().main(arguments, "streamface", standalone_mode=False)
    except click.ClickException as error:
        error.show(said := io.StringIO())
        click.echo(without_secrets(said.getvalue()), err=True, nl=False)
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = 130
    except (StreamfaceError, OSError) as error:
        if os.environ.get("STREAMFACE_DEBUG"):
            raise
        for line in without_secrets(str(error)).splitlines():
            click.echo(f"Error: {line}", err=True)
        status = UsageError.exit_status if isinstance(error, UsageError) else 1
    sys.exit(status if isinstance(status, int) else 0)
