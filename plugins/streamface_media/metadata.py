"""Which tags, chapters and timecode reach an output."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from av.container import OutputContainer
from av.stream import Stream

from streamface_media.containers import fraction
from streamface_media.sidetracks import Description

if TYPE_CHECKING:
    from streamface_media.muxing import Placing

_OF_THE_OLD_FILE = re.compile(
    r"(major_brand|minor_version|compatible_brands|encoder|vendor_id|rotate|timecode|duration|bps"
    r"|number_of_\w+|_statistics_\w+)(-\w+)?",
    re.IGNORECASE,
)
_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.])(\d+)")


def copy_metadata(
    source: Description,
    output: OutputContainer,
    video: Stream,
    tracks: list[Stream],
    placing: "Placing",
) -> None:
    """A private output gets the languages of its sound, and nothing else."""
    for track in tracks:
        tags = _lasting(track.metadata)
        track.metadata.clear()
        track.metadata.update(
            {key: text for key, text in tags.items() if key == "language" or not placing.private}
        )
    if placing.private:
        return
    output.metadata.update(_lasting(source.metadata))
    video.metadata.update(_lasting(source.video_metadata))
    if any("." in key for key in output.metadata) and output.format.name in ("mp4", "mov"):
        # Phones' own keys, such as com.apple.quicktime.make, are otherwise dropped.
        output.container_options["movflags"] += "+use_metadata_tags"
    if source.timecode:
        skipped = placing.zero - placing.origin if placing.is_excerpt else Fraction(0)
        rate = fraction(getattr(video.codec_context, "framerate", None))
        if timecode := _advanced(source.timecode, skipped, rate):
            video.metadata["timecode"] = timecode
    chapters = []
    for chapter in source.chapters:
        shift = round(placing.zero / fraction(chapter["time_base"]))
        if chapter["end"] > shift:
            start, end = max(0, chapter["start"] - shift), chapter["end"] - shift
            chapters.append(chapter | {"start": start, "end": end})
    output.set_chapters(chapters)


def _lasting(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: text for key, text in tags.items() if not _OF_THE_OLD_FILE.fullmatch(key)}


def _advanced(timecode: str, seconds: Fraction, rate: Fraction) -> str | None:
    """The timecode so much later, or None where it does not fit the rate."""
    parts, nominal = _TIMECODE.fullmatch(timecode), round(rate)
    if not parts or int(parts[5]) >= nominal or (parts[4] != ":" and nominal % 30):
        return None
    # Drop-frame timecode skips some numbers each minute, except every tenth.
    dropped = 0 if parts[4] == ":" else nominal // 15
    minutes = int(parts[1]) * 60 + int(parts[2])
    count = (minutes * 60 + int(parts[3])) * nominal + int(parts[5]) + round(seconds * rate)
    tens, rest = divmod(count - dropped * (minutes - minutes // 10), 600 * nominal - 9 * dropped)
    units = max(0, rest - dropped) // (60 * nominal - dropped)
    whole, frames = divmod(tens * 600 * nominal + rest + units * dropped, nominal)
    return f"{whole // 3600 % 24:02}:{whole // 60 % 60:02}:{whole % 60:02}{parts[4]}{frames:02}"
