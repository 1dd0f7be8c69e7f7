"""Pipelines from Python."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, Self

import cv2
import numpy as np

from streamface.context import Context, Input
from streamface.errors import StreamfaceError, UsageError
from streamface.executor import Run
from streamface.graph import Graph
from streamface.jobs.job import Settings, check_paths, find_inputs, plan_job
from streamface.jobs.threads import cap_library_threads
from streamface.loader import build_graph, load_graph
from streamface.raster import Array, Frame
from streamface.registry import load_registry
from streamface.stage import Delayed
from streamface.steps import Packet
from streamface.values import Detections
from streamface.yaml_file import Place, as_table

if TYPE_CHECKING:
    from streamface.jobs.outcome import Outcome

Location = str | os.PathLike[str]
_NOMINAL_FRAME = Fraction(1, 30)


@dataclass(frozen=True)
class Result:
    """All that a pipeline made of one frame. `result["skin"]` is the value of that stage."""

    source: str
    frame: Frame
    detections: Detections
    """Those of the last stage that gives any, clipped to the frame."""
    values: Mapping[str, Any]

    def __getitem__(self, stage: str) -> Any:
        inner = [name for name in self.values if name.endswith(f".{stage}")]
        return self.values[inner[0] if len(inner) == 1 and stage not in self.values else stage]


class Pipeline:
    """A checked pipeline, from `load` or `build`."""

    def __init__(self, graph: Graph, threads: int | None = None) -> None:
        self.graph, self._threads = graph, Settings(threads).threads_for_each_job
        if threads:  # these settings are the whole process's, so only on request
            cap_library_threads(threads)
        self._pushed: Run | None = None
        self._last_push: tuple[int, Fraction, float] | None = None

    def results(self, *inputs: Location, stages: Sequence[str] | None = None) -> Iterator[Result]:
        """Yield a result for each frame of some videos, photos, folders or cameras.

        No sink runs, and with `stages` only those stages and what feeds them. Leaving the loop
        closes everything.
        """
        sources, _ = find_inputs(self.graph, [os.fspath(each) for each in inputs])
        sinks = {sink.name for sink in self.graph.sinks}
        graph = self.graph.needed_for(stages or {node.name for node in self.graph.nodes} - sinks)
        last = graph.last_giving(Detections)
        for source in sources:
            check_paths(graph, source)
            with Run(graph, Context(source, self._threads)) as run:
                for packet in run.packets(threaded=self._threads > 1):
                    found = _clipped(packet, last.name) if last else Detections()
                    yield Result(source.label, packet.frame, found, packet)
            if faults := run.context.report.faults:
                raise StreamfaceError(f"{source.label}: {'; '.join(faults)}")

    def run(
        self,
        inputs: Location | Sequence[Location],
        outputs: Location | Sequence[Location] = (),
        *,
        overwrite: bool = False,
        jobs: int = 1,
        resume: bool = False,
    ) -> "Outcome":
        """Write outputs as `streamface run` does; raises StreamfaceError where that would fail."""
        from streamface.jobs.runner import run_job

        settings = Settings(max(1, self._threads // jobs), overwrite, jobs=jobs, resume=resume)
        outcome = run_job(plan_job(self.graph, _texts(inputs), _texts(outputs), settings))
        if problems := outcome.errors + outcome.faults:
            raise StreamfaceError("\n".join(f"{label}: {text}" for label, text in problems))
        return outcome

    def push(
        self, image: Array | Frame, time: float | None = None, order: Literal["bgr", "rgb"] = "bgr"
    ) -> Detections:
        """The detections in the next frame of your own loop, at once: delayed stages are left out.

        `image` is uint8, grey or colour, in OpenCV's order unless `order` says otherwise. Without
        `time`, in seconds, frames are 1/30 s apart, or as far as the clock says if that is more.
        """
        if self._pushed is None:
            self._pushed = self._immediate_run(Input("memory", "memory", "memory", live=True))
            self._pushed.__enter__()
        if not isinstance(image, Frame):
            index, moment = self._next_moment(time)
            image = Frame((_rgb(image, order),), index=index, time=moment)
        return _clipped(self._pushed.push(image)[0], self._pushed.graph.nodes[-1].name)

    def detect(self, photo: Array | Frame, order: Literal["bgr", "rgb"] = "bgr") -> Detections:
        """The detections in a picture that has nothing to do with the ones before it."""
        frame = photo if isinstance(photo, Frame) else Frame((_rgb(photo, order),), still=True)
        with self._immediate_run(Input("memory", "memory", "memory", still=True)) as run:
            return _clipped(run.push(frame)[0], run.graph.nodes[-1].name)

    def close(self) -> None:
        """End the stream of pushed frames; the next `push` begins a new one."""
        pushed, self._pushed, self._last_push = self._pushed, None, None
        if pushed:
            pushed.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _immediate_run(self, source: Input) -> Run:
        for node in reversed(self.graph.nodes):
            if node.gives(Detections):
                graph = self.graph.needed_for([node.name])
                if not any(issubclass(each.stage, Delayed) for each in graph.nodes):
                    check_paths(graph, source)
                    return Run(graph, Context(source, self._threads))
        raise UsageError(f"no stage of {self.graph.name} gives detections without a delay")

    def _next_moment(self, time: float | None) -> tuple[int, Fraction]:
        index, moment, now = 0, Fraction(0), monotonic()
        if self._last_push:
            last_index, last_moment, last_clock = self._last_push
            gap = max(_NOMINAL_FRAME, Fraction(round((now - last_clock) * 1000), 1000))
            index, moment = last_index + 1, last_moment + gap
        if time is not None:
            moment = Fraction(time).limit_denominator()
        self._last_push = index, moment, now
        return index, moment


def load(
    pipeline: Location,
    settings: Mapping[str, Any] | None = None,
    *,
    plugins: Sequence[Location] = (),
    threads: int | None = None,
    **params: Any,
) -> Pipeline:
    """Load a YAML file or a built-in. `settings` and `params` are what `--set` would take."""
    registry = load_registry(*map(Path, plugins))
    return Pipeline(
        load_graph(os.fspath(pipeline), {**(settings or {}), **params}, registry), threads
    )


def build(
    stages: Mapping[str, Mapping[str, Any]],
    *,
    plugins: Sequence[Location] = (),
    threads: int | None = None,
) -> Pipeline:
    """Make a pipeline from what a file has under `stages`. `use` may be a Stage class."""
    place, registry = Place("pipeline"), load_registry(*map(Path, plugins))
    return Pipeline(
        build_graph(as_table({"stages": stages}, place), place, {}, registry, []), threads
    )


def _texts(locations: Location | Sequence[Location]) -> list[str]:
    several = [locations] if isinstance(locations, str | os.PathLike) else locations
    return [os.fspath(each) for each in several]


def _clipped(packet: Packet, stage: str) -> Detections:
    found: Detections = packet[stage]
    return found.clipped(packet.frame.size)


def _rgb(image: Array, order: str) -> Array:
    """Always a copy, since capture loops reuse their buffers."""
    if order not in ("bgr", "rgb"):
        raise UsageError(f"order is 'bgr' or 'rgb', not {order!r}")
    if not isinstance(image, np.ndarray):
        raise UsageError(f"an image is a NumPy array, not {type(image).__name__}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if (
        image.dtype != np.uint8
        or image.ndim not in (2, 3)
        or channels not in (1, 3, 4)
        or not image.size
    ):
        wrong = f"{image.dtype} of shape {image.shape}"
        raise UsageError(f"an image is uint8, height x width with 1, 3 or 4 channels; got {wrong}")
    if channels == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if order == "bgr" else image[..., :3].copy()
