"""A job: a graph, its inputs and their outputs, all checked before anything is written."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from streamface.context import STANDARD_STREAM, Context, Input
from streamface.errors import UsageError
from streamface.graph import Graph
from streamface.jobs.routes import Route, route_outputs, split_name
from streamface.jobs.targets import Target


@dataclass(frozen=True)
class Settings:
    threads: int | None = None
    overwrite: bool = False
    preview: bool = False
    jobs: int = 1
    resume: bool = False
    cluster: str | None = None

    @property
    def threads_for_each_job(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.threads or max(1, (cores or 1) // self.jobs)


@dataclass(frozen=True)
class Task:
    """One input's work. It can be sent to another process."""

    graph: Graph
    input: Input
    targets: dict[str, Target]
    """By sink. For a live input, `{time}` is still to be filled in."""
    threads: int = 1
    resume: bool = False

    @property
    def files_read(self) -> list[Path]:
        """The input, and the files that options name, such as models and edits."""
        named = [path for node in self.graph.nodes for path in node.paths(self.input).values()]
        return [self.input.path, *named] if self.input.path else named


@dataclass
class Job:
    graph: Graph
    settings: Settings
    tasks: list[Task]
    collected: dict[str, Target]
    """By sink: the outputs that all inputs share."""
    whole_graph: Graph
    """As it was loaded, with the stages that this job has no use for."""
    notes: list[str] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def live(self) -> bool:
        return any(task.input.live for task in self.tasks)


def plan_job(
    graph: Graph, inputs: Sequence[str], outputs: Sequence[str], settings: Settings
) -> Job:
    preview = settings.preview or (graph.preview and not outputs)
    settings = replace(settings, preview=preview)
    sources, from_folders = find_inputs(graph, inputs)
    whole_graph = graph
    graph, routes = route_outputs(graph, outputs, preview)
    sinks = [route.node.name for route in routes]
    shown = [node.name for node in graph.nodes if preview and node not in graph.sinks]
    job = Job(graph.writing([*sinks, *shown]), settings, [], {}, whole_graph)
    _check_mode(sources, settings)

    sources = _without_earlier_outputs(sources, from_folders, routes, job)
    sources = _with_distinct_names(sources)
    now = datetime.now()
    for source in sources:
        check_paths(job.graph, source)
        targets = {}
        for route in routes:
            location, ending = route.locate(source, graph.name)
            location = location if source.live else with_time(location, now)
            targets[route.node.name] = Target(location, ending, settings.overwrite)
        job.tasks.append(
            Task(job.graph, source, targets, settings.threads_for_each_job, settings.resume)
        )
    for route in routes:
        if not route.is_for_each_input and len(sources) > 1:
            job.collected[route.node.name] = target = job.tasks[0].targets[route.node.name]
            # Live inputs write at once, and only lines can be mixed.
            can_mix = not job.live or target.ending.endswith((".jsonl", ".csv"))
            if target.ending not in route.stage.collects or not can_mix:
                raise UsageError(
                    f"{target} cannot hold {len(sources)} inputs; put {{name}} in its name, "
                    f"like out/{{name}}{target.ending}"
                )
    _check_targets(job)
    return job


def find_inputs(graph: Graph, arguments: Sequence[str]) -> tuple[list[Input], set[Input]]:
    """All inputs, and those among them that were found in a folder rather than named."""
    if graph.source is None:
        raise UsageError(
            f"{graph.name} has no source. Begin it with  video: {{use: decode}}, or, "
            f"if it is a detector, run  detect --set detector={graph.name}"
        )
    reader = graph.source.make(Context())
    if not arguments and reader.input is None:
        raise UsageError("there is no input; give a video, a photo, a folder or a URL with -i")
    sources, from_folders = [], set()
    for name, location in map(split_name, arguments) if arguments else [(None, reader.input)]:
        found: list[Input] = reader.inputs(location)
        if name and len(found) > 1:
            raise UsageError(f"-i {name}=: a name is for one input, and this is {len(found)}")
        sources += (
            [replace(each, name=name, label=name if each.live else each.label) for each in found]
            if name
            else found
        )
        from_folders |= {each for each in found if each.path and each.path != Path(location)}
    return list(dict.fromkeys(sources)), from_folders


def check_paths(graph: Graph, source: Input) -> None:
    for node in graph.nodes:
        for option, path in node.paths(source).items():
            if not path.exists():
                raise UsageError(f"stage '{node.name}': option '{option}': there is no file {path}")


def with_time(location: str, moment: datetime) -> str:
    return location.replace("{time}", moment.strftime("%Y-%m-%dT%H-%M-%S"))


def _check_mode(sources: list[Input], settings: Settings) -> None:
    live = sum(source.live for source in sources)
    spread = settings.jobs > 1 or settings.cluster
    if 0 < live < len(sources):
        raise UsageError("live inputs and files cannot be in one run")
    if live and (spread or settings.resume):
        raise UsageError("--jobs, --cluster and --resume are for files, not live inputs")
    if spread and settings.preview:
        raise UsageError("--preview shows one process; leave out --jobs and --cluster")
    if spread and any(source.location == STANDARD_STREAM for source in sources):
        raise UsageError("workers cannot read standard input; leave out --jobs and --cluster")


def _without_earlier_outputs(
    sources: list[Input], from_folders: set[Input], routes: list[Route], job: Job
) -> list[Input]:
    """What an earlier run of this job wrote into an input folder is no input."""
    written = set()
    for source in from_folders:
        own = os.path.realpath(source.location)
        for variant in (source, _with_long_name(source)):
            for route in routes:
                try:
                    written |= {os.path.realpath(route.locate(variant, job.graph.name)[0])} - {own}
                except UsageError:
                    continue  # reported later, if this input stays
    kept = [
        s for s in sources if s not in from_folders or os.path.realpath(s.location) not in written
    ]
    if len(kept) < len(sources):
        job.notes.append(f"Passed over {len(sources) - len(kept)} outputs of an earlier run.")
    return kept or sources


def _with_long_name(source: Input) -> Input:
    is_stem = source.path and source.path.stem == source.name
    return replace(source, name=source.path.name) if source.path and is_stem else source


def _with_distinct_names(sources: list[Input]) -> list[Input]:
    """A photo and a video often share a name; `{name}` then keeps their endings."""
    counts = Counter((source.subfolder, source.name.casefold()) for source in sources)
    return [
        s if counts[s.subfolder, s.name.casefold()] == 1 else _with_long_name(s) for s in sources
    ]


def _check_targets(job: Job) -> None:
    read = {_identity(path) for task in job.tasks for path in task.files_read}
    writers: dict[str, Input] = {}
    for task in job.tasks:
        for sink, target in task.targets.items():
            if target.is_pipe and job.settings.cluster:
                raise UsageError("--cluster needs -o, on storage that the workers share")
            if target.is_pipe or (sink in job.collected and task is not job.tasks[0]):
                continue
            key = (
                os.path.realpath(target.location).casefold() if target.is_file else target.location
            )
            if key in writers:
                both = {writers[key].label, task.input.label}
                raise UsageError(
                    f"{target} would be written twice, for {' and '.join(sorted(both))}; "
                    "name inputs with -i NAME=INPUT, or give the folder that holds them"
                )
            writers[key] = task.input
            if not target.is_file:
                continue
            for path in (target.path, target.partial):
                if path.exists() and _identity(path) in read:
                    raise UsageError(f"{path} is an input, and inputs are never replaced")
            is_stale = task.resume and sink not in job.collected and target.was_being_replaced
            if is_stale and not target.replace:
                raise UsageError(
                    f"an interrupted run was replacing {target}; add --overwrite again"
                )
            replace(target, replace=target.replace or task.resume).check_free(task.input.live)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
