"""Decides which sink each `-o` goes to, and what each input's file is called."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from streamface.context import STANDARD_STREAM, Context, Input, is_url, without_secrets
from streamface.errors import UsageError, choices
from streamface.graph import Graph, Node
from streamface.stage import Sink


@dataclass(frozen=True)
class Route:
    node: Node
    template: str | None
    """None for a file beside each input."""
    ending: str | None = None
    """None where it follows the input's."""

    @property
    def stage(self) -> type[Sink]:
        assert issubclass(self.node.stage, Sink)
        return self.node.stage

    @property
    def is_for_each_input(self) -> bool:
        return self.template is None or "{name}" in self.template

    def locate(self, source: Input, pipeline: str) -> tuple[str, str]:
        """The location, with `{time}` still in it, and the ending."""
        sink: Sink = self.node.make(Context(source))
        ending = self.ending or sink.ending_for(source)
        sink.check(source, ending)
        if self.template is not None:
            return source.fill(self.template) + ("" if self.ending else ending), ending
        if not source.path and not source.live:
            raise UsageError(f"{source.label} is no file, so name an output with -o")
        folder = source.path.parent if source.path else Path()
        name = f"{source.name}.{{time}}" if source.live else source.name
        return str(folder / f"{name}.{sink.beside or pipeline}{ending}"), ending


def split_name(argument: str) -> tuple[str | None, str]:
    """`NAME=REST` as its two parts, or None and the whole where it is just a path or a URL."""
    name, equals, rest = argument.partition("=")
    is_name = name.replace("-", "_").replace(".", "_").isidentifier() or name.isdigit()
    return (name, rest) if equals and is_name and not os.path.exists(argument) else (None, argument)


def route_outputs(graph: Graph, outputs: Sequence[str], preview: bool) -> tuple[Graph, list[Route]]:
    """The routes, and the graph with a copy of a sink for each further `-o` that it takes."""
    routes: dict[str, Route] = {}
    for argument in outputs:
        name, template = split_name(argument)
        route = _route(graph, [_sink_called(graph, name)] if name else graph.sinks, template)
        if route.node.name in routes:
            route = replace(
                route, node=replace(route.node, name=f"{route.node.name} {len(routes)}")
            )
        routes[route.node.name] = route
    for sink in graph.sinks:
        if "path" in sink.options and sink.name not in routes:
            routes[sink.name] = _route(graph, [sink], sink.options["path"])
    if not outputs and not (preview and graph.preview):
        beside = [sink for sink in graph.sinks if "beside" in sink.options]
        routes = {sink.name: Route(sink, None) for sink in beside} | routes
    chosen = list(routes.values()) or _last_resort(graph)
    if preview and not routes:  # the page is the output, unless a program is reading along
        is_piped = not (graph.preview or sys.stdout.isatty())
        chosen = [route for route in chosen if is_piped and route.template == STANDARD_STREAM]
    if sum(route.template == STANDARD_STREAM for route in chosen) > 1:
        raise UsageError("only one output can go to standard output")
    copies = [route.node for route in chosen if route.node not in graph.nodes]
    return replace(graph, nodes=(*graph.nodes, *copies)), chosen


def _last_resort(graph: Graph) -> list[Route]:
    for route in (Route(sink, STANDARD_STREAM) for sink in graph.sinks):
        if STANDARD_STREAM in route.stage.endings:
            return [replace(route, ending=route.stage.piped_ending)]
    return [Route(sink, None) for sink in graph.sinks[-1:]]


def _sink_called(graph: Graph, name: str) -> Node:
    found = [sink for sink in graph.sinks if sink.name == name]
    found = found or [sink for sink in graph.sinks if sink.name.endswith(f".{name}")]
    if len(found) != 1:
        known = choices(name, [sink.name for sink in graph.sinks])
        raise UsageError(
            f"-o {name}=: no such sink. {known} If it is a file's name, write ./{name}="
        )
    return found[0]


def _route(graph: Graph, sinks: list[Node], template: str) -> Route:
    if not is_url(template) and (unknown := re.search(r"\{(?!name\}|time\})\w+\}", template)):
        raise UsageError(f"{template}: {unknown[0]} is unknown. Allowed: {{name}}, {{time}}.")
    routes = [Route(sink, template) for sink in sinks]
    if template == STANDARD_STREAM:
        able = [replace(r, ending=r.stage.piped_ending) for r in routes if r.stage.piped_ending]
        fitting = [route for route in able if STANDARD_STREAM in route.stage.endings] or able
    elif not is_url(template) and (template.endswith(("/", os.sep)) or os.path.isdir(template)):
        usual = [route for route in routes if "beside" in route.node.options] or routes
        fitting = [replace(route, template=os.path.join(template, "{name}")) for route in usual[:1]]
    else:
        fitting = [
            replace(r, ending=e) for r in routes for e in r.stage.endings if _has(template, e)
        ]
        longest = max((len(route.ending or "") for route in fitting), default=0)
        fitting = [route for route in fitting if len(route.ending or "") == longest]
    shown = without_secrets(template)
    if not fitting:
        endings = dict.fromkeys(ending for route in routes for ending in route.stage.endings)
        writer = f"stage '{sinks[0].name}'" if len(sinks) == 1 else graph.name
        allowed = f"It writes: {' '.join(endings)}" if endings else "It has no sink."
        raise UsageError(f"{writer} cannot write {shown}. {allowed}")
    if len(fitting) > 1:
        ways = " or ".join(f"-o {route.node.name}={shown}" for route in fitting)
        raise UsageError(f"several stages can write {shown}; say {ways}")
    return fitting[0]


def _has(template: str, ending: str) -> bool:
    if is_url(template) or is_url(ending):
        return is_url(ending) and template.lower().startswith(ending)
    return ending != STANDARD_STREAM and template.lower().endswith(ending)
