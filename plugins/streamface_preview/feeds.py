"""Keeps the newest frame of each input, for the page to fetch when it is ready for one."""

import threading
from collections import deque
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from streamface import Detections, Features, Job, Mask, Packet, Run, Search

_RECENT_FRAMES = 120
_FIGURES_EVERY = 0.5
_LONGEST_HOLD = 2.0
_PHOTO_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Moment:
    """One finished frame. Most frames of a video are not scanned, so the last scan is kept too."""

    run: Run
    packet: Packet
    scan: Packet
    look: Packet
    """The last frame in which every known face was confirmed, and none coasted."""
    busy: frozenset[str]
    """The stages that have given something between scans."""

    def telling(self, stage: str) -> Packet:
        """The frame by which to show a stage, so that one that rests at times does not flicker."""
        if stage not in self.busy:
            return self.scan
        return self.look if _is_blank(self.packet[stage]) else self.packet

    def followed_by(self, packet: Packet) -> "Moment":
        searches = [value for value in packet.values() if isinstance(value, Search)]
        is_scan = not searches or any(len(search.regions) for search in searches)
        look = self.look if any(len(search.settled) for search in searches) else packet
        if is_scan or packet.frame.time - self.scan.frame.time > _LONGEST_HOLD:
            return replace(self, packet=packet, scan=packet, look=look)
        busy = {name for name in packet.keys() - self.busy if not _is_blank(packet[name])}
        return replace(self, packet=packet, look=look, busy=self.busy | busy)


class Feed:
    """One live input, or a job's files one after another."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.moment: Moment | None = None
        self._finishes = deque[tuple[float, float]](maxlen=_RECENT_FRAMES)
        self._tallies: dict[str, Any] = {}
        self._costs: dict[str, float] = {}
        self._costed_at = 0.0

    def add(self, run: Run, packet: Packet) -> None:
        now = perf_counter()
        self._finishes.append((now, now - packet.born))
        self.label = run.context.input.label
        if self.moment and self.moment.run is run:
            self.moment = self.moment.followed_by(packet)
        else:
            self.moment = Moment(run, packet, packet, packet, frozenset())

    def figures(self) -> dict[str, Any]:
        moment, finishes = self.moment, self._finishes.copy()
        if moment is None:
            return {}
        times, latencies = np.array(finishes).T
        idle = perf_counter() - times[-1]
        recent = times[times >= times[-1] - 2]
        return {
            "rate": (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0,
            "latency": 1000 * np.percentile(latencies, 95),
            "dropped": moment.run.dropped,
            "idle": idle,
            "costs": self._milliseconds_a_frame(moment.run),
        }

    def _milliseconds_a_frame(self, run: Run) -> dict[str, float]:
        if perf_counter() - self._costed_at >= _FIGURES_EVERY:
            tallies = {name: replace(tally) for name, tally in run.tallies.items()}
            for name, now in tallies.items():
                then = self._tallies.get(name)
                if then and now.frames > then.frames and now.seconds >= then.seconds:
                    cost = 1000 * (now.seconds - then.seconds) / (now.frames - then.frames)
                    self._costs[name] = 0.4 * cost + 0.6 * self._costs.get(name, cost)
                elif now.frames and not (then and now.frames == then.frames):
                    self._costs[name] = 1000 * now.seconds / now.frames
            self._tallies, self._costed_at = tallies, perf_counter()
        return dict(self._costs)


class Feeds:
    """The job's observer. It only stores references, so a page never holds the run up."""

    def __init__(self, job: Job) -> None:
        self._job, self._changed = job, threading.Condition()
        inputs = [task.input for task in (job.tasks if job.live else job.tasks[:1])]
        self.all = [Feed(source.label) for source in inputs]
        self._by_input = dict(zip(inputs, self.all, strict=True))
        self.is_playback = not job.live and not job.graph.sinks
        """Files with no output are run only to be watched, so they go at their own pace."""
        self.finished = False
        self._playback_began = 0.0

    def __call__(self, run: Run, packet: Packet) -> None:
        feed = self._by_input.get(run.context.input, self.all[0])
        if self.is_playback:
            self._wait_until_due(feed.moment, run, packet)
        feed.add(run, packet)
        with self._changed:
            self._changed.notify_all()

    def wait_for_news(self, feed: Feed, seen: Moment | None, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: feed.moment is not seen, seconds)

    def _wait_until_due(self, last: Moment | None, run: Run, packet: Packet) -> None:
        if last and last.packet.frame.still:
            self._job.stop.wait(_PHOTO_SECONDS)
        if last is None or last.run is not run:
            self._playback_began = perf_counter() - packet.frame.time
        self._job.stop.wait(self._playback_began + packet.frame.time - perf_counter())


def _is_blank(value: object) -> bool:
    if isinstance(value, Mask):
        return not value.pixels.any()
    return isinstance(value, Detections | Features) and not len(value)
