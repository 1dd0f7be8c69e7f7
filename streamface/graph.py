"""A checked pipeline: stages in running order, with typed options and every input wired."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from streamface.context import Context, Input
from streamface.ports import Ports, ports_of
from streamface.registry import Registry
from streamface.stage import Sink, Source, Stage

GIVEN_FRAME = "(frame)"
"""Stands for the source in a file that has none, such as a detector."""


@dataclass(frozen=True)
class Wire:
    node: str
    previous: bool = False

    def __str__(self) -> str:
        return f"previous.{self.node}" if self.previous else self.node


@dataclass(frozen=True)
class Node:
    name: str
    stage: type[Stage]
    options: Mapping[str, Any] = field(default_factory=dict)
    wires: Mapping[str, tuple[Wire, ...]] = field(default_factory=dict)

    @property
    def ports(self) -> Ports:
        return ports_of(self.stage)

    @property
    def all_wires(self) -> list[Wire]:
        return [wire for wires in self.wires.values() for wire in wires]

    def gives(self, kind: type) -> bool:
        return self.ports.gives is not None and issubclass(self.ports.gives, kind)

    def paths(self, source: Input) -> dict[str, Path]:
        """The options that name files, as they are for this input."""
        return {
            name: Path(source.fill(str(value)))
            for name, value in self.options.items()
            if isinstance(value, Path)
        }

    def make(self, context: Context) -> Any:
        """A new instance of the stage, not yet open."""
        stage = self.stage(**{**self.options, **self.paths(context.input)})
        stage.context = context
        return stage


@dataclass(frozen=True)
class Graph:
    # First, so that a worker process has imported plugin files before it unpickles their stages.
    registry: Registry
    name: str
    nodes: tuple[Node, ...]
    about: str = ""
    preview: bool = False
    """Whether a call without -o opens the preview page."""
    params: tuple[str, ...] = ()
    """The names of the file's parameters."""

    def __getitem__(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    @property
    def source(self) -> Node | None:
        return next((node for node in self.nodes if issubclass(node.stage, Source)), None)

    @property
    def sinks(self) -> list[Node]:
        return [node for node in self.nodes if issubclass(node.stage, Sink)]

    def last_giving(self, kind: type) -> Node | None:
        return next((node for node in reversed(self.nodes) if node.gives(kind)), None)

    def needed_for(self, names: Iterable[str]) -> "Graph":
        """Only these stages, those that feed them, and the source."""
        needed = set(names)
        waiting = list(needed)
        while waiting:
            fresh = {wire.node for wire in self[waiting.pop()].all_wires} - needed - {GIVEN_FRAME}
            needed |= fresh
            waiting += fresh
        source = self.source
        return replace(self, nodes=tuple(n for n in self.nodes if n.name in needed or n is source))

    def writing(self, sinks: Iterable[str]) -> "Graph":
        """What must run to write these sinks. A stage that gives nothing runs for its effects."""
        silent = [node.name for node in self.nodes if node.ports.gives is None]
        return self.needed_for({*silent} - {node.name for node in self.sinks} | {*sinks})

    def loops(self) -> list[range]:
        """For each previous-frame input, the positions of the stages that must share a thread."""
        position = {node.name: index for index, node in enumerate(self.nodes)}
        return [
            range(position[node.name], position[wire.node] + 1)
            for node in self.nodes
            for wire in node.all_wires
            if wire.previous and position.get(wire.node, -1) >= position[node.name]
        ]
