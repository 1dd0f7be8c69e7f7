from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from media_kit import (
    Walker,
    decoded,
    distance,
    frames_of,
    kinds_of,
    make_video,
    rgb_of,
    scene,
    sound_of,
    times_of,
)

import streamface
from streamface import Context, Input, Output
from streamface_media.decode import Decode
from streamface_media.encode import Encode

OPEN_GOP = {"x264-params": "keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}


def stage(kind, source, **context):
    made = kind()
    made.context = Context(Input(str(source), source.stem, source.name, source), **context)
    return made


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("in.mp4", {"gop_size": 12}),
        ("in.mkv", {"options": OPEN_GOP}),
        ("in.ts", {"options": OPEN_GOP}),
        ("in.ts", {"codec": "mpeg2video", "max_b_frames": 2, "gop_size": 12, "rate": 25}),
        ("in.webm", {"codec": "libvpx-vp9", "gop_size": 12, "options": {"cpu-used": "8"}}),
    ],
)
def test_a_run_from_any_keyframe_gives_the_frames_of_a_whole_run(tmp_path, name, kind):
    source = make_video(tmp_path / name, 50, **kind)
    whole, keyframes = decoded(source), stage(Decode, source).keyframes()
    assert len(keyframes) >= 4
    for key in keyframes:
        frames = list(stage(Decode, source, start=key, threads=2).read())
        for frame, expected in zip(frames, whole[key.number :], strict=True):
            assert (frame.index, frame.time, frame.damaged) == (
                expected.index,
                expected.time,
                False,
            )
            assert np.array_equal(frame.planes[0], expected.planes[0])


def test_there_are_no_keyframes_where_a_start_would_not_be_exact(tmp_path):
    half = make_video(tmp_path / "half.ts", 40, gop_size=10).read_bytes()
    (tmp_path / "twice.ts").write_bytes(half * 2)
    assert stage(Decode, tmp_path / "twice.ts").keyframes() == []


def write_parts(source, ending, bounds, **context):
    frames, paths = decoded(source), []
    for first, end in pairwise(bounds):
        paths.append(path := source.with_name(f"part{first}{ending}"))
        sink = stage(Encode, source, output=Output(str(path), ending, path, part=True), **context)
        sink.open()
        for frame in frames[first:end]:
            sink.process(frame, frame)
        sink.close()
    out = source.with_name(f"out{ending}")
    stage(Encode, source, output=Output(str(out), ending, out)).join(iter(paths))
    return out


@pytest.mark.parametrize("ending", [".mp4", ".mkv", ".webm"])
def test_parts_of_any_length_join_without_a_seam(tmp_path, ending):
    stamps = np.cumsum([0, *np.random.default_rng(0).integers(1, 200, 29)]).tolist()
    source = make_video(
        tmp_path / "in.mp4",
        stamps=stamps,
        sounds=["aac"],
        sound_seconds=6,
        beep_at=2,
        subtitles="mov_text",
        colorspace=1,
    )
    out = write_parts(source, ending, [0, 11, 12, 14, 30])
    assert times_of(out) * 1000 == pytest.approx(stamps, abs=0.5)
    for index, frame in enumerate(frames_of(out)):
        assert distance(rgb_of(frame), scene(index)) < 5
    assert sound_of(out) == (pytest.approx(2, abs=0.005), pytest.approx(6, abs=0.1))
    assert len(kinds_of(out)) == 3


def test_parts_that_stop_early_get_no_more_sound_and_stay_private(tmp_path):
    source = make_video(tmp_path / "in.mp4", 60, sounds=["aac"], subtitles="mov_text")
    out = write_parts(source, ".mp4", [0, 10, 20], private=True)
    assert kinds_of(out) == ["h264", "aac"]
    assert sound_of(out)[1] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("ending", [".jsonl", ".csv", ".coco.json", ".mot.txt"])
def test_a_long_video_in_segments_exports_what_a_whole_run_does(tmp_path, ending):
    class Whole(Walker):
        can_be_cut = False

    source = make_video(tmp_path / "in.mp4", 35, rate=Fraction(1, 2), gop_size=5)
    assert stage(Decode, source).duration() > 60
    for finder in (Walker, Whole):
        stages = {"video": {"use": "decode"}, "find": {"use": finder}, "labels": {"use": "export"}}
        streamface.build(stages, threads=1).run(source, tmp_path / f"{finder.name}{ending}")
    assert (tmp_path / f"walker{ending}").read_text() == (tmp_path / f"whole{ending}").read_text()
