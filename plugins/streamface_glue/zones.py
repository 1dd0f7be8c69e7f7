"""The `zones` stage."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from streamface import ENDED, LOST, NO_TRACK, Detections, Event, Events, Frame, Stage, option
from streamface_glue.areas import Area, inside, outline


@dataclass
class _Visit:
    entered: float
    last_seen: float


class Zones(Stage):
    """Counts the tracks that visit parts of the frame, and how long they stay.

    It gives `enter` and `leave` events with the `count` now inside, and on leaving the `dwell` in
    seconds. Open visits close when the input ends or a live source is lost.
    """

    can_be_cut = False

    zones: dict[str, Area] = option(
        help="Each zone's x, y, width and height, or its corners, in fractions of the frame.",
        example="{door: [0, 0, 0.5, 1]}",
        min_length=1,
    )
    patience: float = option(1.0, "Seconds a track may be out or unseen before it has left.", ge=0)
    source: str | None = option(None, "Apply only to the input of this name.")

    def __post_init__(self) -> None:
        self._corners = {name: outline(area) for name, area in self.zones.items()}

    def open(self) -> None:
        if self.source not in (None, self.context.input.name):
            self._corners = {}
        self._visits: dict[tuple[str, int], _Visit] = {}
        self._totals, self._seconds = Counter[str](), dict.fromkeys(self._corners, 0.0)

    def process(self, frame: Frame, detections: Detections, earlier: Events | None) -> Events:
        now, events = float(frame.time), list(earlier or ())
        for zone, corners in self._corners.items():
            for track in detections.tracks[inside(corners, detections, frame.size)].tolist():
                if (zone, track) in self._visits:
                    self._visits[zone, track].last_seen = now
                elif track != NO_TRACK:
                    self._visits[zone, track] = _Visit(now, now)
                    events.append(Event("enter", zone, track, {"count": self._count(zone)}))
        gone = [key for key, visit in self._visits.items() if now - visit.last_seen > self.patience]
        return Events(events + [self._leave(*key) for key in gone])

    def notice(self, event: Event) -> Iterable[Event]:
        return [self._leave(*key) for key in list(self._visits) if event.event in (LOST, ENDED)]

    def close(self) -> None:
        for zone, seconds in self._seconds.items():
            visits = self._totals[zone]
            mean = f", {seconds / visits:.1f} s on average" if visits else ""
            self.context.report.notes.append(
                f"Zone {zone}: {visits} visit{'s' * (visits != 1)}{mean}."
            )

    def _leave(self, zone: str, track: int) -> Event:
        visit = self._visits.pop((zone, track))
        dwell = visit.last_seen - visit.entered
        self._totals[zone] += 1
        self._seconds[zone] += dwell
        return Event("leave", zone, track, {"count": self._count(zone), "dwell": round(dwell, 3)})

    def _count(self, zone: str) -> int:
        return sum(name == zone for name, _ in self._visits)
