"""Reads YAML that people wrote, keeping line numbers.

Scalars stay text until an option's type says what they are. So `"40"` is 40, while the label `no`,
the name `010` and the time `1:30` are not turned into False, 8 and 90.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from streamface.errors import UsageError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000
"""Counted with aliases expanded."""
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Place:
    """Where a value was written, for messages and for the paths that are relative to it."""

    origin: str
    line: int | None = None
    folder: Path = Path()

    def __str__(self) -> str:
        return self.origin if self.line is None else f"{self.origin}:{self.line}"


class Table(dict[str, Any]):
    """A YAML mapping that knows where each of its keys stands."""

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}


def as_table(value: Any, place: Place) -> Any:
    """Nested mappings from Python, as if they had been read from a file."""
    if not isinstance(value, Mapping):
        return value
    table = Table()
    for key, item in value.items():
        table[key], table.places[key] = as_table(item, place), place
    return table


def read_yaml(path: Path, faults: list[str] | None = None) -> Any:
    """Raises UsageError, but adds repeated keys to `faults` where a caller collects them."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from error
    return parse_yaml(data, Place(str(path), folder=path.parent), faults)


def parse_yaml(text: str | bytes, file: Place, faults: list[str] | None = None) -> Any:
    if len(text) > MAX_BYTES:
        raise UsageError(f"{file}: larger than the limit of {MAX_BYTES // 1024} KiB")
    reader = _Reader(file)
    try:
        reader.check_events(text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        cause += " (indent with spaces, not tabs)" * ("'\\t'" in cause)
        raise UsageError(f"{reader.place(mark)}: not valid YAML: {cause}") from error
    except yaml.reader.ReaderError as error:
        cause = f"at position {error.position}, {error.reason}"
        raise UsageError(f"{file}: not plain text in UTF-8 ({cause}); save it as UTF-8") from error
    except (ValueError, OverflowError) as error:  # PyYAML lets these out for a bad \U escape
        raise UsageError(f"{file}: not valid YAML: {error}") from error
    value = None if root is None else reader.value(root, 0)
    if faults is not None:
        faults += reader.repeats
    elif reader.repeats:
        raise UsageError("\n".join(reader.repeats))
    return value


class _Reader:
    def __init__(self, file: Place) -> None:
        self.file, self.values = file, 0
        self.repeats: list[str] = []

    def place(self, mark: Any) -> Place:
        return Place(self.file.origin, mark and mark.line + 1, self.file.folder)

    def check_events(self, text: str | bytes) -> None:
        """Before composing, which recurses."""
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_depth(depth, event.start_mark)
            tag = getattr(event, "tag", None)
            if tag and tag.removeprefix("tag:yaml.org,2002:") not in (
                "str",
                "int",
                "float",
                "bool",
            ):
                raise UsageError(f"{self.place(event.start_mark)}: the tag {tag} is not allowed")

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._check_depth(depth, node.start_mark)
        self.values += 1
        if self.values > MAX_VALUES:
            raise UsageError(
                f"{self.file}: over the limit of {MAX_VALUES} values, counting aliases"
            )
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag == _NULL else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return self._table(node, depth)

    def _table(self, node: yaml.Node, depth: int) -> Table:
        table, bases = Table(), []
        for key, item in node.value:
            place, value = self.place(key.start_mark), self.value(item, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{place}: a key must be a name; quote text that has braces")
            if key.tag == _MERGE:
                bases = value if isinstance(value, list) else [value]
                if not all(isinstance(base, Table) for base in bases):
                    raise UsageError(f"{place}: << takes a mapping")
            elif key.value in table:
                first = table.places[key.value].line
                self.repeats.append(f"{place}: duplicate key '{key.value}', first on line {first}")
            else:
                table[key.value], table.places[key.value] = value, place
        for base in bases:
            for name in [name for name in base if name not in table]:
                table[name], table.places[name] = base[name], base.places[name]
        return table

    def _check_depth(self, depth: int, mark: Any) -> None:
        if depth > MAX_DEPTH:
            raise UsageError(f"{self.place(mark)}: nested past the depth limit of {MAX_DEPTH}")
