"""Graphs of stages over video. What this module exports is the public API."""

from streamface.context import Context, Input, Keyframe, Output, Report, is_url, without_secrets
from streamface.errors import StageError, StreamfaceError, UsageError, choices
from streamface.hooks import Command, hookimpl
from streamface.raster import Array, Colour, Frame, Picture, Raster, Size
from streamface.stage import ENDED, LOST, REGAINED, Delayed, Sink, Source, Stage, option
from streamface.values import NO_TRACK, Detections, Event, Events, Features, Mask, Search
