"""Runs one pipeline over labelled pictures, and keeps its score and its time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import streamface
from streamface import (
    ENDED,
    Context,
    Detections,
    Event,
    Frame,
    Graph,
    Input,
    Mask,
    Packet,
    Run,
    UsageError,
)
from streamface_vision.datasets import Dataset, Labelled, in_grey
from streamface_vision.scoring import BoxScore, Curve, MaskScore

_LOWEST_SCORE = 0.05


@dataclass
class Pass:
    """One graph's way through the data. Only what feeds the stage that is judged runs."""

    graph: Graph
    judged: str
    score: BoxScore | MaskScore
    threads: int
    grey: bool
    seconds: float = 0
    frames: int = 0

    def see(self, file: Labelled, frames: Iterable[Frame]) -> None:
        for packet in self._packets(file.path, iter(frames)):
            if (example := file.example(packet.frame)) is None:
                continue
            size, value = example.frame.size, packet[self.judged]
            if isinstance(self.score, BoxScore):
                self.score.add(value.clipped(size), example.boxes, example.ignored, example.tones)
            elif example.mask is not None:
                self.score.add(value.resized(size), example.mask)

    def _packets(self, path: Path, frames: Iterator[Frame]) -> Iterator[Packet]:
        first = next(frames)
        source = Input(str(path), path.stem, str(path), path, still=first.still)
        if not self.frames:
            with Run(self.graph, Context(source, self.threads)) as warm_up:
                warm_up.push(replace(first))
        with Run(self.graph, Context(source, self.threads)) as run:
            for frame in chain([first], frames):
                self.frames += 1
                # A copy has no views, so no pipeline is spared the scaling that another has done.
                yield from run.push(in_grey(frame) if self.grey else replace(frame))
            yield from run.push(Event(ENDED))
        self.seconds += sum(tally.seconds for tally in run.tallies.values())


@dataclass
class Trial:
    """`usual` has the pipeline's own min_score. `eager` has a low one, for AP, if it takes one."""

    name: str
    usual: Pass
    eager: Pass

    @property
    def passes(self) -> list[Pass]:
        return [self.usual] if self.eager is self.usual else [self.usual, self.eager]

    @property
    def curve(self) -> Curve:
        return self.eager.score.curve

    def figures(self) -> dict[str, Any]:
        usual, eager, line = self.usual.score, self.eager.score, self.curve
        figures: dict[str, Any] = {"pipeline": self.name}
        if isinstance(usual, BoxScore) and isinstance(eager, BoxScore):
            figures |= {"objects": len(usual.wanted_tones), "ap": line.average_precision}
            figures |= {"precision": usual.precision, "recall": usual.recall}
            figures |= {f"tone_{group}": share for group, share in eager.recall_by_tone().items()}
        else:
            at_mask = {"f1": line.f1, "precision": line.precision, "recall": line.recall}
            figures |= {name: float(column[127]) for name, column in at_mask.items()}
        return figures | {"ms": 1000 * self.usual.seconds / self.usual.frames}


@dataclass(frozen=True)
class Bench:
    dataset: Dataset
    min_face: float
    plugins: Sequence[Path]
    threads: int

    def trial(self, name: str, pipeline: str, settings: Mapping[str, Any], grey: bool) -> Trial:
        graph = self._graph(pipeline, settings)
        if not graph.source and graph.last_giving(Detections) and self.dataset.has_video:
            # In a video, a detector leans on the tracker that `detect` puts after it.
            pipeline, settings = "detect", {"detector": pipeline, **settings}
        if "min_face" in graph.params:
            settings = {"min_face": self.min_face, **settings}
        usual = eager = self._pass(self._graph(pipeline, settings), grey)
        if "min_score" in graph.params and isinstance(usual.score, BoxScore):
            eager = self._pass(
                self._graph(pipeline, {**settings, "min_score": _LOWEST_SCORE}), grey
            )
        return Trial(f"{name} (grey)" if grey else name, usual, eager)

    def _graph(self, pipeline: str, settings: Mapping[str, Any]) -> Graph:
        return streamface.load(pipeline, settings, plugins=self.plugins).graph

    def _pass(self, graph: Graph, grey: bool) -> Pass:
        givers = [node for node in graph.nodes if node.gives(Detections) or node.gives(Mask)]
        if not givers:
            raise UsageError(f"No stage of {graph.name} gives detections or a mask.")
        last = givers[-1]
        if last.gives(Mask) and not self.dataset.has_masks:
            raise UsageError(
                f"{graph.name} ends in a mask, but the labels are boxes. "
                "Give a folder with images and masks."
            )
        score = MaskScore() if last.gives(Mask) else BoxScore(self.min_face)
        return Pass(graph.needed_for([last.name]), last.name, score, self.threads, grey)
