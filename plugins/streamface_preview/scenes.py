"""Turns what a stage gave into a scene: a JPEG, perhaps a mask, and boxes for the page to draw."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from streamface import (
    Detections,
    Events,
    Features,
    Job,
    Mask,
    Node,
    Packet,
    Picture,
    Raster,
    Search,
)
from streamface_preview.feeds import Moment

_LONGEST_SIDE = 1280
_MOST_BOXES = 3000
_MOST_FEATURES = 1024


class Scene(NamedTuple):
    facts: dict[str, Any]
    jpeg: bytes = b""
    mask_png: bytes = b""


class Scenes:
    def __init__(self, job: Job) -> None:
        self._graph = graph = job.graph
        # Also those that do not run: there is then no picture that is safe to show.
        self._hiders = {node.name for node in job.whole_graph.nodes if node.stage.protects_privacy}
        self._safe = [
            node.name
            for node in graph.nodes
            if node.gives(Picture)
            and self._hiders <= {each.name for each in graph.needed_for([node.name]).nodes}
        ]
        """The stages whose pictures have been through everything that hides."""

    @property
    def private(self) -> bool:
        return bool(self._hiders)

    def of(self, moment: Moment, stage: str) -> Scene:
        node, frame = self._shown_for(self._graph[stage]), moment.packet.frame
        told = moment.telling(node.name)
        value = told[node.name]
        facts = {
            "size": frame.size,
            "frame": frame.index,
            "time": float(frame.time),
            "held": told is not moment.packet,
            "counts": {name: _count(each) for name, each in moment.scan.items()},
            **_drawn(value),
        }
        if isinstance(value, Detections):
            offered = _offered_to(node, moment.scan)
            facts["offered"] = _rows(offered) if len(offered) > len(moment.scan[node.name]) else []
        # Even a mask shows enough of a face's outline, eyes and mouth to know it by.
        mask = _png(value) if isinstance(value, Mask) and not self.private else b""
        backdrop = self._backdrop(node, moment)
        return Scene(facts, _jpeg(backdrop) if backdrop else b"", mask)

    def _shown_for(self, node: Node) -> Node:
        """A sink gives nothing, so it is shown by what it takes."""
        takes = [self._graph[wire.node] for wire in node.all_wires]
        telling = [each for each in takes if each is not self._graph.source] or takes
        return telling[0] if node.ports.gives is None and telling else node

    def _backdrop(self, node: Node, moment: Moment) -> Raster | None:
        packet = moment.packet
        if self.private:
            names = [node.name] if node.name in self._safe else self._safe
            return packet[names[0]] if names else None
        value = packet[node.name]
        return value if isinstance(value, Raster) else packet.frame


def _offered_to(node: Node, packet: Packet) -> Detections:
    """The boxes from which a stage chose its own."""
    taken = [packet[wire.node] for wire in node.all_wires if not wire.previous]
    found = [each.detections if isinstance(each, Features) else each for each in taken]
    return Detections.concatenate([each for each in found if isinstance(each, Detections)])


def _drawn(value: object) -> dict[str, Any]:
    match value:
        case Detections():
            return {"boxes": _rows(value)}
        case Features():
            return {"boxes": _rows(value.detections), "vector": _mean_vector(value)}
        case Search():
            expected = _rows(value.expected) + _rows(value.settled)
            return {"regions": value.regions.tolist(), "expected": expected}
        case Events():
            return {"events": [[each.event, each.zone, each.track] for each in value]}
    return {}


def _rows(found: Detections) -> list[list[float]]:
    """x, y, width, height, score and track."""
    rows = np.column_stack([found.boxes, found.scores, found.tracks])[:_MOST_BOXES]
    return list(np.nan_to_num(rows).round(2).tolist())


def _mean_vector(features: Features) -> list[float]:
    if not len(features):
        return []
    mean = features.vectors.reshape(len(features), -1).mean(axis=0, dtype=float)
    return list(np.nan_to_num(mean[:_MOST_FEATURES]).round(4).tolist())


def _count(value: object) -> int | None:
    return len(value) if isinstance(value, Detections | Features) else None


def _jpeg(picture: Raster) -> bytes:
    size = picture.scaled_size(min(1, _LONGEST_SIDE / max(picture.size)))
    bgr = cv2.cvtColor(picture.rgb(size), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _png(mask: Mask) -> bytes:
    """White, with the mask as its opacity, for the page to tint."""
    height, width = mask.pixels.shape
    scale = min(1, _LONGEST_SIDE / 2 / max(height, width))
    opacity = mask.resized((max(1, round(width * scale)), max(1, round(height * scale))))
    white = np.full_like(opacity, 255)
    return cv2.imencode(".png", cv2.merge([white, white, white, opacity]))[1].tobytes()
