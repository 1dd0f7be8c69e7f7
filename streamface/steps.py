"""Runs one stage over a stream of packets.

A packet is one frame's values, by stage name. Every packet passes through every stage in order,
so a branch beside a delay waits in the packet, and no graph can deadlock.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from streamface.context import Context, without_secrets
from streamface.errors import StageError, StreamfaceError
from streamface.graph import GIVEN_FRAME, Node, Wire
from streamface.raster import Frame
from streamface.stage import REGAINED
from streamface.values import Detections, Event, Features


class Packet(dict[str, Any]):
    __slots__ = ("born", "frame")

    def __init__(self, frame: Frame, source: str = GIVEN_FRAME) -> None:
        self[source] = self.frame = frame
        self.born = perf_counter()
        """When the source gave the frame, by `time.perf_counter`."""


class Notice(list[Event]):
    """An event between frames, followed by those that stages derived from it."""


Item = Packet | Notice


@dataclass
class Tally:
    frames: int = 0
    seconds: float = 0
    boxes_in: int = 0
    boxes_out: int = 0

    def add(self, other: "Tally") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


@dataclass(eq=False)
class Step:
    node: Node
    context: Context
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        self.stage = self.node.make(self.context)
        self.is_open = False
        ports = self.node.ports
        self._inputs = [
            (name, self.node.wires.get(name, ()), port.many)
            for name, port in ports.inputs.items()
            if name in self.node.wires or not port.by_name_only
        ]
        self._gives = ports.gives or object
        self._looks_back = any(wire.previous for wire in self.node.all_wires)
        # Steps pull their items, so the last packet has been round the loop before the next comes.
        self._previous: dict[str, Any] = {}

    def open(self) -> None:
        with self.blamed():
            self.stage.open()
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            with self.blamed():
                self.stage.close()

    def settle(self, complete: bool) -> None:
        """Called after `close` in a job, with whether the whole input went well."""

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Notice):
                yield from self._notice(item)
                continue
            started = perf_counter()
            try:
                self._answer(item, self.stage.process(**self._arguments(item)))
            except Exception as error:
                raise self._blame(error, item.frame) from error
            self.tally.seconds += perf_counter() - started
            yield item

    @contextmanager
    def blamed(self, frame: Frame | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._blame(error, frame) from error

    def _blame(self, error: Exception, frame: Frame | None) -> StreamfaceError:
        if isinstance(error, StreamfaceError):
            return type(error)(without_secrets(str(error)))
        where = "" if frame is None else f" at frame {frame.index}"
        cause = f"{type(error).__name__}: {error}"
        text = f"stage '{self.node.name}' ({self.node.stage.name}) failed{where}: {cause}"
        return StageError(without_secrets(text))

    def _arguments(self, packet: Packet) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, wires, many in self._inputs:
            values = [self._read(wire, packet) for wire in wires]
            if many:
                arguments[name] = [value for value in values if value is not None]
            else:
                arguments[name] = values[0] if values else None
        if self._looks_back:
            self._previous = packet
        return arguments

    def _read(self, wire: Wire, packet: Packet) -> Any:
        if wire.previous:
            return self._previous.get(wire.node)
        value = packet[wire.node]
        if isinstance(value, _BOXES):
            self.tally.boxes_in += len(value)
        return value

    def _answer(self, packet: Packet, value: Any) -> None:
        if not isinstance(value, self._gives):
            raise TypeError(f"process gave {type(value).__name__}, not {self._gives.__name__}")
        packet[self.node.name] = value
        self.tally.frames += 1
        if isinstance(value, _BOXES):
            self.tally.boxes_out += len(value)

    def _notice(self, notice: Notice) -> Iterator[Item]:
        self._previous = {}
        with self.blamed():
            notice += [later for event in notice for later in self.stage.notice(event) or ()]
        yield notice


_BOXES = (Detections, Features)


class DelayedStep(Step):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._held: deque[Packet] = deque()

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Notice):
                if item[0].event != REGAINED:
                    yield from self._flushed()
                yield from self._notice(item)
                continue
            self._check_delay()
            self._held.append(item)
            with self.blamed(item.frame):
                answers = self.stage.process(**self._arguments(item))
            yield from self._release(answers, item.frame)
            # Scaled and converted copies would multiply the memory that waiting frames take.
            item.frame.forget_views()

    def _flushed(self) -> Iterator[Packet]:
        with self.blamed():
            answers = self.stage.flush()
        yield from self._release(answers, None)
        with self.blamed():
            if self._held:
                raise ValueError(f"flush left {len(self._held)} frames unanswered")

    def _release(self, answers: Iterable[Any], frame: Frame | None) -> Iterator[Packet]:
        started = perf_counter()
        with self.blamed(frame):
            for answer in answers:
                if not self._held:
                    raise ValueError("it gave more answers than it had frames")
                self._answer(self._held[0], answer)
                self.tally.seconds += perf_counter() - started
                yield self._held.popleft()
                started = perf_counter()
        self.tally.seconds += perf_counter() - started

    def _check_delay(self) -> None:
        """A stage that never answers would otherwise fill the memory."""
        if (
            self._held
            and self._held[-1].frame.time - self._held[0].frame.time > self.stage.delay + 1
        ):
            overdue = ValueError(f"it held a frame past its delay of {self.stage.delay} s")
            raise self._blame(overdue, self._held[0].frame)
