"""Steps that stand where detection ends and rendering begins, in a video that is cut."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from streamface.context import Context
from streamface.executor import usual_step
from streamface.graph import Graph, Node, Wire
from streamface.jobs.ledger import Entry, Ledger, Stitcher
from streamface.raster import Frame
from streamface.stage import Source, Stage
from streamface.steps import Item, Packet, Step
from streamface.values import Detections


def seam_names(graph: Graph) -> list[str]:
    """The stages whose detections are used by others than the stages that find them."""
    givers = [node.name for node in graph.nodes if node.gives(Detections)]
    finding = {node.name for node in graph.needed_for(givers).nodes}
    used = {w.node for node in graph.nodes if node.name not in finding for w in node.all_wires}
    return [name for name in givers if name in used]


class RecordingStep(Step):
    """Runs a stage, notes its detections, and hands each segment's ledger to `save`.

    `ends` are the frame numbers before which segments end; the last may be None.
    """

    def __init__(
        self,
        node: Node,
        context: Context,
        ends: list[int | None],
        save: Callable[[int, Ledger], None],
        stitcher: Stitcher | None,
    ) -> None:
        self._inner = usual_step(node, context)
        super().__init__(node, context, self._inner.tally)
        self.stage = self._inner.stage
        self._ends, self._save, self._stitcher = ends, save, stitcher
        self._ledger, self._saved = Ledger(), 0

    def through(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in self._inner.through(items):
            if isinstance(item, Packet):
                self._record(item)
            yield item

    def settle(self, complete: bool) -> None:
        if complete and self._saved < len(self._ends):
            self._finish_segment()

    def _record(self, packet: Packet) -> None:
        frame, name = packet.frame, self.node.name
        while self._saved < len(self._ends) and frame.index >= (self._ends[self._saved] or np.inf):
            self._finish_segment()
        if self._stitcher:
            packet[name] = self._stitcher.renamed(frame.index, packet[name])
        self._ledger.entries[frame.index] = Entry(frame.time, frame.size, packet[name])

    def _finish_segment(self) -> None:
        self._ledger.next_id = self._stitcher.next_id if self._stitcher else 1
        if not self.context.stop.is_set():  # frames flushed by Ctrl-C have not seen what follows
            self._save(self._saved, self._ledger)
        self._ledger, self._saved = Ledger(), self._saved + 1


def replaying(graph: Graph, sinks: Iterable[str], recorded: dict[str, Ledger]) -> Graph:
    """The graph with its seams read from ledgers; without the decoder, if no pixel is needed."""
    assert graph.source
    source = graph.source.name
    nodes = [
        Node(node.name, _Replayed, {"ledger": recorded[node.name]}, {"frame": (Wire(source),)})
        if node.name in recorded
        else node
        for node in graph.nodes
    ]
    rendering = replace(graph, nodes=tuple(nodes)).writing(sinks)
    if recorded and not any(node.stage.reads_pixels for node in rendering.nodes[1:]):
        blank = Node(source, _BlankFrames, {"ledger": next(iter(recorded.values()))})
        return replace(rendering, nodes=(blank, *rendering.nodes[1:]))
    return rendering


class _Replayed(Stage):
    name = "replay"
    reads_pixels = False
    ledger: Ledger

    def process(self, frame: Frame) -> Detections:
        return self.ledger.entries[frame.index].found


class _BlankFrames(Source):
    ledger: Ledger

    def read(self) -> Iterator[Frame]:
        since = self.context.start.time if self.context.start else Fraction(0)
        for index, (time, (width, height), _) in self.ledger.entries.items():
            if time >= since:
                pixels = np.broadcast_to(np.uint8(0), (height, width, 3))
                yield Frame((pixels,), index=index, time=time)
