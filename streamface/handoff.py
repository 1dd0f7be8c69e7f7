"""Moves items from one thread to the next, through a bounded queue."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from math import prod

from streamface.steps import Item, Packet

QUEUE_LENGTH = 8
_QUEUE_PIXELS = 16_000_000
"""Large frames get a shorter queue, or it would take hundreds of megabytes."""
_STOP_POLL_SECONDS = 0.1
_JOIN_SECONDS = 0.5


class Handoff:
    """Runs a generator on a thread of its own. Its error comes out after its last item."""

    def __init__(self, items: Generator[Item, None, None], name: str, newest_only: bool = False):
        self.dropped = 0
        self._items, self._newest_only = items, newest_only
        self._queue: deque[Item] = deque()
        self._refill_at = 0
        self._changed = threading.Condition()
        self._finished = self._abandoned = self._is_warm = False
        self._error: BaseException | None = None
        # A daemon, because a source may be stuck in a read that nothing can interrupt.
        self._thread = threading.Thread(target=self._produce, name=name, daemon=True)
        self._thread.start()

    def take(self, stop: threading.Event | None = None) -> Iterator[Item]:
        while True:
            with self._changed:
                while not (self._queue or self._finished or self._abandoned or _is_set(stop)):
                    self._changed.wait(_STOP_POLL_SECONDS)
                if self._abandoned or _is_set(stop):
                    return
                if not self._queue:
                    break
                item = self._queue.popleft()
                if len(self._queue) <= self._refill_at:
                    self._changed.notify()
            yield item
            if isinstance(item, Packet) and not self._is_warm:
                with self._changed:
                    self._is_warm = True
                    self._changed.notify()
        if self._error:
            raise self._error

    def abandon(self) -> None:
        with self._changed:
            self._abandoned = True
            self._queue.clear()
            self._changed.notify_all()

    def join(self, patient: bool) -> None:
        self._thread.join(None if patient else _JOIN_SECONDS)

    def _produce(self) -> None:
        try:
            for item in self._items:
                if not self._put(item):
                    break
            self._items.close()
        except BaseException as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _put(self, item: Item) -> bool:
        with self._changed:
            if self._newest_only and isinstance(item, Packet):
                for stale in [i for i, old in enumerate(self._queue) if isinstance(old, Packet)]:
                    del self._queue[stale]
                    self.dropped += 1
            pixels = prod(item.frame.size) if isinstance(item, Packet) else 1
            length = max(2, min(QUEUE_LENGTH, _QUEUE_PIXELS // pixels))
            if len(self._queue) >= length:
                # Refilling in bursts keeps the CPU's caches warm, and the threads from thrashing.
                self._refill_at = max(1, length // 4)
                self._changed.wait_for(lambda: len(self._queue) <= self._refill_at)
            self._queue.append(item)
            self._changed.notify()
            if self._newest_only and isinstance(item, Packet):
                # The first frame is slow, and a file that is played live need not run on meanwhile.
                self._changed.wait_for(lambda: self._is_warm or self._abandoned)
            return not self._abandoned


def _is_set(stop: threading.Event | None) -> bool:
    return stop is not None and stop.is_set()
