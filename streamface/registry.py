"""Finds plugins. One that is broken is named and passed over, and the rest go on working."""

import importlib.util
import logging
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from streamface.errors import UsageError
from streamface.hooks import Command, Hooks
from streamface.options import options_of
from streamface.ports import ports_of
from streamface.stage import Stage

log = logging.getLogger("streamface")


class Registry:
    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.files = tuple(files)
        self.stages: dict[str, type[Stage]] = {}
        self.pipelines: dict[str, Path] = {}
        self.commands: dict[str, Command] = {}
        self.manager = pluggy.PluginManager("streamface")
        self.manager.add_hookspecs(Hooks)
        self._owners: dict[tuple[str, str], str] = {}
        # Ours come first, so that no installed package can take over a built-in name.
        installed = entry_points(group="streamface")
        for entry in sorted(installed, key=lambda e: (not e.name.startswith("builtin-"), e.name)):
            try:
                self._add(entry.name, entry.load())
            except (Exception, SystemExit) as error:
                log.warning("plugin '%s' is left out: %s", entry.name, _cause(error))
        for file in self.files:
            if not file.is_file():
                raise UsageError(f"--plugin {file}: no such file")
            try:
                self._add(str(file), _import_file(file))
            except (Exception, SystemExit) as error:
                raise UsageError(f"--plugin {file}: {_cause(error)}") from error

    def __reduce__(self) -> tuple[Callable[..., "Registry"], tuple[Path, ...]]:
        """A worker process finds the plugins for itself, once."""
        return load_registry, tuple(file.resolve() for file in self.files)

    def _add(self, plugin: str, module: ModuleType) -> None:
        self.manager.register(module, plugin)

        def offered(hook: pluggy.HookCaller) -> list[Any]:
            own = [each for each in hook.get_hookimpls() if each.plugin is module]
            return [item for each in own for item in each.function() or ()]  # type: ignore[attr-defined]

        try:
            stages = offered(self.manager.hook.streamface_stages) or _stages_defined_in(module)
            pipelines = offered(self.manager.hook.streamface_pipelines)
            commands = offered(self.manager.hook.streamface_commands)
            for stage in stages:
                ports_of(stage)
                options_of(stage)
        except Exception:
            self.manager.unregister(module)
            raise
        for stage in stages:
            self._claim(plugin, "stage", self.stages, stage.name, stage)
        for path in pipelines:
            self._claim(plugin, "pipeline", self.pipelines, path.stem, path)
        for command in commands:
            self._claim(plugin, "command", self.commands, command.name, command)

    def _claim(self, plugin: str, kind: str, table: dict[str, Any], name: str, item: Any) -> None:
        if table.setdefault(name, item) is item:
            self._owners[kind, name] = plugin
        else:
            message = "plugin '%s': its %s '%s' is left out, as plugin '%s' has taken that name"
            log.warning(message, plugin, kind, name, self._owners[kind, name])


@cache
def load_registry(*files: Path) -> Registry:
    return Registry(files)


def _stages_defined_in(module: ModuleType) -> list[type[Stage]]:
    return [
        value
        for name, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, Stage)
        and value.__module__ == module.__name__
        and not name.startswith("_")
    ]


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"streamface_file_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin is a .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
