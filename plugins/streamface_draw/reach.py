"""The `reach` stage."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from streamface import NO_TRACK, Array, Delayed, Detections, Frame, area, intersection, option
from streamface_draw.edits_file import AREA
from streamface_vision.boxes import around, centres
from streamface_vision.camera import Camera
from streamface_vision.label_files import detections_of

GUESSED = 0.0
"""The score of the boxes that this stage adds."""
_LEAST_AFTER = 0.2
"""Seconds. A face that was seen only for a moment is more often a false alarm, so it gets less."""
_SPEED_SECONDS = 0.2
_MOST_TRAVEL = 4
"""How far a box follows its own motion, in its own sizes."""
_ALREADY_COVERED = 0.85
_ROUNDING = 0.001
"""Seconds; containers round timestamps to this."""


class _Moment(NamedTuple):
    number: int
    time: float
    shot: int
    pan: Array
    """How far the scene has moved in the picture since the first frame."""


class _Sighting(NamedTuple):
    moment: _Moment
    box: Array
    label: str

    def carried_to(self, moment: _Moment) -> Array:
        """Where it would be then, if only the camera moved."""
        return np.concatenate([self.box[:2] + moment.pan - self.moment.pan, self.box[2:]])


@dataclass
class _Track:
    born: float
    past: deque[_Sighting]
    coming: deque[_Sighting]


class Reach(Delayed):
    """Fills the gaps in tracks, and extends them before their first sighting and after their last.

    The added boxes follow the camera and the track's own motion, and stop at cuts.
    """

    delay: float = option(0.3, "Seconds to reach back before a sighting.", ge=0, le=10, fixed=True)
    after: float = option(0.5, "Seconds to reach on after a sighting.", ge=0, le=60)

    def open(self) -> None:
        self._camera, self._now = Camera(), _Moment(0, 0, 0, np.zeros(2))
        self._held: deque[tuple[_Moment, Detections]] = deque()
        self._tracks: dict[int, _Track] = {}
        self._strays = count(NO_TRACK - 1, -1)

    def process(self, frame: Frame, detections: Detections) -> Iterator[Detections]:
        if frame.still:
            yield detections
            return
        move, time, last = self._camera.move_to(frame), float(frame.time), self._now
        now = _Moment(last.number + 1, time, last.shot + move.cut, last.pan + move.shift)
        self._now = now
        rows = zip(detections.boxes, detections.labels, detections.tracks.tolist(), strict=True)
        for box, label, number in rows:
            if label != AREA:
                number = next(self._strays) if number == NO_TRACK else number
                if number not in self._tracks:
                    self._tracks[number] = _Track(time, deque(), deque())
                self._tracks[number].coming.append(_Sighting(now, box, label))
        self._held.append((now, detections))
        while self._held and time - self._held[0][0].time >= self.delay - _ROUNDING:
            yield self._release()

    def flush(self) -> Iterator[Detections]:
        while self._held:
            yield self._release()

    def _release(self) -> Detections:
        now, found = self._held.popleft()
        guesses = []
        for number, track in list(self._tracks.items()):
            if track.coming and track.coming[0].moment is now:
                self._move_to_past(track, now)
            elif boxes := self._guesses(track, now):
                label = (track.past or track.coming)[0].label
                guesses += [(box, GUESSED, label, max(number, NO_TRACK)) for box in boxes]
            elif not track.coming:
                del self._tracks[number]
        if not guesses:
            return found
        added = detections_of(guesses, found.exact)
        covered = intersection(added.boxes, found.boxes).max(axis=1, initial=0)
        return Detections.concatenate(
            [found, added[covered < _ALREADY_COVERED * area(added.boxes)]]
        )

    def _move_to_past(self, track: _Track, now: _Moment) -> None:
        while track.coming and track.coming[0].moment is now:
            track.past.append(track.coming.popleft())
        while len(track.past) > 2 and now.time - track.past[0].moment.time > _SPEED_SECONDS:
            track.past.popleft()

    def _guesses(self, track: _Track, now: _Moment) -> list[Array]:
        if track.past and track.coming:
            return [_between(track.past[-1], track.coming[0], now)]
        if track.coming:
            return _beyond(track.coming[0], track.coming[-1], now)
        last = track.past[-1]
        seconds = min(self.after, _LEAST_AFTER + 2 * (last.moment.time - track.born))
        # The next frame is covered however late it comes, as in a time-lapse.
        is_next = self.after > 0 and now.number == last.moment.number + 1
        is_near = is_next or now.time - last.moment.time <= seconds + _ROUNDING
        return _beyond(last, track.past[0], now) if is_near else []


def _between(before: _Sighting, after: _Sighting, now: _Moment) -> Array:
    share = (now.time - before.moment.time) / (after.moment.time - before.moment.time + 1e-9)
    return np.asarray((1 - share) * before.carried_to(now) + share * after.carried_to(now))


def _beyond(nearest: _Sighting, further: _Sighting, now: _Moment) -> list[Array]:
    """A box for a face that stopped and, if that is elsewhere, one for a face that went on."""
    if now.shot != nearest.moment.shot:
        return []
    still, seconds = nearest.carried_to(now), nearest.moment.time - further.moment.time
    if not seconds or further.moment.shot != now.shot:
        return [still]
    speed = (centres(nearest.box) - centres(further.carried_to(nearest.moment))) / seconds
    limit = _MOST_TRAVEL * still[2:]
    travel = (speed * (now.time - nearest.moment.time)).clip(-limit, limit)
    if (abs(travel) < still[2:] / 4).all():
        return [around(centres(still) + travel / 2, still[2:] + abs(travel))]
    return [still, around(centres(still) + travel, still[2:])]
