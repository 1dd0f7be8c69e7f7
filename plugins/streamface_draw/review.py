"""What the summary says of a redaction, so that checking it is quick."""

from collections import Counter

from streamface import Detections, Frame, area
from streamface_draw.reach import GUESSED
from streamface_vision.times import span_text

_SURE_SCORE = 0.6
_SPANS_NAMED = 5
_LONGEST_SPAN = 5
_MOST_SECONDS = 20_000


class Review:
    """Weighs each second by its doubtful boxes: where the detector wavers, it may also miss."""

    def __init__(self) -> None:
        self._doubts: Counter[int] = Counter()
        self._first: float | None = None
        self._last = 0.0
        self._hid_any = self._is_still = self._blacked_out = False

    def add(self, frame: Frame, hidden: Detections) -> None:
        self._last, self._is_still = float(frame.time), frame.still
        self._first = self._last if self._first is None else self._first
        self._blacked_out |= frame.damaged
        if not len(hidden):
            return
        self._hid_any = True
        unsure = hidden[hidden.scores < _SURE_SCORE]
        if len(unsure):
            # A guess that is sliding out of the picture is only a face that left.
            inside = (unsure.xyxy == unsure.xyxy.clip(0, frame.size * 2)).all(axis=1)
            weights = (1 + (unsure.scores == GUESSED)) * inside * area(unsure.boxes) ** 0.25
            self._doubts[int(frame.time)] += round(weights.sum())
            if len(self._doubts) > _MOST_SECONDS:  # a live run may go on for weeks
                self._doubts = Counter(dict(self._doubts.most_common(_MOST_SECONDS // 2)))

    def notes(self) -> list[str]:
        if self._first is None:
            return []
        if self._is_still:
            return [] if self._hid_any else ["Nothing was hidden."]
        lines = []
        if not self._hid_any:
            lines.append(f"Nothing was hidden ({span_text(self._first, self._last)}).")
        if spans := self._doubtful_spans():
            lines.append(f"Most worth a look, as faces were faint or lost: {', '.join(spans)}.")
        lines += ["Damaged frames were blacked out."] * self._blacked_out
        return [*lines, "Voices are unchanged."]

    def _doubtful_spans(self) -> list[str]:
        """The worst first, each with the doubtful seconds beside it."""
        spans: list[range] = []
        for second, _ in (+self._doubts).most_common():
            for number, span in enumerate(spans):
                if second in (span.start - 1, span.stop) and len(span) < _LONGEST_SPAN:
                    spans[number] = range(min(span.start, second), max(span.stop, second + 1))
                    break
            else:
                if len(spans) == _SPANS_NAMED:
                    break
                spans.append(range(second, second + 1))
        return [span_text(span.start, min(span.stop, self._last)) for span in spans]
