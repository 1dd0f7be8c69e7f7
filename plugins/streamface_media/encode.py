"""The sink for videos and photos. PyAV and Pillow are imported only when they are needed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streamface import Frame, Input, Raster, Sink, StreamfaceError, UsageError, option
from streamface_media.formats import FORMATS, PHOTO_FORMATS, Codec, Preset, Settings

if TYPE_CHECKING:
    from streamface_media.writing import VideoWriter


class Encode(Sink):
    """Writes a video with its input's timestamps, sound, subtitles and chapters, or a photo.

    In a pipeline that hides faces, only the picture and the sound are written.
    """

    endings = (*FORMATS, *PHOTO_FORMATS)
    piped_ending = ".mkv"
    own_thread = True

    codec: Codec | None = option(None, "By default h264, or vp9 in WebM.", fixed=True)
    crf: float = option(
        20, "Quality on x264's scale: lower is better and larger.", ge=0, le=51, fixed=True
    )
    preset: Preset = option("veryfast", "Slower presets make smaller files.", fixed=True)
    hdr: Literal["tone-map", "keep"] = option(
        "tone-map", "Write HDR as BT.709, or keep its 10 bits and its tags.", fixed=True
    )
    sound: bool = option(True, "Keep the input's sound.", fixed=True)
    jpeg_quality: int = option(95, "The quality of JPEG photos.", ge=1, le=100, fixed=True)

    def ending_for(self, source: Input) -> str:
        ending = source.path.suffix.lower() if source.path else ""
        if source.still:
            return ending if ending in PHOTO_FORMATS else ".png"
        return ending if ending in FORMATS else ".mp4"

    def check(self, source: Input, ending: str) -> None:
        if ending in PHOTO_FORMATS and not source.still and (source.path or source.live):
            videos = ".mp4, .mov, .mkv or .webm"
            raise UsageError(f"{source.label} is a video, so write it as {videos}, not {ending}")
        if ending in FORMATS and self.codec not in (None, *FORMATS[ending].codecs):
            allowed = ", ".join(FORMATS[ending].codecs)
            raise UsageError(f"{ending} cannot hold the codec {self.codec}. Allowed: {allowed}.")

    def open(self) -> None:
        self._writer: VideoWriter | None = None
        self._wrote_photo = False

    def process(self, picture: Raster, frame: Frame) -> None:
        if self.output.ending in PHOTO_FORMATS:
            self._write_photo(picture, frame)
            return
        self._writer = self._writer or self._new_writer(frame)
        self._writer.write(picture, frame)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def can_join(self, ending: str) -> bool:
        return ending in FORMATS and not FORMATS[ending].is_stream

    def join(self, parts: Iterable[Path]) -> None:
        from streamface_media.parts import join_parts
        from streamface_media.writing import write_errors

        with write_errors(self.output):
            join_parts(parts, self.output, self.context)

    def _new_writer(self, first: Frame) -> "VideoWriter":
        from streamface_media.writing import VideoWriter

        codec = self.codec or FORMATS[self.output.ending].codecs[0]
        settings = Settings(codec, self.crf, self.preset, self.hdr == "keep", self.sound)
        return VideoWriter(self.output, first, settings, self.context)

    def _write_photo(self, picture: Raster, frame: Frame) -> None:
        from streamface_media.photos import photo_bytes

        output, private = self.output, self.context.private
        if self._wrote_photo or not output.path:
            raise StreamfaceError(f"{output.target} can hold only one frame; write .mp4 instead")
        self._wrote_photo = True
        data = photo_bytes(picture, frame, output.ending, self.jpeg_quality, private)
        try:
            output.path.write_bytes(data)
        except OSError as error:
            raise StreamfaceError(f"cannot write {output.target}: {error.strerror}") from error
