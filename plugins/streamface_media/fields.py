"""Interlacing. PyAV neither shows nor sets a frame's order of fields, but filters do both."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph

from streamface_media.recording import FieldOrder
from streamface_media.selection import Planes

_BLEND = np.array([[0.25], [0.5], [0.25]])


def blended_fields(planes: Planes) -> Planes:
    """Deinterlaced, for where the fields cannot stay apart."""
    return tuple(cv2.filter2D(plane, -1, _BLEND) for plane in planes)


def field_order_of(frame: av.VideoFrame) -> FieldOrder | None:
    """The container's word for it is often wrong; the first field starts on one of two rows."""
    if not frame.interlaced_frame or frame.height % 2:
        return None
    graph = _filter(frame, "separatefields")
    graph.vpush(frame)
    return "tff" if graph.vpull().planes[0].buffer_ptr == frame.planes[0].buffer_ptr else "bff"


class FieldMarker:
    """x264 takes the order of fields from each frame."""

    def __init__(self, order: FieldOrder) -> None:
        self._order = order
        self._graph: Graph | None = None

    def marked(self, frame: av.VideoFrame) -> av.VideoFrame:
        self._graph = self._graph or _filter(frame, "setfield", self._order)
        self._graph.vpush(frame)
        return self._graph.vpull()


def _filter(frame: av.VideoFrame, name: str, argument: str | None = None) -> Graph:
    graph, tick = Graph(), frame.time_base or Fraction(1)
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, None, tick)
    graph.link_nodes(source, graph.add(name, argument), graph.add("buffersink")).configure()
    return graph
