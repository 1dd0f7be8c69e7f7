"""Stages that use the stream: they give faces ids, and spare detectors most of their work."""

from streamface import Stage, hookimpl
from streamface_track.follow_back import FollowBack
from streamface_track.tracker import Track
from streamface_track.watch import AddExpected, AddSettled, Watch


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [Watch, AddExpected, AddSettled, Track, FollowBack]
