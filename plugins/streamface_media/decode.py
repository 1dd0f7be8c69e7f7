"""The source of frames. PyAV and Pillow are imported only by the input that needs them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from streamface import Event, Frame, Input, Keyframe, Source, UsageError, is_url, option
from streamface_media.finding import find_inputs
from streamface_media.selection import Selection
from streamface_vision.times import parse_time

STANDARD_INPUT = "-"


class Decode(Source):
    """Reads a video, a photo, a folder of them, a stream, a camera or standard input.

    Frames come out upright, and HDR is tone-mapped. With a span or a step, the frames that are
    left keep the numbers and times that they have in the whole video.
    """

    start: float | str = option(0, "Leave out frames before this time: 90 or 1:30.", fixed=True)
    end: float | str | None = option(None, "Leave out frames from this time on.", fixed=True)
    step: int = option(1, "Keep one frame in this many.", ge=1, fixed=True)
    crop: tuple[int, int, int, int] | None = option(
        None, "Keep only this part of the upright picture: x, y, width, height.", fixed=True
    )
    width: int | None = option(None, "Resize to this width, after cropping.", ge=2, fixed=True)
    height: int | None = option(
        None, "Resize to this height. With one of the two, the shape is kept.", ge=2, fixed=True
    )
    pace: bool = option(False, "Play a file as a live source, at its own pace.", fixed=True)
    loop: bool = option(False, "Play a file as a live source, over and over.", fixed=True)
    timeout: float = option(
        3, "Seconds of silence after which a stream counts as lost.", gt=0, le=600, fixed=True
    )
    camera_size: str | None = option(
        None, "The size to ask of a camera; by default 1280x720, if it has that.", fixed=True
    )
    camera_rate: float | None = option(
        None, "The frames a second to ask of a camera; by default 30.", gt=0, le=240, fixed=True
    )

    def __post_init__(self) -> None:
        if self.camera_size and not re.fullmatch(r"[1-9]\d{1,3}x[1-9]\d{1,3}", self.camera_size):
            raise ValueError(f"camera_size is written like 1280x720; got {self.camera_size!r}")
        start, end = parse_time(self.start), None if self.end is None else parse_time(self.end)
        if end is not None and end <= start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start})")
        if self.crop and (min(self.crop[:2]) < 0 or min(self.crop[2:]) < 1):
            raise ValueError(f"crop is x, y, width, height, inside the picture; got {self.crop}")
        self.selection = Selection(start, end, self.step, self.crop, self.width, self.height)

    def inputs(self, location: str) -> list[Input]:
        found = self._found(location)
        if not (self.pace or self.loop):
            return found
        if len(found) > 1:
            raise UsageError(f"pace and loop play one file, and {location} holds {len(found)}")
        return [replace(found[0], live=True, still=False)]

    def _found(self, location: str) -> list[Input]:
        if location == STANDARD_INPUT:
            return [Input(location, "stdin", "stdin")]
        if is_url(location) or location.startswith("camera:"):
            from streamface_media.live.inputs import find

            return [find(self, location)]
        return find_inputs(location)

    def duration(self) -> float | None:
        source = self.context.input
        if source.still or source.live or not source.path:
            return None
        from streamface_media.containers import open_input, seconds_of

        with open_input(source) as container:
            return seconds_of(container)

    def keyframes(self) -> list[Keyframe]:
        if self.selection.start or self.selection.end is not None:
            return []
        from streamface_media.reading import starting_points

        return starting_points(self.context, self.step)

    def read(self) -> Iterator[Frame | Event]:
        source = self.context.input
        if source.live or is_url(source.location):
            from streamface_media.live.inputs import read

            yield from read(self)
        elif source.still and source.path:
            from streamface_media.photos import read_photo

            self.context.report.expected_frames = self.context.report.total_frames = 1
            yield read_photo(source.path, self.selection)
        else:
            from streamface_media.reading import read_video

            yield from read_video(self.selection, self.context)
