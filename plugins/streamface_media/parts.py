"""Joins parts of a video without encoding them again, and adds its sound once.

A part is a fragmented MP4 of video alone, whatever its ending, so it plays even if cut short.
"""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from streamface import Context, Output, StreamfaceError
from streamface_media.containers import fraction, open_file
from streamface_media.formats import FORMATS
from streamface_media.muxing import Muxer, Placing
from streamface_media.sidetracks import FileFeed


@dataclass(frozen=True)
class PartNote:
    """What a part says of itself, in its comment tag."""

    placing: Placing
    first: Fraction
    """Its first frame's time, on the input's clock."""
    rate: Fraction
    is_from_file: bool

    def text(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def of(cls, part: InputContainer) -> Self:
        note = json.loads(part.metadata["comment"])
        placing = note["placing"]
        times = {key: Fraction(placing[key]) for key in ("origin", "zero")}
        first, rate = Fraction(note["first"]), Fraction(note["rate"])
        return cls(Placing(**placing | times), first, rate, note["is_from_file"])


def join_parts(parts: Iterable[Path], output: Output, context: Context) -> None:
    with ExitStack() as closing:
        muxer = None
        for path in parts:
            with open_file(path) as part:
                note, video = PartNote.of(part), part.streams.video[0]
                if muxer is None:
                    muxer = _muxer_for(video, note, output, context)
                    closing.callback(muxer.close)
                    zero, header = note.placing.zero, video.codec_context.extradata
                elif video.codec_context.extradata != header:
                    raise StreamfaceError(f"{path} was encoded unlike the parts before it")
                _append(part, muxer, round((note.first - zero) / fraction(video.time_base)))


def _append(part: InputContainer, muxer: Muxer, first_stamp: int) -> None:
    shift = None
    for packet in part.demux(video=0):
        if packet.pts is None or packet.dts is None or packet.is_corrupt:
            break
        shift = first_stamp - packet.pts if shift is None else shift
        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
        muxer.write(packet)


def _muxer_for(template: av.VideoStream, note: PartNote, output: Output, context: Context) -> Muxer:
    format, placing, path = FORMATS[output.ending], note.placing, context.input.path
    options = {"movflags": "faststart"} if format.has_index else {}
    container = av.open(f"file:{output.path}", "w", format.muxer, container_options=options)
    video = container.add_stream_from_template(template, opaque=True)
    video.codec_context.framerate = note.rate
    if format.has_index and template.codec_context.name == "hevc":
        video.codec_context.codec_tag = "hvc1"
    feed = None
    if path and note.is_from_file:
        feed = FileFeed(path, placing.zero if placing.is_excerpt else None)
    return Muxer(container, video, format, placing, feed, context.report)
