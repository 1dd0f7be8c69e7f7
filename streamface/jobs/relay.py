"""Keeps a live run going while a pipe or a server is not taking what it writes."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from copy import copy
from queue import Empty, Full, Queue
from typing import Any

from streamface.context import Context
from streamface.errors import StreamfaceError
from streamface.graph import Node
from streamface.jobs.outcome import Outcome
from streamface.jobs.targets import Target
from streamface.jobs.writing import SinkStep
from streamface.outage import Outage, Unreachable
from streamface.stage import ENDED
from streamface.steps import Item, Packet, Step

_QUEUE_LENGTH = 4
_PATIENCE_SECONDS = 0.25
_CLOSING_SECONDS = 0.6
_POLL_SECONDS = 0.05

log = logging.getLogger("streamface")


class RelayStep(Step):
    """Runs a sink on a thread of its own, and drops the frames that come while it is stalled."""

    def __init__(
        self,
        node: Node,
        context: Context,
        target: Target,
        outcome: Outcome,
        turn: AbstractContextManager[Any],
    ) -> None:
        """`turn` is held while writing, so that several inputs' lines do not mix."""
        super().__init__(node, context)
        self._sink = SinkStep(node, context, lambda frame: target, outcome)
        self.tally, self._target, self._outcome = self._sink.tally, target, outcome
        self._turn, self._outage = turn, Outage(str(target))
        self._queue = Queue[Item](_QUEUE_LENGTH)
        self._is_stalled = self._is_closing = self._has_ended = False
        self._error: Exception | None = None
        # A daemon, because nothing can interrupt a write to a full pipe.
        self._thread = threading.Thread(target=self._relay, name=node.name, daemon=True)

    def open(self) -> None:
        self._thread.start()

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self._raise_error()
            is_frame = isinstance(item, Packet)
            if isinstance(item, Packet):
                item[self.node.name] = None  # now, since others may be reading it later
            else:
                self._has_ended = item[0].event == ENDED
            try:
                patience = 0 if self._is_stalled else _PATIENCE_SECONDS
                self._queue.put(item if is_frame else copy(item), timeout=patience)
            except Full:
                self._is_stalled = True
                self._outcome.dropped += is_frame
            yield item

    def close(self) -> None:
        self._is_closing = True
        if self._thread.is_alive():
            # An input that ended by itself waits for its reader, as a file does.
            while self._has_ended and self._thread.is_alive() and not self.context.stop.is_set():
                self._thread.join(_POLL_SECONDS)
            self._thread.join(_CLOSING_SECONDS)
        self._raise_error()

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def _relay(self) -> None:
        try:
            while not (self._is_closing and self._queue.empty()):
                with suppress(Empty):
                    self._write(self._queue.get(timeout=_POLL_SECONDS))
            with suppress(Unreachable):
                self._sink.close()
                self._sink.settle(complete=True)
        except Exception as error:
            self._give_up()
            if _is_closed_pipe(error):
                log.warning("Standard output was closed.")
                self.context.stop.set()
            else:
                self._error = error

    def _write(self, item: Item) -> None:
        if self._outage.seconds_to_wait:
            return
        try:
            with self._turn:
                list(self._sink.through([item]))
        except Unreachable as error:
            self._is_stalled = True
            self._outage.failed(error)
            self._give_up()
        else:
            if isinstance(item, Packet):
                self._outage.succeeded()
                self._is_stalled &= not self._queue.empty()

    def _give_up(self) -> None:
        """The next item then opens a fresh sink."""
        with suppress(StreamfaceError):
            self._sink.close()
        self._sink.settle(complete=False)


def _is_closed_pipe(error: BaseException | None) -> bool:
    while error and not isinstance(error, BrokenPipeError):
        error = error.__cause__
    return error is not None
