"""Flattens a pipeline file, its includes, its parameters and `--set` into one list of stages."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from streamface.errors import UsageError, choices
from streamface.options import options_of
from streamface.ports import ports_of
from streamface.registry import Registry
from streamface.stage import Stage
from streamface.yaml_file import Place, Table, read_yaml

MAX_STAGES = 500
MAX_INCLUDE_DEPTH = 8
FILE_KEYS = ("about", "params", "preview", "stages")


@dataclass(frozen=True)
class Setting:
    value: Any
    place: Place
    scope: str = ""
    """The prefix of the file that wrote it, in which the stage names of an `in` are looked up."""


@dataclass
class Draft:
    """A stage whose options and wires are not yet checked."""

    name: str
    stage: type[Stage] | None
    """None where `use` is wrong, which is already a fault."""
    place: Place
    settings: dict[str, Setting] = field(default_factory=dict)
    wires: dict[str, Setting] = field(default_factory=dict)

    @property
    def scope(self) -> str:
        return self.name[: self.name.rfind(".") + 1]


class Expansion:
    def __init__(self, registry: Registry, overrides: Mapping[str, Any]) -> None:
        self.registry = registry
        self.faults: list[str] = []
        self.drafts: list[Draft] = []
        self.last_stages: dict[str, str] = {}
        """Each include's name, and the stage that it stands for."""
        self._overrides = {key: Setting(v, Place(f"--set {key}")) for key, v in overrides.items()}
        self._matches: dict[str, list[str]] = {key: [] for key in overrides if "." in key}
        self._top_names: set[str] = set()
        self._entries = 0

    def expand(self, document: Any, file: Place, trail: tuple[Path, ...]) -> None:
        if isinstance(document, Table) and isinstance(document.get("stages"), Table):
            self._top_names = set(document["stages"])
        params = {key: each for key, each in self._overrides.items() if "." not in key}
        self._file(document, file, "", params, trail)
        for key, names in self._matches.items():
            wanted, place = key.rpartition(".")[0], self._overrides[key].place
            if not names and self.drafts:
                known = [draft.name for draft in self.drafts] + list(self.last_stages)
                self._fault(place, f"there is no stage '{wanted}'. {choices(wanted, known)}")
            elif len(names) > 1:
                self._fault(place, f"'{wanted}' could be {' or '.join(names)}; name it in full")

    def _fault(self, place: Place, text: str) -> None:
        self.faults.append(f"{place}: {text}")

    def _file(
        self,
        document: Any,
        file: Place,
        scope: str,
        given: dict[str, Setting],
        trail: tuple[Path, ...],
    ) -> None:
        if not isinstance(document, Table):
            raise UsageError(f"{file}: a pipeline is a mapping with the key 'stages'")
        for key in document.keys() - FILE_KEYS:
            self._fault(document.places[key], f"unknown key '{key}'. {choices(key, FILE_KEYS)}")
        stages, declared = document.get("stages"), document.get("params") or Table()
        if not isinstance(stages, Table) or not stages:
            place = document.places.get("stages", file)
            raise UsageError(f"{place}: 'stages' must name some, like  video: {{use: decode}}")
        if not isinstance(declared, Table):
            raise UsageError(f"{document.places['params']}: 'params' maps names to their defaults")
        params = {name: Setting(value, declared.places[name]) for name, value in declared.items()}
        params |= {name: each for name, each in given.items() if name in declared}
        first = len(self.drafts)
        for name, entry in stages.items():
            try:
                self._entry(name, entry, stages.places[name], scope, params, trail)
            except _TooLarge:
                raise
            except UsageError as error:
                self.faults.append(str(error))
                self.drafts.append(Draft(scope + name, None, stages.places[name]))
        for name in given.keys() - declared.keys():
            self._set_on_stages(name, given[name], self.drafts[first:], declared, file)

    def _set_on_stages(
        self, name: str, setting: Setting, drafts: list[Draft], declared: Table, file: Place
    ) -> None:
        """In a file without `params`, a parameter goes to the stages that have such an option."""
        takers = [draft for draft in drafts if draft.stage and name in options_of(draft.stage)]
        takers = [] if declared else takers
        for draft in takers:
            if name not in self._overrides_of(draft.name):
                draft.settings[name] = setting
        if not takers and all(draft.stage for draft in drafts):
            what = f"{Path(file.origin).stem} has no parameter '{name}'"
            self._fault(setting.place, f"{what}. {choices(name, declared)}")

    def _entry(
        self,
        name: str,
        entry: Any,
        place: Place,
        scope: str,
        params: dict[str, Setting],
        trail: tuple[Path, ...],
    ) -> None:
        self._entries += 1
        if self._entries > MAX_STAGES:
            raise _TooLarge(f"{place}: over the limit of {MAX_STAGES} stages")
        if not name or "." in name or "=" in name or name == "previous":
            raise UsageError(
                f"{place}: a stage cannot be named {name!r}: no '.', '=' or 'previous'"
            )
        overrides = self._overrides_of(scope + name, record=True)
        if not isinstance(entry, Table):
            raise UsageError(f"{place}: write a stage like  {name}: {{use: STAGE}}")
        keys = {key: self._filled(entry[key], entry.places[key], params) for key in entry}
        if overrides.keys() & {"use", "include"}:
            keys = {key: each for key, each in keys.items() if key not in ("use", "include")}
        keys = {key: each for key, each in (keys | overrides).items() if each.value is not None}
        wires = self._wires(keys.pop("in", None), scope)
        if ("use" in keys) == ("include" in keys):
            typos = [key for key in keys if "Did" in choices(key, ["use", "include"])]
            hint = f"; '{typos[0]}' is neither" if typos and "use" not in keys else ""
            raise UsageError(f"{place}: stage '{name}' needs either 'use' or 'include'{hint}")
        if "include" in keys:
            self._include(scope + name, keys.pop("include"), keys, wires, trail)
            return
        use = keys.pop("use")
        stage = self.registry.stages.get(use.value) if isinstance(use.value, str) else None
        if isinstance(use.value, type) and issubclass(use.value, Stage):
            stage = use.value
        if stage is None:
            known = choices(use.value, self.registry.stages)
            raise UsageError(f"{use.place}: unknown stage {use.value!r}. {known}")
        if "use" in overrides:  # what was written for the old stage holds only where it fits
            keys = {k: each for k, each in keys.items() if k in options_of(stage) or k in overrides}
            wires = {port: each for port, each in wires.items() if port in ports_of(stage).inputs}
        self.drafts.append(Draft(scope + name, stage, place, keys, wires))

    def _include(
        self,
        name: str,
        target: Setting,
        params: dict[str, Setting],
        wires: dict[str, Setting],
        trail: tuple[Path, ...],
    ) -> None:
        try:
            path = find_pipeline(str(target.value), self.registry, target.place.folder)
        except UsageError as error:
            raise UsageError(f"{target.place}: {error}") from error
        if path.resolve() in trail:
            raise _TooLarge(f"{target.place}: {path.name} includes itself")
        if len(trail) > MAX_INCLUDE_DEPTH:
            raise _TooLarge(f"{target.place}: includes nest past the limit of {MAX_INCLUDE_DEPTH}")
        first, file = len(self.drafts), Place(str(path), folder=path.parent)
        self._file(read_yaml(path, self.faults), file, f"{name}.", params, (*trail, path.resolve()))
        self.last_stages[name] = self.drafts[-1].name
        for port, wire in wires.items():
            having = [
                d for d in self.drafts[first:] if d.stage and port in ports_of(d.stage).inputs
            ]
            # Each stage takes a by-name port; of any other, only the first leads out of the file.
            for draft in having:
                if draft is having[0] or port in self._by_name_ports():
                    draft.wires[port] = wire
            # Any detector may be offered `known`, whether or not it can use it.
            if not having and port not in self._by_name_ports():
                self._fault(wire.place, f"no stage of '{name}' has an input '{port}'")

    def _by_name_ports(self) -> set[str]:
        ports = (
            p for stage in self.registry.stages.values() for p in ports_of(stage).inputs.values()
        )
        return {port.name for port in ports if port.by_name_only}

    def _overrides_of(self, name: str, record: bool = False) -> dict[str, Setting]:
        found = {}
        for key, matches in self._matches.items():
            wanted, _, option = key.rpartition(".")
            from_top = wanted.partition(".")[0] in self._top_names
            if name == wanted or (not from_top and name.endswith(f".{wanted}")):
                found[option] = self._overrides[key]
                matches += [name] * record
        return found

    def _filled(self, value: Any, place: Place, params: dict[str, Setting]) -> Setting:
        """The value, with each `$name` replaced by that parameter."""
        if isinstance(value, list):
            return Setting([self._filled(item, place, params).value for item in value], place)
        if isinstance(value, dict):
            return Setting(
                {k: self._filled(v, place, params).value for k, v in value.items()}, place
            )
        if not (isinstance(value, str) and value[:1] == "$" and value[1:].isidentifier()):
            return Setting(value, place)
        if value[1:] not in params:
            raise UsageError(f"{place}: unknown parameter {value}. {choices(value[1:], params)}")
        return params[value[1:]]

    def _wires(self, wires: Setting | None, scope: str) -> dict[str, Setting]:
        if wires is None:
            return {}
        if not isinstance(wires.value, dict):
            example = f"in: {{detections: {wires.value}}}"
            raise UsageError(f"{wires.place}: 'in' maps inputs to stages, like  {example}")
        return {port: replace(wires, value=v, scope=scope) for port, v in wires.value.items()}


class _TooLarge(UsageError):
    """Ends the expansion at once, rather than joining the list of faults."""


def find_pipeline(name: str, registry: Registry, folder: Path = Path()) -> Path:
    if name in registry.pipelines:
        return registry.pipelines[name]
    path = folder / os.path.expanduser(name)
    if os.path.isfile(path):
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise UsageError(f"there is no pipeline file {path}")
    raise UsageError(f"unknown pipeline '{name}'. {choices(name, registry.pipelines)}")
