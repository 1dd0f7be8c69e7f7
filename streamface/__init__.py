"""Graphs of stages over video. What this module exports is the public API."""

from streamface.api import Pipeline, Result, build, load
from streamface.context import Context, Input, Keyframe, Output, Report, is_url, without_secrets
from streamface.errors import StageError, StreamfaceError, UsageError, choices
from streamface.executor import Observer, Run
from streamface.graph import Graph, Node, Wire
from streamface.hooks import Command, hookimpl
from streamface.jobs.job import Job
from streamface.loader import parse_settings
from streamface.options import Option, options_of
from streamface.outage import Outage, Unreachable
from streamface.overlap import area, intersection, iou
from streamface.raster import Array, Colour, Frame, Picture, Raster, Size
from streamface.stage import ENDED, LOST, REGAINED, Delayed, Sink, Source, Stage, option
from streamface.steps import Packet
from streamface.values import NO_TRACK, Detections, Event, Events, Features, Mask, Search
from streamface.yaml_file import Table, read_yaml

__all__ = [
    "ENDED",
    "LOST",
    "NO_TRACK",
    "REGAINED",
    "Array",
    "Colour",
    "Command",
    "Context",
    "Delayed",
    "Detections",
    "Event",
    "Events",
    "Features",
    "Frame",
    "Graph",
    "Input",
    "Job",
    "Keyframe",
    "Mask",
    "Node",
    "Observer",
    "Option",
    "Outage",
    "Output",
    "Packet",
    "Picture",
    "Pipeline",
    "Raster",
    "Report",
    "Result",
    "Run",
    "Search",
    "Sink",
    "Size",
    "Source",
    "Stage",
    "StageError",
    "StreamfaceError",
    "Table",
    "Unreachable",
    "UsageError",
    "Wire",
    "area",
    "build",
    "choices",
    "hookimpl",
    "intersection",
    "iou",
    "is_url",
    "load",
    "option",
    "options_of",
    "parse_settings",
    "read_yaml",
    "without_secrets",
]
