"""Saving detections and events, and reading detections back."""

from streamface import Stage, hookimpl
from streamface_labels.crops import ExportCrops, ExportTracks
from streamface_labels.events import ExportEvents
from streamface_labels.export import Export
from streamface_labels.replay import Replay


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Export, ExportTracks, ExportCrops, ExportEvents, Replay]
