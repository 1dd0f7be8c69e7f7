"""Makes awkward media, and reads results back."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.subtitles.subtitle import SubtitleSet

import streamface
from streamface import Detections, Frame, Stage

SIZE = (96, 64)
SOUND_RATE = 16_000
SOUND_OPTIONS = {"aac": {"aac_coder": "fast"}}  # the other coders can hang on a beep
SUBTITLE_HEADER = (
    b"[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\nFormat: Name, Fontsize\n"
    b"Style: Default,16\n\n[Events]\n"
    b"Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
)


class Walker(Stage):
    """A box that walks to the right, and is missed in some frames."""

    missed: tuple[int, ...] = ()

    def process(self, frame: Frame) -> Detections:
        if frame.index in self.missed:
            return Detections()
        return Detections([20 + frame.index % 40, 20, 16, 20], 0.9, tracks=7)


def scene(index=0, size=SIZE):
    """Smooth colours that differ in each corner, and a bar that moves."""
    corners = np.uint8([[[200, 40, 40], [40, 190, 60]], [[50, 60, 210], [220, 210, 70]]])
    rgb = cv2.resize(corners, size)
    rgb[-8:, index % size[0] :][:, :4] = 235
    return rgb


def texture(size=SIZE, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (size[1] // 2, size[0] // 2), np.uint8)
    return cv2.cvtColor(cv2.resize(noise, size), cv2.COLOR_GRAY2RGB)


def make_video(
    path,
    count=10,
    *,
    size=SIZE,
    rate=10,
    stamps=None,
    picture=scene,
    codec="libx264",
    options=None,
    pix_fmt="yuv420p",
    sounds=(),
    sound_seconds=None,
    beep_at=0.5,
    subtitles=None,
    prepare=None,
    container_options=None,
    **video,
):
    """`stamps` are milliseconds. `prepare` sees the container and its video before the header."""
    tick = Fraction(1, 1000) if stamps else 1 / Fraction(rate)
    stamps = stamps or range(count)
    with av.open(f"file:{path}", "w", container_options=container_options) as container:
        options = options or ({"preset": "veryfast", "crf": "12"} if codec == "libx264" else {})
        stream = container.add_stream(codec, Fraction(rate), options, time_base=tick)
        coder = stream.codec_context
        (coder.width, coder.height), coder.pix_fmt, coder.thread_count = size, pix_fmt, 1
        for name, value in video.items():
            setattr(coder, name, value)
        tracks = [
            container.add_stream(name, SOUND_RATE, SOUND_OPTIONS.get(name), layout="mono")
            for name in sounds
        ]
        if subtitles:
            words = container.add_stream(subtitles, time_base=Fraction(1, 1000))
            words.codec_context.subtitle_header = SUBTITLE_HEADER
        if prepare:
            prepare(container, stream)
        container.start_encoding()
        packets = []
        for index, stamp in enumerate(stamps):
            frame = picture(index, size)
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24").reformat(
                    format=pix_fmt,
                    dst_colorspace="ITU709" if video.get("colorspace") == 1 else "ITU601",
                    dst_color_range=video.get("color_range", 1),
                    threads=1,
                )
            frame.pts, frame.time_base = stamp, tick
            packets += stream.encode(frame)
        packets += stream.encode()
        for track in tracks:
            packets += _sound(track, sound_seconds or float(len(stamps) / rate), beep_at)
        if subtitles:
            line = SubtitleSet.create("0,0,Default,,0,0,0,,Café at 51.5N".encode(), 0, 400)
            packets.append(packet := words.codec_context.encode_subtitle(line))
            packet.stream, packet.time_base = words, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = 300, 300, 400
        container.mux(sorted(packets, key=lambda each: each.dts * each.time_base))
    return path


def _sound(track, seconds, beep_at):
    times = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    wave = 0.8 * np.sin(times * 6000) * ((times >= beep_at) & (times < beep_at + 0.1))
    packets = []
    for start in range(0, len(wave), 1024):
        samples = wave[None, start : start + 1024].astype(np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = SOUND_RATE, start, Fraction(1, SOUND_RATE)
        packets += track.encode(frame)
    return packets + track.encode()


def frames_of(path):
    with av.open(f"file:{path}") as container:
        container.streams.video[0].codec_context.thread_count = 1
        return list(container.decode(video=0))


def times_of(path):
    frames = frames_of(path)
    return np.array([frame.time - frames[0].time for frame in frames])


def rgb_of(frame):
    return frame.to_ndarray(format="rgb24", src_color_range=frame.color_range, threads=1)


def distance(first, second):
    return np.abs(first.astype(float) - second).mean()


def kinds_of(path):
    with av.open(f"file:{path}") as container:
        return [
            stream.codec_context.codec.canonical_name if stream.codec_context else stream.type
            for stream in container.streams
        ]


def sound_of(path, track=0):
    """When the beep begins and the sound ends, in seconds from the first frame."""
    first, beep = frames_of(path)[0].time, None
    with av.open(f"file:{path}") as container:
        resampler = av.AudioResampler("fltp", "mono")
        for decoded in container.decode(audio=track):
            for frame in resampler.resample(decoded):
                loud = np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.3)
                if beep is None and len(loud):
                    beep = frame.time + loud[0] / frame.sample_rate - first
    return beep, frame.time + frame.samples / frame.sample_rate - first


def pipeline(*middle, decode=None, encode=None, threads=1):
    stages = {"video": {"use": "decode", **(decode or {})}}
    for number, stage in enumerate(middle):
        stages[f"s{number}"] = stage if isinstance(stage, dict) else {"use": stage}
    stages["movie"] = {"use": "encode", **(encode or {})}
    return streamface.build(stages, threads=threads)


def transcode(source, target, *middle, **options):
    """Returns the lines for the summary."""
    outcome = pipeline(*middle, **options).run(source, target)
    return "\n".join(line for _, line in outcome.notes)


def decoded(source, threads=1, **options):
    reader = streamface.build({"video": {"use": "decode", **options}}, threads=threads)
    return [result.frame for result in reader.results(source)]
