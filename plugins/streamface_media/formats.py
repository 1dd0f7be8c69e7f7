"""The containers that video is written in, and what each can hold."""

from dataclasses import dataclass
from typing import Literal

Codec = Literal["h264", "hevc", "vp9", "av1"]
Preset = Literal[
    "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"
]


@dataclass(frozen=True)
class Format:
    muxer: str
    codecs: tuple[Codec, ...]
    """The first is the default."""
    sounds: tuple[str, ...]
    """How the names begin of the sound codecs that are copied as they are."""
    sound_encoder: str = "aac"
    subtitles: tuple[str, ...] = ()
    """Those that are copied; other text is converted to the first."""
    is_stream: bool = False
    can_go_back: bool = True
    """False where the header is final before the first packet comes."""

    @property
    def has_index(self) -> bool:
        return self.muxer in ("mp4", "mov")


@dataclass(frozen=True)
class Settings:
    codec: Codec
    crf: float
    preset: Preset
    keeps_hdr: bool
    sound: bool


_COMMON = ("aac", "mp3", "mp2", "ac3", "eac3", "alac")
_MATROSKA_PCM = (
    "pcm_u8",
    "pcm_s16le",
    "pcm_s16be",
    "pcm_s24le",
    "pcm_s24be",
    "pcm_s32",
    "pcm_f32le",
)
_PICTURE_SUBTITLES = ("hdmv_pgs_subtitle", "dvd_subtitle", "dvb_subtitle")
FORMATS = {
    # FFmpeg would put PCM and Vorbis in MP4 too, but few players can take them out.
    ".mp4": Format(
        "mp4",
        ("h264", "hevc", "vp9", "av1"),
        (*_COMMON, "opus", "flac", "dts"),
        subtitles=("mov_text",),
    ),
    ".mov": Format(
        "mov",
        ("h264", "hevc"),
        (*_COMMON, *_MATROSKA_PCM, "pcm_f32be", "pcm_alaw", "pcm_mulaw"),
        subtitles=("mov_text",),
    ),
    ".mkv": Format(
        "matroska",
        ("h264", "hevc", "vp9", "av1"),
        (*_COMMON, *_MATROSKA_PCM, "opus", "vorbis", "flac", "dts", "truehd"),
        subtitles=("subrip", "ass", "webvtt", *_PICTURE_SUBTITLES),
    ),
    ".webm": Format("webm", ("vp9", "av1"), ("opus", "vorbis"), "libopus", ("webvtt",)),
    "rtsp://": Format("rtsp", ("h264", "hevc"), ("aac", "opus"), is_stream=True),
    "rtmp://": Format("flv", ("h264",), ("aac",), is_stream=True),
}
PHOTO_FORMATS = (".png", ".jpg", ".jpeg")
