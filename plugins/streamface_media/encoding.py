"""Compresses pictures, in the size and colours of the recording that they came from."""

import os
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, get_args

import av
import cv2
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from streamface import Colour, Context, Frame, Raster, Size
from streamface_media.fields import FieldMarker, blended_fields
from streamface_media.formats import Preset, Settings
from streamface_media.frames import planes_of
from streamface_media.hdr import tone_map
from streamface_media.recording import BT2020, Native, Recording, Tags
from streamface_media.selection import Planes, halved, resized

_ENCODERS = {"h264": "libx264", "hevc": "libx265", "vp9": "libvpx-vp9", "av1": "libsvtav1"}
_FEWEST_TICKS = 10_000
"""A second's ticks. Frames with one timestamp are set a tick apart, which must not show."""
_MOST_LIVE_TICKS = 90_000
"""At a camera's ten million, an outage of four minutes would be too long a frame for MP4."""
_LARGE_PIXELS = 4_000_000
_LIVE_KEYFRAME_SECONDS = 2
_FIELD_ORDERS = {"tff": 2, "bff": 3}


class Encoder:
    def __init__(
        self,
        container: OutputContainer,
        recording: Recording,
        settings: Settings,
        context: Context,
        low_latency: bool,
    ) -> None:
        self._recording, self._notes = recording, context.report.notes
        self._hdr = tone_map(recording.hdr_transfer) if recording.hdr_transfer else None
        tags = recording.tags
        if recording.hdr_transfer and settings.keeps_hdr:
            tags = Tags(BT2020, BT2020, recording.hdr_transfer)
        elif self._hdr:
            self._hdr = None
            self._notes.append("HDR was tone-mapped to BT.709; the encoder's hdr=keep keeps it.")
        ticks = recording.time_base.denominator
        ticks = min(ticks, _MOST_LIVE_TICKS) if context.input.live else ticks
        self.tick = Fraction(1, ticks * -(-_FEWEST_TICKS // ticks))
        options = _options(settings, context.threads, low_latency)
        stream: Any = container.add_stream(
            _ENCODERS[settings.codec], recording.rate, options, time_base=self.tick
        )
        self.stream, self._codec = stream, stream.codec_context
        codec = self._codec
        codec.width, codec.height = (2 * side for side in halved(recording.size))
        codec.pix_fmt = "yuv420p10le" if self._hdr else "yuv420p"
        codec.colorspace, codec.color_primaries, codec.color_trc = tags
        codec.color_range, codec.sample_aspect_ratio = ColorRange.MPEG, recording.pixel_aspect
        codec.thread_type = "SLICE" if low_latency else "FRAME"
        codec.thread_count = context.threads
        if low_latency:
            codec.gop_size = max(1, round(_LIVE_KEYFRAME_SECONDS * recording.rate))
        elif settings.codec == "h264":
            _balance_x264(codec, settings.preset)
        self._field_marker = None
        if recording.field_order and settings.codec == "h264" and codec.height % 4 == 0:
            codec.flags |= Flags.interlaced_dct | Flags.interlaced_me
            codec.field_order = _FIELD_ORDERS[recording.field_order]
            self._field_marker = FieldMarker(recording.field_order)
            codec.options["x264-params"] += f":{recording.field_order}=1"
        self._reused = av.VideoFrame(codec.width, codec.height, codec.pix_fmt)
        self._last: int | None = None
        self._durations: dict[int, int] = {}

    def encode(
        self, picture: Raster, frame: Frame, time: Fraction, duration: Fraction
    ) -> Iterator["av.Packet[Any]"]:
        made = self._reused
        made.make_writable()  # a new buffer only if the encoder still holds the last one
        for plane, target in zip(self._planes(picture, frame), planes_of(made), strict=True):
            rows, columns = plane.shape
            target[:rows, :columns] = plane
            target[rows:, :columns] = plane[-1]  # an odd side is padded with its last pixels
            target[:, columns:] = target[:, columns - 1 : columns]
        stamp = round(time / self.tick)
        self._last = stamp = stamp if self._last is None else max(stamp, self._last + 1)
        made.pts, made.time_base = stamp, self.tick
        self._durations[stamp] = max(1, round(duration / self.tick))
        if self._field_marker:
            made = self._field_marker.marked(made)
        return self._timed(self._codec.encode(made))

    def finish(self) -> Iterator["av.Packet[Any]"]:
        return self._timed(self._codec.encode(None))

    def _timed(self, packets: list["av.Packet[Any]"]) -> Iterator["av.Packet[Any]"]:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts or 0, packet.duration)
            yield packet

    def _planes(self, picture: Raster, frame: Frame) -> Planes:
        size, colour = self._recording.size, self._recording.tags.colour()
        planes = _in_colour(picture, colour)
        black: tuple[int, ...] = colour.black
        if self._hdr:
            original = frame.native.hdr if isinstance(frame.native, Native) else None
            if original and picture.size == frame.size:
                planes = self._hdr.repainted(original, frame.planes, planes)
            else:
                blank = tuple(np.zeros(plane.shape, np.uint16) for plane in planes)
                planes = self._hdr.repainted(blank, tuple(~plane for plane in planes), planes)
            black = tuple(4 * level for level in black)
        if self._recording.field_order and not self._field_marker:
            planes = blended_fields(planes)
        if self._recording.is_stretched:
            return resized(planes, size)
        if picture.size != size:
            note = f"The picture changes size; every frame is fitted into {size[0]} x {size[1]}."
            self._notes += [note] * (note not in self._notes)
            planes = _fitted(planes, size, black)
        return planes


def _options(settings: Settings, threads: int, low_latency: bool) -> dict[str, str]:
    """The options that mean about the same quality and effort to each encoder."""
    effort = get_args(Preset).index(settings.preset)
    wide_crf = str(min(63, round(settings.crf * 1.4)))
    if settings.codec == "vp9":
        speed = {"deadline": "realtime", "cpu-used": str(8 - effort)}
        if effort > 3 and not low_latency:
            speed = {"deadline": "good", "cpu-used": str(8 - effort)}
        lag = {"lag-in-frames": "0"} if low_latency else {}
        return {"crf": wide_crf, "b": "0", "row-mt": "1", **speed, **lag}
    if settings.codec == "av1":
        os.environ.setdefault("SVT_LOG", "1")  # the only way to stop it printing its settings
        tuning = f"lp={min(threads, 6)}" + ":pred-struct=1" * low_latency
        return {"crf": wide_crf, "preset": str(12 - effort), "svtav1-params": tuning}
    options = {"crf": str(settings.crf), "preset": settings.preset}
    if low_latency:
        options["tune"] = "zerolatency"
    if settings.codec == "hevc":
        return options | {"x265-params": f"log-level=none:info=0:pools={threads}"}
    return options | {"x264-params": "stitchable=1"}


def _balance_x264(codec: Any, preset: Preset) -> None:
    """Speed for ordinary frames, and memory for large ones: each that is held takes 30 MB at 4K."""
    if codec.width * codec.height <= _LARGE_PIXELS:
        # x264's own ratio. Its threads wait on each other, so only two in three are at work.
        codec.thread_count += codec.thread_count // 2
        return
    codec.options["x264-params"] += ":sync-lookahead=0"
    if preset == "veryfast":
        codec.options["rc-lookahead"] = "5"  # of 10


def _in_colour(picture: Raster, colour: Colour) -> Planes:
    """The picture as 4:2:0 planes in these colours."""
    if not picture.is_rgb and picture.colour == colour:
        return picture.planes
    if not picture.is_rgb and picture.colour == Colour(colour.matrix, full_range=True):
        luma, *colours = picture.planes
        narrowed = (cv2.convertScaleAbs(p, alpha=224 / 255, beta=128 * 31 / 255) for p in colours)
        return cv2.convertScaleAbs(luma, alpha=219 / 255, beta=16), *narrowed
    luma, *colours = cv2.split(cv2.transform(picture.rgb(), colour.from_rgb()))
    half = halved(picture.size)
    return luma, *(cv2.resize(plane, half, interpolation=cv2.INTER_AREA) for plane in colours)


def _fitted(planes: Planes, size: Size, black: tuple[int, ...]) -> Planes:
    """As large as fits, in its own shape, between black bars."""
    height, width = planes[0].shape
    scale = min(size[0] / width, size[1] / height)
    inner = max(1, round(width * scale)), max(1, round(height * scale))
    x, y = (size[0] - inner[0]) // 4, (size[1] - inner[1]) // 4
    fitted = []
    for number, plane in enumerate(resized(planes, inner)):
        outer, shift = (halved(size), 1) if number else (size, 2)
        fitted.append(np.full(outer[::-1], black[number], plane.dtype))
        fitted[-1][y * shift :, x * shift :][: plane.shape[0], : plane.shape[1]] = plane
    return tuple(fitted)
