"""Runs a graph over one input."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from time import perf_counter
from types import TracebackType
from typing import Any, Protocol, Self

import numpy as np

from streamface.context import Context
from streamface.errors import StreamfaceError
from streamface.graph import Graph, Node
from streamface.handoff import Handoff
from streamface.raster import Frame
from streamface.stage import ENDED, Delayed
from streamface.steps import DelayedStep, Item, Notice, Packet, Step, Tally
from streamface.values import Event

StepMaker = Callable[[Node, Context], Step]


def usual_step(node: Node, context: Context) -> Step:
    return (DelayedStep if issubclass(node.stage, Delayed) else Step)(node, context)


def _rehearse(graph: Graph, node: Node, context: Context) -> Generator[dict[str, Any], None, None]:
    feeders = graph.needed_for(wire.node for wire in node.all_wires)
    with Run(feeders, Context(context.input, context.threads, stop=context.stop)) as run:
        for packet in run.packets(context.threads > 1):
            yield {port: packet[wires[0].node] for port, wires in node.wires.items()}


@cache
def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses frames' memory instead of paging it anew.

    See M_MMAP_THRESHOLD in mallopt(3). The block is never touched, so it costs nothing elsewhere.
    """
    np.empty(24 << 20, np.uint8)


class Observer(Protocol):
    def __call__(self, run: "Run", packet: Packet) -> None:
        """See a frame that every stage is done with. It holds up the run, so be quick."""


class Run:
    """One input's stages. Entering opens them; leaving stops every thread and closes them."""

    def __init__(
        self,
        graph: Graph,
        context: Context,
        special_steps: Mapping[str, StepMaker] | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        if any(node.stage.protects_privacy for node in graph.nodes):
            context = replace(context, private=True)
        self.graph, self.context, self._observers = graph, context, observers
        self.steps: dict[str, Step] = {}
        for node in graph.nodes:
            make = (special_steps or {}).get(node.name, usual_step)
            rehearse = partial(_rehearse, graph, node, context) if context.input.path else None
            self.steps[node.name] = make(node, replace(context, rehearse=rehearse))
        self._source = self.steps[graph.source.name] if graph.source else None
        self._loops = graph.loops()
        self._handoffs: list[Handoff] = []
        self._source_error: Exception | None = None
        self._exits = ExitStack()

    @property
    def tallies(self) -> dict[str, Tally]:
        return {name: step.tally for name, step in self.steps.items()}

    @property
    def dropped(self) -> int:
        """Live frames that a newer one replaced before the pipeline was free."""
        return sum(handoff.dropped for handoff in self._handoffs)

    def __enter__(self) -> Self:
        _keep_freed_memory()
        with ExitStack() as exits:
            for step in self.steps.values():
                exits.callback(step.close)
                step.open()
            exits.callback(self._stop_threads)
            self._exits = exits.pop_all()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            self._exits.close()
        except StreamfaceError:
            if error is None:  # otherwise the first error is the cause, and this one its echo
                raise

    def packets(self, threaded: bool = True, since: Fraction = Fraction(0)) -> Iterator[Packet]:
        """Read the source until it ends or `context.stop` is set, and yield each finished frame."""
        source = self.context.input
        threaded = threaded and not source.still
        items: Iterable[Item] = self._read(since)
        if threaded or source.live:
            items = self._on_thread(items, "source", source.live).take(self.context.stop)
        # A queue after the entrance would let live results go stale behind a slow stage.
        yield from self._finished(self._ending(items), threaded and not source.live)
        if self._source_error:
            raise self._source_error

    def push(self, item: Frame | Event) -> list[Packet]:
        """Give one frame in place of the source, and get the frames that are now finished."""
        return list(self._finished([self._wrapped(item)], threaded=False))

    def _wrapped(self, item: Frame | Event) -> Item:
        if isinstance(item, Event):
            return Notice([item])
        return Packet(item, self._source.node.name) if self._source else Packet(item)

    def _read(self, since: Fraction) -> Iterator[Item]:
        if self._source is None:
            raise StreamfaceError(f"{self.graph.name} has no source")
        tally, started = self._source.tally, perf_counter()
        with self._source.blamed():
            for item in self._source.stage.read():
                tally.seconds += perf_counter() - started
                tally.frames += isinstance(item, Frame)
                if isinstance(item, Event) or item.time >= since:
                    yield self._wrapped(item)
                if self.context.stop.is_set():
                    return
                started = perf_counter()

    def _ending(self, items: Iterable[Item]) -> Iterator[Item]:
        """Even where the source fails, the frames that it gave are finished and written."""
        try:
            yield from items
        except Exception as error:
            self._source_error = error
        yield Notice([Event(ENDED)])

    def _finished(self, items: Iterable[Item], threaded: bool) -> Iterator[Packet]:
        for position, step in enumerate(self.steps.values()):
            inside_loop = any(position in loop[1:] for loop in self._loops)
            if threaded and step.stage.own_thread and not inside_loop:
                items = self._on_thread(items, f"before {step.node.name}").take()
            if step is not self._source:
                items = step.through(items)
        for item in items:
            if isinstance(item, Packet):
                for observer in self._observers:
                    observer(self, item)
                yield item

    def _on_thread(self, items: Iterable[Item], name: str, newest_only: bool = False) -> Handoff:
        def generator() -> Generator[Item, None, None]:
            yield from items

        self._handoffs.append(Handoff(generator(), name, newest_only))
        return self._handoffs[-1]

    def _stop_threads(self) -> None:
        for handoff in self._handoffs:
            handoff.abandon()
        for index, handoff in enumerate(self._handoffs):
            # No stage may be closed while it works; only the source can be stuck.
            handoff.join(patient=index > 0)
