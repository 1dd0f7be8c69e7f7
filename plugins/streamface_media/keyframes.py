"""Finds where decoding can begin, and the frame numbers there, without decoding."""

from array import array
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.container import InputContainer

from streamface import Keyframe
from streamface_media.containers import fraction, is_matroska, is_mp4

_ONE_FRAME_A_PACKET = {
    "h264",
    "hevc",
    "vp9",
    "av1",
    "mpeg2video",
    "mjpeg",
    "prores",
    "dnxhd",
    "ffv1",
}
_SEEK_MARGIN = 2
"""Seconds. Some containers seek by decoding time, which runs behind the time shown."""
_LONGEST_GAP = 10
_PROGRESSIVE = (0, 1)


def is_countable(container: InputContainer, video: av.VideoStream) -> bool:
    """Whether each packet is one frame, and has its timestamp."""
    codec = video.codec_context
    name = codec.codec.canonical_name
    if name not in _ONE_FRAME_A_PACKET and not (name == "mpeg4" and is_mp4(container)):
        return False
    if name in ("h264", "hevc") and codec.field_order not in _PROGRESSIVE:
        return False  # a packet may be a field
    return is_mp4(container) or is_matroska(container) or container.format.name in ("mpegts", "flv")


def scan_keyframes(
    container: InputContainer, video: av.VideoStream, first: int, until: Fraction | None = None
) -> tuple[list[Keyframe], int]:
    """The keyframes after the frame whose timestamp is `first`, and the number of frames.

    There are no keyframes where a run from one might not number frames as a whole run does.
    """
    if not is_countable(container, video):
        return [], 0
    time_base, stamps, keys = fraction(video.time_base), array("q"), []
    last = float("inf") if until is None else first + int((until + _SEEK_MARGIN) / time_base)
    for packet in container.demux(video):
        if not packet.size or packet.is_discard:
            continue
        if packet.pts is None:
            return [], 0
        if packet.pts > last:
            break
        stamps.append(packet.pts)
        if packet.is_keyframe and packet.pts > first:
            keys.append(packet.pts)
    if (np.diff(stamps) < -_SEEK_MARGIN / float(time_base)).any() or keys != sorted(set(keys)):
        return [], 0  # the clock starts again somewhere
    shown = np.sort(stamps)
    shown = shown[shown >= first]
    if (np.diff(shown) > _LONGEST_GAP / float(time_base)).any():
        return [], 0
    numbers, after = np.searchsorted(shown, keys), np.searchsorted(shown, keys, "right")
    return [
        Keyframe(int(number), (stamp - first) * time_base)
        for stamp, number, end in zip(keys, numbers, after, strict=True)
        if end - number == 1
    ], len(shown)


def packets_from(
    container: InputContainer, video: av.VideoStream, stamp: int
) -> "Iterator[av.Packet[av.VideoStream]]":
    """The packets from the keyframe with this timestamp on."""
    earlier = stamp - int(_SEEK_MARGIN / fraction(video.time_base))
    container.seek(max(earlier, video.start_time or 0), stream=video)
    packets = container.demux(video)
    for packet in packets:
        if packet.is_keyframe and packet.pts is not None and packet.pts >= stamp:
            return chain([packet], packets)
    return packets
