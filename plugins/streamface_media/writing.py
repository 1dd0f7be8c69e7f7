"""Writes one video: a file, a part of one, a pipe or a stream."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from streamface import Context, Frame, Output, Raster, StreamfaceError, is_url, without_secrets
from streamface_media.encoding import Encoder
from streamface_media.formats import FORMATS, Settings
from streamface_media.live.urls import await_answer, failure, for_ffmpeg
from streamface_media.muxing import Muxer, Placing
from streamface_media.parts import PartNote, join_parts
from streamface_media.recording import USUAL_RATE, Native, Recording
from streamface_media.sidetracks import Feed, FileFeed, SpoolFeed

_NEARLY_SQUARE = 0.01
_FRAGMENT_MICROSECONDS = "1000000"
_LONGEST_LIVE_GAP = 3600
"""Seconds. MP4 counts a frame's length in 31 bits, and past that every later time is lost."""
_STREAM_TIMEOUT_SECONDS = 3
_STREAM_TIMEOUT_MICROSECONDS = str(_STREAM_TIMEOUT_SECONDS * 10**6)


class VideoWriter:
    """An MP4 cannot be played until its index is written, which a full disk would prevent.

    So it is first written as a part, in fragments, and `close` joins that with its sound.
    """

    def __init__(self, output: Output, first: Frame, settings: Settings, context: Context) -> None:
        self._output, self._settings, self._context = output, settings, context
        self._format, source = FORMATS[output.ending], context.input
        if self._format.has_index and source.live:
            # Other kinds would have the header wait for their first packet, which may never come.
            self._format = replace(self._format, sounds=("aac", "opus", "mp3"), subtitles=())
        # A file gets its index in `join_parts`; what is written here is in fragments.
        can_go_back = bool(output.path) and not self._format.has_index
        self._format = replace(self._format, can_go_back=can_go_back)
        self._native = native = _native_of(first)
        recording = native.recording
        is_excerpt = native.time > 0 or source.live
        lead = Fraction(0) if is_excerpt else recording.lead
        self._start, self._last_time = first.time - lead, first.time
        zero = recording.origin + native.time - lead
        self._placing = Placing(recording.origin, zero, is_excerpt, context.private, settings.sound)
        self._is_from_file = bool(isinstance(first.native, Native) and not recording.spool)
        can_rejoin = self._format.has_index and output.path and not source.live
        self._is_part = output.part or bool(can_rejoin and not recording.spool)
        self._muxer: Muxer | None = None
        self._has_failed = False

    def write(self, picture: Raster, frame: Frame) -> None:
        native = _native_of(frame)
        with self._errors():
            if self._muxer is None:
                self._muxer = self._open(picture, frame)
            if self._context.input.live:
                self._start += max(Fraction(0), frame.time - self._last_time - _LONGEST_LIVE_GAP)
            time, self._last_time = frame.time - self._start, frame.time
            if native.recording.spool and native.recording is not self._native.recording:
                origin, self._native = native.recording.origin, native
                feed = SpoolFeed(native.recording.spool)
                self._muxer.reconnect(feed, origin, origin + native.time - time)
            for packet in self._encoder.encode(picture, frame, time, native.duration):
                self._muxer.write(packet)

    def close(self) -> None:
        muxer, self._muxer = self._muxer, None
        if muxer is None:
            return
        with self._errors():
            try:
                for packet in () if self._has_failed else self._encoder.finish():
                    muxer.write(packet)
            finally:
                muxer.close()
                del self._encoder
            if self._is_part and not (self._output.part or self._has_failed):
                assert self._output.path
                self._rejoin(self._output.path)

    def _open(self, picture: Raster, frame: Frame) -> Muxer:
        recording, context = self._native.recording, self._context
        if picture.size != frame.size:
            recording = replace(recording, size=picture.size, field_order=None)
        recording = self._with_square_pixels_if_needed(recording)
        container = self._open_container()
        low_latency = context.input.live or self._format.is_stream
        self._encoder = Encoder(container, recording, self._settings, context, low_latency)
        video, feed = self._encoder.stream, None
        if self._settings.codec == "hevc" and (self._is_part or self._format.has_index):
            video.codec_context.codec_tag = "hvc1"  # Apple's players refuse the default tag
        if self._is_part:
            first = frame.time - self._start + self._placing.zero
            note = PartNote(self._placing, first, recording.rate, self._is_from_file)
            container.metadata["comment"] = note.text()
        else:
            feed = self._feed(recording)
        return Muxer(container, video, self._format, self._placing, feed, context.report)

    def _with_square_pixels_if_needed(self, recording: Recording) -> Recording:
        """VP9 and AV1 leave the shape of pixels to Matroska's header, which PyAV cannot set."""
        is_lost = self._settings.codec in ("vp9", "av1") and not self._format.has_index
        if not is_lost or abs(recording.pixel_aspect - 1) < _NEARLY_SQUARE:
            return recording
        width, height = recording.size
        width = round(width * recording.pixel_aspect)
        self._context.report.notes.append(f"Pixels were made square, at {width} x {height}.")
        return replace(recording, size=(width, height), pixel_aspect=Fraction(1), is_stretched=True)

    def _feed(self, recording: Recording) -> Feed | None:
        path, placing = self._context.input.path, self._placing
        if recording.spool:
            return SpoolFeed(recording.spool)
        if path and self._is_from_file:
            return FileFeed(path, placing.zero if placing.is_excerpt else None)
        return None

    def _open_container(self) -> OutputContainer:
        output, options = self._output, {}
        muxer = "mp4" if self._is_part else self._format.muxer
        if muxer in ("mp4", "mov"):
            options["movflags"] = "frag_keyframe+empty_moov+default_base_moof"
            if not self._context.input.live:
                options["movflags"] += "+delay_moov"  # for the edit list that B-frames need
            options["frag_duration"] = _FRAGMENT_MICROSECONDS
        if self._context.input.live or not output.path:
            # Sound that stalls must not hold the picture back.
            options |= {"flush_packets": "1", "max_interleave_delta": _FRAGMENT_MICROSECONDS}
            if muxer in ("matroska", "webm"):
                options["cluster_time_limit"] = "1000"
        if muxer == "rtsp":
            options |= {"rtsp_transport": "tcp", "timeout": _STREAM_TIMEOUT_MICROSECONDS}
        elif muxer == "flv":
            options |= {"flvflags": "no_duration_filesize"}
            options |= {"rw_timeout": _STREAM_TIMEOUT_MICROSECONDS}
        url = "pipe:1" if output.target == "-" else output.target
        url = f"file:{output.path}" if output.path else url
        if self._format.is_stream:
            url = for_ffmpeg(url)
            await_answer(url, _STREAM_TIMEOUT_SECONDS)
        return av.open(url, "w", muxer, container_options=options)

    def _rejoin(self, path: Path) -> None:
        # A copy, not a move: the engine's lock is on the file itself.
        part = path.with_name(f".{path.name}")
        try:
            shutil.copyfile(path, part)
            try:
                join_parts([part], self._output, self._context)
            except BaseException:
                part.replace(path)
                raise
        finally:
            part.unlink(missing_ok=True)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with write_errors(self._output):
                yield
        except BaseException:
            self._has_failed = True
            raise


@contextmanager
def write_errors(output: Output) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        name = "standard output" if output.target == "-" else without_secrets(output.target)
        if is_url(output.target):
            problem = failure(error, "the server")
            raise type(problem)(f"cannot write {name}: {problem}") from None
        raise StreamfaceError(f"cannot write {name}: {error.strerror}") from error


def _native_of(frame: Frame) -> Native:
    if isinstance(frame.native, Native):
        return frame.native
    return Native(Recording(frame.size), frame.time, 1 / USUAL_RATE)
