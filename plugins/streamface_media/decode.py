"""The source of frames. PyAV and Pillow are imported only by the input that needs them."""

from collections.abc import Iterator

from streamface import Event, Frame, Input, Keyframe, Source, is_url, option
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

    def __post_init__(self) -> None:
        start, end = parse_time(self.start), None if self.end is None else parse_time(self.end)
        if end is not None and end <= start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start})")
        if self.crop and (min(self.crop[:2]) < 0 or min(self.crop[2:]) < 1):
            raise ValueError(f"crop is x, y, width, height, inside the picture; got {self.crop}")
        self.selection = Selection(start, end, self.step, self.crop, self.width, self.height)

    def inputs(self, location: str) -> list[Input]:
        if location == STANDARD_INPUT:
            return [Input(location, "stdin", "stdin")]
        if is_url(location) or location.startswith("camera:"):
            from streamface_media import live

            return live.inputs(self, location)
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
            from streamface_media import live

            yield from live.read(self)
        elif source.still and source.path:
            from streamface_media.photos import read_photo

            self.context.report.expected_frames = self.context.report.total_frames = 1
            yield read_photo(source.path, self.selection)
        else:
            from streamface_media.reading import read_video

            yield from read_video(self.selection, self.context)
