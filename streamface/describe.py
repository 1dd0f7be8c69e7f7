"""Stages and pipelines in words, as diagrams and as JSON Schema."""

import inspect
import json
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

from streamface.graph import GIVEN_FRAME, Graph, Node
from streamface.options import Option, options_of
from streamface.ports import ports_of
from streamface.stage import Delayed, Sink, Stage

_PARAMETER = {"type": "string", "pattern": r"^\$\w+$"}
_WIRES = {
    "description": "Inputs wired by name: a stage, previous.STAGE, or a list of stages.",
    "type": "object",
    "additionalProperties": {"type": ["string", "array", "null"], "items": {"type": "string"}},
}


def summary_of(stage: type[Stage]) -> str:
    return description_of(stage).partition("\n\n")[0].replace("\n", " ")


def description_of(stage: type[Stage]) -> str:
    # A dataclass without a docstring is given its signature as one.
    text = inspect.cleandoc(stage.__doc__ or "")
    return "" if text.startswith(f"{stage.__name__}(") else text


def port_rows(stage: type[Stage]) -> list[tuple[str, str]]:
    ports = ports_of(stage)
    rows = [(f"takes {name}", port.summary) for name, port in ports.inputs.items()]
    if ports.gives:
        rows.append(
            ("gives", ports.gives.__name__ + ", after a delay" * issubclass(stage, Delayed))
        )
    if issubclass(stage, Sink):
        rows.append(("writes", " ".join(stage.endings)))
    return rows


def default_text(option: Option) -> str:
    if option.required:
        return "required"
    if isinstance(option.default, Path):
        return f"built-in {option.default.name}"
    if isinstance(option.default, str):
        return option.default
    return json.dumps(option.default, default=str)


def example_of(stage: type[Stage]) -> str:
    """A line for a pipeline file, with every required option and one that can be tuned."""
    options = options_of(stage).values()
    keys = [f"use: {stage.name}"]
    keys += [f"{each.name}: {each.example or '...'}" for each in options if each.required]
    tunable = [each for each in options if isinstance(each.default, int | float) and not each.fixed]
    keys += [f"{each.name}: {default_text(each)}" for each in tunable[:1]]
    joins = [port.name for port in ports_of(stage).inputs.values() if port.many]
    keys += [f"in: {{{name}: [first, second]}}" for name in joins]
    return f"{stage.name.rpartition('-')[2]}: {{{', '.join(keys)}}}"


def mermaid(graph: Graph) -> str:
    def text(node: Node) -> str:
        # Mermaid reads #code; as that character, so no name can be taken for markup.
        lines = (
            "".join(c if c.isalnum() or c in " .-" else f"#{ord(c)};" for c in line)
            for line in _caption(node)
        )
        return "<br>".join(lines)

    lines = [f'  n{index}["{text(node)}"]' for index, node in enumerate(graph.nodes)]
    lines += [f"  n{a} {'-. previous .->' if late else '-->'} n{b}" for a, b, late in _edges(graph)]
    return "\n".join(["flowchart TD", *lines])


def dot(graph: Graph) -> str:
    def text(node: Node) -> str:
        return "<br/>".join(escape(line).replace("\\", "&#92;") for line in _caption(node))

    late_style = ' [style=dashed, label="previous"]'
    lines = [f"  n{index} [label=<{text(node)}>];" for index, node in enumerate(graph.nodes)]
    lines += [f"  n{a} -> n{b}{late_style * late};" for a, b, late in _edges(graph)]
    return "\n".join(["digraph {", "  node [shape=box, style=rounded];", *lines, "}"])


def _caption(node: Node) -> list[str]:
    return [node.name, node.stage.name]


def _edges(graph: Graph) -> list[tuple[int, int, bool]]:
    position = {node.name: index for index, node in enumerate(graph.nodes)}
    return [
        (position[wire.node], position[node.name], wire.previous)
        for node in graph.nodes
        for wire in dict.fromkeys(node.all_wires)
        if wire.node != GIVEN_FRAME
    ]


def json_schema(stages: Mapping[str, type[Stage]], pipelines: list[str]) -> dict[str, Any]:
    entry = {
        "type": "object",
        "properties": {
            "use": {"anyOf": [{"enum": sorted(stages)}, _PARAMETER]},
            "include": {"type": "string", "examples": pipelines},
            "in": _WIRES,
        },
        "oneOf": [{"required": ["use"]}, {"required": ["include"]}],
        "allOf": [_stage_rule(stage) for _, stage in sorted(stages.items())],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "streamface pipeline",
        "type": "object",
        "required": ["stages"],
        "additionalProperties": False,
        "properties": {
            "about": {"type": "string", "description": "One line on what it does."},
            "params": {"type": "object", "description": "Defaults of what $name stands for."},
            "preview": {"type": "boolean", "description": "With no -o, open the preview page."},
            "stages": {"type": "object", "minProperties": 1, "additionalProperties": entry},
        },
    }


def _stage_rule(stage: type[Stage]) -> dict[str, Any]:
    options = options_of(stage)
    properties = {
        name: {"description": option.help, **_or_parameter(option.schema())}
        for name, option in options.items()
    }
    wires = _WIRES | {"propertyNames": {"enum": list(ports_of(stage).inputs)}}
    return {
        "if": {"properties": {"use": {"const": stage.name}}, "required": ["use"]},
        "then": {
            "properties": {"use": {"description": summary_of(stage)}, "in": wires, **properties},
            "required": [name for name, option in options.items() if option.required],
            "additionalProperties": False,
        },
    }


def _or_parameter(schema: dict[str, Any]) -> dict[str, Any]:
    """`$name` can stand for an option's value, or for any part of it."""
    widened = dict(schema)
    for key, inner in schema.items():
        if key in ("anyOf", "prefixItems"):
            widened[key] = [_or_parameter(each) for each in inner]
        elif key in ("items", "additionalProperties") and isinstance(inner, dict):
            widened[key] = _or_parameter(inner)
    return widened if "anyOf" in schema else {"anyOf": [widened, _PARAMETER]}
