"""Tells the page about a pipeline: as data to draw, and as YAML to copy."""

import inspect
from collections import Counter
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import yaml

from streamface import Graph, Node, Option, options_of, without_secrets
from streamface_preview.tuning import Tuner

_CONTROLS = {bool: "switch", int: "whole", float: "number"}


def stages_as_data(graph: Graph, tuner: Tuner) -> list[dict[str, Any]]:
    return [
        {
            "name": node.name,
            "use": node.stage.name,
            "about": inspect.cleandoc(node.stage.__doc__ or ""),
            "gives": _kind(node),
            "wires": [{"from": wire.node, "previous": wire.previous} for wire in node.all_wires],
            "options": [
                _option_as_data(node, option, tuner) for option in options_of(node.stage).values()
            ],
        }
        for node in graph.nodes
    ]


def as_yaml(graph: Graph) -> str:
    """One file with the includes written out, which runs as the pipeline now does."""
    names = _flat_names(graph)
    head = {"about": graph.about, "preview": graph.preview}
    lines = [_line(key, value) for key, value in head.items() if value]
    lines.append("stages:")
    for position, node in enumerate(graph.nodes):
        declared = options_of(node.stage)
        entry = {"use": node.stage.name} | {
            name: _plain(value)
            for name, value in node.options.items()
            if value != declared[name].default
        }
        if wires := _wires_to_name(node, graph.nodes[:position], names):
            entry["in"] = wires
        lines.append("  " + _line(names[node.name], entry))
    return "\n".join(lines) + "\n"


def _kind(node: Node) -> str:
    """The engine's own type, also where a stage gives a subclass of it."""
    ancestry = node.ports.gives.__mro__ if node.ports.gives else ()
    known = [kind for kind in ancestry if kind.__module__.startswith("streamface.")]
    return (known or ancestry)[0].__name__ if ancestry else ""


def _option_as_data(node: Node, option: Option, tuner: Tuner) -> dict[str, Any]:
    default = None if option.required else _plain(option.default)
    control = "choice" if option.choices else _CONTROLS.get(option.kind)
    return {
        "name": option.name,
        "help": option.help,
        "value": _plain(node.options.get(option.name, default)),
        "untuned": _plain(tuner.untuned[node.name].get(option.name, default)),
        "control": control if tuner.may_change(node, option) else None,
        "choices": option.choices,
        "limits": option.limits,
    }


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    match value:
        case None | bool() | int() | float():
            return value
        case Path():
            return str(value.absolute())
        case dict():
            return {str(key): _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
    return without_secrets(str(value))


def _flat_names(graph: Graph) -> dict[str, str]:
    """A written name has no dots: `faces.verify` is `verify`, or else `faces-verify`."""
    short = {node.name: node.name.rpartition(".")[2] for node in graph.nodes}
    uses = Counter(short.values())
    return {name: own if uses[own] == 1 else name.replace(".", "-") for name, own in short.items()}


def _wires_to_name(node: Node, earlier: tuple[Node, ...], names: dict[str, str]) -> dict[str, Any]:
    """Those that going by the nearest earlier stage would get wrong."""
    named: dict[str, Any] = {}
    for port in node.ports.inputs.values():
        givers = [names[each.name] for each in earlier if each.gives(port.type)]
        wired = [
            "previous." * wire.previous + names[wire.node] for wire in node.wires.get(port.name, ())
        ]
        if wired != ([] if port.by_name_only else givers[-1:]):
            named[port.name] = wired if len(wired) > 1 else next(iter(wired), None)
    return named


def _line(key: str, value: object) -> str:
    """`key: value`, with the value on the same line however deep it is."""
    options = {"sort_keys": False, "allow_unicode": True, "width": 1 << 20}
    text: str = yaml.safe_dump({key: value}, None, default_flow_style=True, **options)  # type: ignore[call-overload]
    return text.strip()[1:-1]
