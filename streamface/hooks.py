"""What a plugin can offer. It is a module under the `streamface` entry point, with any of these."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from streamface.stage import Stage

if TYPE_CHECKING:
    from streamface.executor import Observer
    from streamface.jobs.job import Job

hookspec = pluggy.HookspecMarker("streamface")
hookimpl = pluggy.HookimplMarker("streamface")


@dataclass(frozen=True)
class Command:
    """A command whose module is imported only when it is called."""

    name: str
    """One word, or a group and a word: `train skin`."""
    target: str
    """Where its `click.Command` is: `package.module:attribute`."""
    summary: str


class Hooks:
    @hookspec
    def streamface_stages(self) -> Iterable[type[Stage]] | None:
        """Stage classes. A module without this hook offers the stages that it defines itself."""

    @hookspec
    def streamface_pipelines(self) -> Iterable[Path] | None:
        """YAML files, which are then known by their names without the ending."""

    @hookspec
    def streamface_commands(self) -> Iterable[Command] | None:
        """Commands of the `streamface` program."""

    @hookspec
    def streamface_observe(self, job: "Job") -> "AbstractContextManager[Observer] | None":
        """Watch a job. The context lasts as long as the job, and its value sees every frame."""
