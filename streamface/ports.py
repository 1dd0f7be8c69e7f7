"""Reads a stage's ports from the annotations of its `process` method."""

import inspect
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Union, get_args, get_origin, get_type_hints

from streamface.raster import Frame
from streamface.stage import Delayed, Source, Stage, once_per_stage


@dataclass(frozen=True)
class Port:
    name: str
    type: type
    many: bool
    required: bool
    by_name_only: bool

    @property
    def summary(self) -> str:
        kind = f"list of {self.type.__name__}" if self.many else self.type.__name__
        if self.by_name_only:
            return f"{kind}, optional, by name"
        return kind if self.required else f"{kind}, optional"


@dataclass(frozen=True)
class Ports:
    inputs: dict[str, Port]
    gives: type | None


@once_per_stage
def ports_of(stage: type[Stage]) -> Ports:
    """Raises TypeError, in words for the stage's author, where the annotations do not say."""
    if issubclass(stage, Source):
        return Ports({}, Frame)
    if not hasattr(stage, "process"):
        raise TypeError(f"{stage.__name__} has no process method")
    hints = get_type_hints(stage.process)
    parameters = list(inspect.signature(stage.process).parameters.values())[1:]
    for name in [*(parameter.name for parameter in parameters), "return"]:
        if name not in hints:
            raise TypeError(f"{stage.__name__}.process has no type annotation for '{name}'")
    gives = hints["return"]
    if issubclass(stage, Delayed):
        if not get_args(gives):
            raise TypeError(f"{stage.__name__} is delayed, so process must return Iterator[...]")
        gives = get_args(gives)[0]
    inputs = {p.name: _port(stage, p, hints[p.name]) for p in parameters}
    return Ports(inputs, None if gives is NoneType else _plain_class(stage, "return", gives))


def _port(stage: type[Stage], parameter: inspect.Parameter, hint: object) -> Port:
    required = True
    if get_origin(hint) in (Union, UnionType):
        kinds = [kind for kind in get_args(hint) if kind is not NoneType]
        if len(kinds) == 1:
            hint, required = kinds[0], False
    if many := get_origin(hint) is list:
        hint = get_args(hint)[0]
    by_name_only = parameter.default is not parameter.empty
    kind = _plain_class(stage, parameter.name, hint)
    return Port(parameter.name, kind, many, required and not by_name_only, by_name_only)


def _plain_class(stage: type[Stage], name: str, hint: object) -> type:
    if not isinstance(hint, type):
        raise TypeError(f"{stage.__name__}.process: '{name}' must be one class, not {hint}")
    return hint
