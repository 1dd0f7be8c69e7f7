"""Turns PyAV's frames into ours: upright 8-bit 4:2:0 planes, copied only where they must be."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamface import Array, Frame
from streamface_media.fields import blended_fields, field_order_of
from streamface_media.hdr import HLG, PQ, tone_map
from streamface_media.recording import BT709, Native, Recording, Tags
from streamface_media.selection import MAX_VIDEO_PIXELS, Planes, Selection, refuse_oversize


class FrameMaker:
    def __init__(
        self, selection: Selection, recording: Recording | None = None, threads: int = 1
    ) -> None:
        """`recording` holds what the container says; the first frame completes it."""
        self.selection, self.recording = selection, recording or Recording((0, 0))
        self._threads, self._reformatter = threads, VideoReformatter()
        self._turn: Array | None = None
        self._is_first = True

    def frame(
        self, decoded: av.VideoFrame, index: int, time: Fraction, damaged: bool = False
    ) -> Frame:
        refuse_oversize((decoded.width, decoded.height), MAX_VIDEO_PIXELS)
        transfer = decoded.color_trc if decoded.color_trc in (PQ, HLG) else None
        decoded = self._as_planar(decoded, bool(transfer))
        planes = planes_of(decoded)
        # A turn that is given once, with the first frame, holds for those after it.
        if (matrix := decoded.side_data.get("DISPLAYMATRIX")) is not None:
            self._turn = _turn_of(np.frombuffer(bytes(matrix), np.int32))
        moves_rows = self._turn is not None or self.selection.reshapes
        if moves_rows and decoded.interlaced_frame:
            planes = blended_fields(planes)
        if self._turn is not None:
            planes = tuple(_turned(plane, self._turn) for plane in planes)
        upright_shape = Fraction(*planes[0].shape[::-1])
        planes = self.selection.reshaped(planes)
        hdr, tags = None, Tags(decoded.colorspace, decoded.color_primaries, decoded.color_trc)
        if transfer:
            hdr, planes, tags = planes, tone_map(transfer).to_sdr(planes), Tags(*[BT709] * 3)
        if self._is_first:
            self._is_first, said = False, self.recording
            is_sideways = upright_shape != Fraction(decoded.width, decoded.height)
            self.recording = replace(
                said,
                size=(planes[0].shape[1], planes[0].shape[0]),
                tags=tags,
                hdr_transfer=transfer,
                pixel_aspect=1 / said.pixel_aspect if is_sideways else said.pixel_aspect,
                field_order=None if moves_rows else field_order_of(decoded),
            )
        duration = 1 / self.recording.rate
        if decoded.duration > 1 and self.selection.step == 1:
            duration = decoded.duration * self.recording.time_base
        is_full_range = decoded.color_range == ColorRange.JPEG or "yuvj" in decoded.format.name
        return Frame(
            planes,
            tags.colour(is_full_range),
            index=index,
            time=time,
            damaged=damaged,
            native=Native(self.recording, time, duration, hdr),
        )

    def _as_planar(self, decoded: av.VideoFrame, is_hdr: bool) -> av.VideoFrame:
        if not is_hdr and decoded.format.name in ("yuv420p", "yuvj420p"):
            return decoded
        is_rgb = decoded.format.is_rgb or decoded.format.has_palette or decoded.colorspace == 0
        return self._reformatter.reformat(
            decoded,
            format="yuv420p10le" if is_hdr else "yuv420p",
            dst_colorspace=(Colorspace.BT2020 if is_hdr else Colorspace.ITU601) if is_rgb else None,
            src_color_range=decoded.color_range,
            dst_color_range=ColorRange.MPEG,
            threads=self._threads,
        )


def planes_of(frame: av.VideoFrame) -> Planes:
    """Views of a planar frame's own memory, which they keep alive."""
    kind = np.dtype(np.uint16 if frame.format.name.endswith("le") else np.uint8)
    views = []
    for plane in frame.planes:
        rows = np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]
        views.append(rows if plane.line_size > 0 else rows[::-1].copy())
    return tuple(views)


def _turn_of(display_matrix: Array) -> Array | None:
    """The nearest quarter turn and mirroring, as the signs of a 2 x 2 map; None for upright."""
    linear = display_matrix.reshape(3, 3)[:2, :2].astype(float)
    straight = np.eye(2) if abs(linear[0, 0]) >= abs(linear[0, 1]) else 1 - np.eye(2)
    turn = np.where(linear < 0, -1, 1) * straight
    return None if turn.trace() == 2 else turn


def _turned(plane: Array, turn: Array) -> Array:
    if turn[0, 1]:
        plane = cv2.transpose(plane)
    across, down = turn.sum(axis=0) < 0
    return cv2.flip(plane, -1 if across and down else int(across)) if across or down else plane
