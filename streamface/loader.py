"""Checks options and wires, and reports every fault of a pipeline at once."""

import os
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from streamface.context import STANDARD_STREAM, is_url, without_secrets
from streamface.errors import UsageError, choices
from streamface.expand import Draft, Expansion, Setting, find_pipeline
from streamface.graph import GIVEN_FRAME, Graph, Node, Wire
from streamface.options import options_of
from streamface.ports import Port, ports_of
from streamface.raster import Frame
from streamface.registry import Registry
from streamface.stage import Delayed, Sink, Source, Stage
from streamface.yaml_file import Place, parse_yaml, read_yaml


def parse_settings(arguments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` arguments. A value is text, unless empty, `null`, a [list] or a {mapping}."""
    settings: dict[str, Any] = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not (key and equals):
            raise UsageError(f"--set {without_secrets(argument)}: write KEY=VALUE")
        is_yaml = text in ("", "null") or text[0] + text[-1] in ("[]", "{}")
        settings[key] = parse_yaml(text, Place(f"--set {key}")) if is_yaml else text
    return settings


def load_graph(pipeline: str, overrides: Mapping[str, Any], registry: Registry) -> Graph:
    """`pipeline` is a path or a built-in name. Raises UsageError with a line for each fault."""
    path, faults = find_pipeline(pipeline, registry), list[str]()
    document = read_yaml(path, faults)
    return build_graph(document, Place(str(path), folder=path.parent), overrides, registry, faults)


def build_graph(
    document: Any, file: Place, overrides: Mapping[str, Any], registry: Registry, faults: list[str]
) -> Graph:
    expansion = Expansion(registry, overrides)
    expansion.faults = faults
    try:
        expansion.expand(document, file, (Path(file.origin).resolve(),))
    except UsageError as error:
        faults.append(str(error))
    else:
        builder = _Builder(expansion)
        preview = str(document.get("preview")).lower() in ("true", "yes", "on")
        about = str(document.get("about") or "")
        nodes, params = builder.ordered_nodes(), tuple(document.get("params") or ())
        graph = Graph(registry, Path(file.origin).stem, nodes, about, preview, params)
        builder.check_loops(graph)
    if faults:
        raise UsageError(without_secrets("\n".join(dict.fromkeys(faults))))
    return graph


class _Builder:
    def __init__(self, expansion: Expansion) -> None:
        self.expansion, self.faults = expansion, expansion.faults
        self.drafts = {draft.name: draft for draft in expansion.drafts}
        sources = [d for d in expansion.drafts if d.stage and issubclass(d.stage, Source)]
        for extra in sources[1:]:
            self._fault(extra, "a pipeline has one source; give it several inputs with -i")
        self.source = sources[0].name if sources else GIVEN_FRAME

    def ordered_nodes(self) -> tuple[Node, ...]:
        nodes = {
            draft.name: Node(
                draft.name, stage, self._options(draft, stage), self._wires(draft, stage)
            )
            for draft in self.drafts.values()
            if (stage := draft.stage)
        }
        sorter = TopologicalSorter(
            {
                name: [w.node for w in node.all_wires if not w.previous and w.node in nodes]
                for name, node in nodes.items()
            }
        )
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1]
            advice = "to use the frame before's value, write previous.NAME"
            self._fault(self.drafts[cycle[0]], f"a cycle, {' -> '.join(cycle)}; {advice}")
            return ()
        # File order, but delays as late as they can be: that keeps them out of loops.
        rank = {
            name: (name != self.source, issubclass(node.stage, Delayed), index)
            for index, (name, node) in enumerate(nodes.items())
        }
        ordered, ready = [], list[str]()
        while sorter.is_active():
            ready = sorted([*ready, *sorter.get_ready()], key=rank.__getitem__)
            ordered.append(nodes[ready[0]])
            sorter.done(ready.pop(0))
        return tuple(ordered)

    def check_loops(self, graph: Graph) -> None:
        for loop in graph.loops():
            for node in (graph.nodes[position] for position in loop):
                if issubclass(node.stage, Delayed):
                    ends = f"'{graph.nodes[loop[0]].name}' and '{graph.nodes[loop[-1]].name}'"
                    text = f"a delayed stage cannot be in the previous-frame loop of {ends}"
                    self._fault(self.drafts[node.name], text)

    def _fault(self, draft: Draft, text: str, setting: Setting | None = None) -> None:
        self.faults.append(f"{(setting or draft).place}: stage '{draft.name}': {text}")

    def _options(self, draft: Draft, stage: type[Stage]) -> dict[str, Any]:
        declared, values, faults_before = options_of(stage), {}, len(self.faults)
        for name, setting in draft.settings.items():
            if name not in declared:
                text = f"{stage.name} has no option '{name}'. {choices(name, declared)}"
                self._fault(draft, text, setting)
                continue
            try:
                values[name] = _anchored(stage, name, declared[name].parse(setting.value), setting)
            except ValueError as error:
                self._fault(draft, f"option '{name}': {error}", setting)
        for option in declared.values():
            if option.required and option.name not in draft.settings:
                self._fault(draft, f"{stage.name} needs the option '{option.name}'. {option.help}")
        if len(self.faults) == faults_before:
            try:
                stage(**values)
            except (ValueError, UsageError) as error:
                self._fault(draft, str(error))
        return values

    def _wires(self, draft: Draft, stage: type[Stage]) -> dict[str, tuple[Wire, ...]]:
        ports, wires = ports_of(stage).inputs, {}
        for name, setting in draft.wires.items():
            if name not in ports:
                text = f"{stage.name} has no input '{name}'. {choices(name, ports)}"
                self._fault(draft, text, setting)
        for name, port in ports.items():
            named = draft.wires.get(name)
            if named and named.value is not None:
                wires[name] = self._named(draft, port, named)
            elif port.required or not (named or port.by_name_only):
                wires[name] = self._nearest(draft, port)
        return {name: found for name, found in wires.items() if found}

    def _named(self, draft: Draft, port: Port, setting: Setting) -> tuple[Wire, ...]:
        texts = setting.value if isinstance(setting.value, list) else [setting.value]
        if not texts or (len(texts) > 1 and not port.many):
            self._fault(draft, f"input '{port.name}' takes one stage, not {len(texts)}", setting)
        wires = []
        for text in map(str, texts):
            wanted = text.removeprefix("previous.")
            name = self._stage_called(wanted, setting.scope)
            if name is None:
                known = [
                    each.removeprefix(setting.scope) for each in self.drafts if each != draft.name
                ]
                fault = f"there is no stage '{wanted}'. {choices(wanted, known)}"
            elif self.drafts[name].stage and not _gives(self.drafts[name].stage, port):
                fault = f"'{wanted}' does not give {port.type.__name__}. {self._givers(port)}"
            elif wanted != text and port.required:
                fault = f"it is required, and {text} has no value at the first frame"
            else:
                wires.append(Wire(name, previous=wanted != text))
                continue
            self._fault(draft, f"input '{port.name}': {fault}", setting)
        return tuple(wires)

    def _stage_called(self, wanted: str, scope: str) -> str | None:
        name = self.expansion.last_stages.get(scope + wanted, scope + wanted)
        if name in self.drafts:
            return name
        inner = [
            each for each in self.drafts if each.startswith(scope) and each.endswith(f".{wanted}")
        ]
        return inner[0] if len(inner) == 1 else None

    def _nearest(self, draft: Draft, port: Port) -> tuple[Wire, ...]:
        names = list(self.drafts)
        earlier = [self.drafts[name] for name in reversed(names[: names.index(draft.name)])]
        if not port.required:
            # Otherwise a second detector would take the first one's findings for its candidates.
            results = {v for k, v in self.expansion.last_stages.items() if _scope(k) == draft.scope}
            earlier = [d for d in earlier if d.scope == draft.scope or d.name in results]
        for candidate in earlier:
            if _gives(candidate.stage, port):
                return (Wire(candidate.name),)
        if issubclass(Frame, port.type):
            return (Wire(self.source),)
        if port.required and all(each.stage for each in earlier):
            need = f"no earlier stage gives the {port.type.__name__} for its input '{port.name}'"
            self._fault(draft, f"{need}. {self._givers(port)}")
        return ()

    def _givers(self, port: Port) -> str:
        stages = self.expansion.registry.stages
        names = sorted(name for name, stage in stages.items() if _gives(stage, port))
        return f"These do: {', '.join(names)}." if names else "No installed stage does."


def _scope(name: str) -> str:
    return name[: name.rfind(".") + 1]


def _gives(stage: type[Stage] | None, port: Port) -> bool:
    gives = stage and ports_of(stage).gives
    return gives is not None and issubclass(gives, port.type)


def _anchored(stage: type[Stage], name: str, value: Any, setting: Setting) -> Any:
    """Paths are relative to the file in which they were written."""
    if isinstance(value, Path):
        return setting.place.folder / os.path.expanduser(value)
    is_location = issubclass(stage, Sink | Source) and name in ("path", "input")
    if not is_location or value == STANDARD_STREAM or is_url(value):
        return value
    path = setting.place.folder / os.path.expanduser(value)
    # An input that is no file is left for the source to interpret: camera:0.
    return str(path) if name == "path" or os.path.exists(path) else value
