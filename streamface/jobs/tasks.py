"""Brings one input to its finished outputs, whole or by segments, from wherever it had got to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, takewhile

from streamface.errors import StreamfaceError
from streamface.jobs.job import Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.scratch import Scratch, graph_fingerprint, input_fingerprint, remove_scratch
from streamface.jobs.segments import Segments, find_keyframes
from streamface.jobs.writing import Monitor, join, write

Work = Callable[[Monitor], Outcome]
Spread = Callable[[Iterable[tuple[str, Work]]], Iterator[tuple[int, Outcome]]]
"""Runs labelled pieces of work, and yields each one's position and outcome as it finishes."""
Advance = Callable[[float], None]


def run_task(
    task: Task,
    monitor: Monitor,
    spread: Spread | None = None,
    advance: Advance = lambda share: None,
) -> Outcome:
    """With `spread`, a long video's segments run side by side."""
    outcome = Outcome()
    try:
        missing = _still_to_write(task)
        if task.targets and not missing.targets:
            return _skipped(task)
        if keyframes := find_keyframes(missing):
            identity = f"{graph_fingerprint(missing.graph)} {input_fingerprint(task)}"
            scratch = Scratch(next(iter(missing.targets.values())), task.resume, identity)
            try:
                outcome = _by_segments(
                    Segments(missing, keyframes, scratch.folder), monitor, spread, advance
                )
            finally:
                worth_keeping = any(scratch.folder.glob("0*")) and not outcome.complete
                scratch.release(remove=not worth_keeping)
        elif spread:
            for _, whole in spread([(task.input.label, partial(write, missing))]):
                outcome = whole
        else:
            outcome = write(missing, monitor)
    except (StreamfaceError, OSError) as error:
        outcome.fail(task.input.label, error)
    return outcome


def _skipped(task: Task) -> Outcome:
    written = min(target.path.stat().st_mtime for target in task.targets.values())
    changed = [path.name for path in task.files_read if path.stat().st_mtime > written]
    notes = [f"{name} is newer than the output; --overwrite redoes it." for name in changed]
    return Outcome(skipped=1, notes=[(task.input.label, note) for note in notes])


def _still_to_write(task: Task) -> Task:
    if not task.resume:
        return task
    missing = {sink: t for sink, t in task.targets.items() if t.replace or not t.exists}
    for sink in task.targets.keys() - missing.keys():
        remove_scratch(task.targets[sink])
    if missing == task.targets:
        return task
    return replace(task, graph=task.graph.writing(missing), targets=missing)


def _by_segments(
    video: Segments, monitor: Monitor, spread: Spread | None, advance: Advance
) -> Outcome:
    everything = range(len(video))
    done = len(list(takewhile(lambda k: video.is_stitched(k) and video.is_rendered(k), everything)))
    begun_side_by_side = any(video.folder.glob("*.raw.npz"))
    if spread or begun_side_by_side:
        outcome = _in_two_passes(video, spread or partial(_in_turn, monitor), advance)
    else:
        outcome = video.run_from(done, monitor) if done < len(video) else Outcome()
    outcome.interrupted |= monitor.stop.is_set()
    _carry_faults(video, outcome)
    complete = outcome.complete
    for sink in video.task.targets:
        parts = [video.part(segment, sink) for segment in everything]
        paths = [part.path for part in takewhile(lambda part: part.exists, parts)]
        if not complete:
            paths += [part.partial for part in parts[len(paths) :][:1] if part.partial.exists()]
        elif len(paths) < len(parts):
            raise StreamfaceError(f"{video.task.input.label} ends before its last keyframe")
        if paths and not outcome.cannot_write:
            outcome.add(join(video.task, sink, paths, complete))
    return outcome


def _in_two_passes(video: Segments, spread: Spread, advance: Advance) -> Outcome:
    """Ids are known only once segments are stitched, and rendering may draw them."""
    total, everything, label = Outcome(), range(len(video)), video.task.input.label
    unseen = [k for k in everything if not (video.is_stitched(k) or video.is_detected(k))]
    unwritten = [k for k in everything if not video.is_rendered(k)]
    finished = count(1)

    def run_all(work: Callable[[int, Monitor], Outcome], segments: list[int]) -> None:
        for _, outcome in spread((label, partial(work, segment)) for segment in segments):
            total.add(outcome)
            advance(next(finished) / (len(unseen) + len(unwritten)))

    run_all(video.detect, unseen)
    if not all(video.is_stitched(k) or video.is_detected(k) for k in everything):
        total.interrupted = not total.errors
        return total
    for segment in everything:
        if not video.is_stitched(segment):
            video.stitch(segment)
    run_all(video.render, unwritten)
    return total


def _in_turn(monitor: Monitor, pieces: Iterable[tuple[str, Work]]) -> Iterator[tuple[int, Outcome]]:
    for position, (_, work) in enumerate(pieces):
        if not monitor.stop.is_set():
            yield position, work(monitor)


def _carry_faults(video: Segments, outcome: Outcome) -> None:
    """Damage that an interrupted run met is still in its segments."""
    record = video.folder / "faults"
    earlier = record.read_text("utf-8").splitlines() if record.exists() else []
    lines = list(dict.fromkeys([*earlier, *(line for _, line in outcome.faults)]))
    outcome.faults = [(video.task.input.label, line) for line in lines]
    if lines and not outcome.complete:
        record.write_text("\n".join(lines), "utf-8")
