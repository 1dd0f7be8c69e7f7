"""A long video, cut at keyframes into segments that are each a checkpoint."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from streamface.context import Context, Keyframe
from streamface.errors import StreamfaceError
from streamface.executor import StepMaker
from streamface.graph import Graph
from streamface.jobs.job import Task
from streamface.jobs.ledger import Ledger, Stitcher
from streamface.jobs.outcome import Outcome
from streamface.jobs.seams import RecordingStep, replaying, seam_names
from streamface.jobs.targets import Target
from streamface.jobs.writing import Monitor, Window, write
from streamface.raster import Frame
from streamface.stage import Delayed

LONG_SECONDS = 60
SEGMENT_SECONDS = 30
"""Half of the minute that a crash may cost: a segment runs on to the next keyframe."""
SETTLING_SECONDS = 2
"""How early a run starts, besides its delays, so that trackers know the scene at the seam."""
_START = Keyframe(0, Fraction(0))


def may_be_cut(task: Task) -> bool:
    graph, context = task.graph, Context(task.input)
    if not (task.input.path and task.targets and graph.source) or task.input.still:
        return False
    joinable = all(
        target.is_file and graph[sink].make(context).can_join(target.ending)
        for sink, target in task.targets.items()
    )
    if not joinable or not all(node.make(context).can_be_cut for node in graph.nodes):
        return False
    try:
        return bool((graph.source.make(context).duration() or 0) > LONG_SECONDS)
    except StreamfaceError:
        return False  # reading it whole will name the fault


def find_keyframes(task: Task) -> list[Keyframe]:
    """Empty where the task must run whole."""
    if not (task.graph.source and may_be_cut(task)):
        return []
    keyframes: list[Keyframe] = task.graph.source.make(Context(task.input)).keyframes()
    return keyframes if len(_segment_starts(keyframes)) > 1 else []


def _segment_starts(keyframes: list[Keyframe]) -> list[Keyframe]:
    starts = [_START]
    for keyframe in keyframes:
        if keyframe.time - starts[-1].time >= SEGMENT_SECONDS:
            starts.append(keyframe)
    return starts


@dataclass
class Segments:
    """The work on one video. Each method reads and writes only files in `folder`."""

    task: Task
    keyframes: list[Keyframe]
    folder: Path

    def __post_init__(self) -> None:
        self.starts = _segment_starts(self.keyframes)
        self.seams = seam_names(self.task.graph)
        self._ends: list[int | None] = [*(start.number for start in self.starts[1:]), None]

    def __len__(self) -> int:
        return len(self.starts)

    def part(self, segment: int, sink: str) -> Target:
        ending, number = self.task.targets[sink].ending, list(self.task.targets).index(sink)
        path = self.folder / f"{segment:05}.{number}{ending}"
        return Target(str(path), ending, replace=True, part=True)

    def is_detected(self, segment: int) -> bool:
        return all(self._ledger(segment, seam, "raw").exists() for seam in self.seams)

    def is_stitched(self, segment: int) -> bool:
        return all(self._ledger(segment, seam).exists() for seam in self.seams)

    def is_rendered(self, segment: int) -> bool:
        return all(self.part(segment, sink).exists for sink in self.task.targets)

    def run_from(self, first: int, monitor: Monitor) -> Outcome:
        """Detect and render in one pass, from this segment to the end."""
        steps: dict[str, StepMaker] = {
            seam: partial(
                RecordingStep,
                ends=self._ends[first:],
                save=partial(self._save, seam, "boxes", first),
                stitcher=Stitcher(self._load(first - 1, seam)),
            )
            for seam in self.seams
        }
        wanted = range(first, len(self))
        schedules = {sink: partial(self._part_at, sink, wanted) for sink in self.task.targets}
        window = replace(self._window(first, self.task.graph), end=None)
        return write(self.task, monitor, schedules, steps, window)

    def detect(self, segment: int, monitor: Monitor) -> Outcome:
        """The first pass of a segment that runs beside others, with ids of its own."""
        steps: dict[str, StepMaker] = {
            seam: partial(
                RecordingStep,
                ends=[self._ends[segment]],
                save=partial(self._save, seam, "raw", segment),
                stitcher=None,
            )
            for seam in self.seams
        }
        graph = self.task.graph.needed_for(self.seams)
        outcome = write(
            replace(self.task, graph=graph), monitor, {}, steps, self._window(segment, graph)
        )
        return replace(outcome, frames=0)  # they count when they are rendered

    def stitch(self, segment: int) -> None:
        for seam in self.seams:
            stitcher = Stitcher(self._load(segment - 1, seam))
            ledger = self._load(segment, seam, "raw")
            for index, entry in ledger.entries.items():
                ledger.entries[index] = entry._replace(found=stitcher.renamed(index, entry.found))
            ledger.next_id = stitcher.next_id
            ledger.save(self._ledger(segment, seam))

    def render(self, segment: int, monitor: Monitor) -> Outcome:
        """The second pass, which replays the stitched detections."""
        near = range(max(0, segment - 1), min(len(self), segment + 2))
        recorded = {
            seam: Ledger({k: v for each in near for k, v in self._load(each, seam).entries.items()})
            for seam in self.seams
        }
        graph = replaying(self.task.graph, self.task.targets, recorded)
        wanted = range(segment, segment + 1)
        schedules = {sink: partial(self._part_at, sink, wanted) for sink in self.task.targets}
        return write(
            replace(self.task, graph=graph), monitor, schedules, {}, self._window(segment, graph)
        )

    def _window(self, segment: int, graph: Graph) -> Window:
        delayed = [node for node in graph.nodes if issubclass(node.stage, Delayed)]
        lead = SETTLING_SECONDS + sum(node.make(Context()).delay for node in delayed)
        since = self.starts[segment].time - Fraction(min(lead, SEGMENT_SECONDS))
        start = max((key for key in self.keyframes if key.time <= since), default=None)
        return Window(start, since, self.starts[segment].number, self._ends[segment])

    def _part_at(self, sink: str, wanted: range, frame: Frame | None) -> Target | None:
        assert frame, "files have no events between frames"
        segment = bisect_right(self.starts, frame.index, key=lambda start: start.number) - 1
        return self.part(segment, sink) if segment in wanted else None

    def _ledger(self, segment: int, seam: str, kind: str = "boxes") -> Path:
        return self.folder / f"{segment:05}.{self.seams.index(seam)}.{kind}.npz"

    def _load(self, segment: int, seam: str, kind: str = "boxes") -> Ledger:
        return Ledger.load(self._ledger(segment, seam, kind)) if segment >= 0 else Ledger()

    def _save(self, seam: str, kind: str, first: int, offset: int, ledger: Ledger) -> None:
        ledger.save(self._ledger(first + offset, seam, kind))
