"""One declaration of an option drives its validation, its help and its JSON Schema."""

from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from streamface.errors import choices
from streamface.stage import Stage, once_per_stage

_DECLARED = ("help", "fixed", "example", "limits")
_KIND_WORDS = {bool: "true or false", int: "whole number", float: "number", str: "text"}
_LIMIT_WORDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}


@dataclass(frozen=True)
class Option:
    name: str
    type: Any
    default: Any
    help: str = ""
    fixed: bool = False
    example: str = ""
    limits: dict[str, Any] = field(default_factory=dict)

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def kind(self) -> Any:
        """The type, without its `| None`."""
        if get_origin(self.type) in (Union, UnionType):
            kinds = [kind for kind in get_args(self.type) if kind is not NoneType]
            return kinds[0] if len(kinds) == 1 else self.type
        return self.type

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def allowed(self) -> str:
        bounds = {_LIMIT_WORDS[key]: n for key, n in self.limits.items() if key in _LIMIT_WORDS}
        limits = (f"{words} {bound:g}" for words, bound in bounds.items())
        return " ".join([_in_words(self.kind), *limits])

    def parse(self, value: object) -> Any:
        """The value in the option's type, or a ValueError that says what is allowed."""
        from pydantic_core import ValidationError

        if value is None:
            return None
        if self.choices:
            by_text = {str(choice): choice for choice in self.choices}
            if str(value) not in by_text:
                raise ValueError(f"{value!r} is not a choice. {choices(value, by_text)}")
            return by_text[str(value)]
        try:
            return self._validator.validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            if place := ".".join(map(str, first["loc"])):
                raise ValueError(f"at {place}, {first['input']!r}: {first['msg']}.") from None
            raise ValueError(f"{value!r} will not do. Allowed: {self.allowed}.") from None

    def schema(self) -> dict[str, Any]:
        return dict(self._adapter.json_schema())

    @cached_property
    def _validator(self) -> Any:
        """Plain values need only pydantic's core; importing the rest slows start-up by a fifth."""
        from pydantic_core import SchemaValidator

        if self.kind not in _KIND_WORDS:
            return self._adapter
        schema: Any = {"type": self.kind.__name__, **self.limits}
        return SchemaValidator(schema, {"allow_inf_nan": False, "coerce_numbers_to_str": True})

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import ConfigDict, Field, TypeAdapter

        config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, extra="forbid")
        limited: Any = Annotated[self.type, Field(**self.limits)]
        return TypeAdapter(limited | None, config=config)


@once_per_stage
def options_of(stage: type[Stage]) -> dict[str, Option]:
    declared = [each for each in fields(stage) if each.init]
    are_text = any(isinstance(each.type, str) for each in declared)
    hints = get_type_hints(stage, include_extras=True) if are_text else {}
    return {
        each.name: Option(
            each.name,
            hints.get(each.name, each.type),
            each.default if each.default_factory is MISSING else each.default_factory(),
            **{key: each.metadata[key] for key in _DECLARED if key in each.metadata},
        )
        for each in declared
    }


def _in_words(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _in_words(arguments[0])
    if origin is Literal:
        return ", ".join(map(str, arguments))
    if origin in (Union, UnionType):
        return " or ".join(_in_words(each) for each in arguments if each is not NoneType)
    if origin is dict:
        return f"{{name: {_in_words(arguments[1])}, ...}}"
    if origin is list or (origin is tuple and ... in arguments):
        return f"[{_in_words(arguments[0])}, ...]"
    if origin is tuple:
        return f"[{', '.join(map(_in_words, arguments))}]"
    return "path" if kind is Path else _KIND_WORDS.get(kind, getattr(kind, "__name__", str(kind)))
