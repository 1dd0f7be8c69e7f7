import shutil
import subprocess
import sys
from fractions import Fraction

import av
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
    transcode,
)

from streamface import StreamfaceError, UsageError

ENDINGS = [".mp4", ".mov", ".mkv", ".webm"]
VARIABLE = [0, 33, 70, 210, 243, 500, 517, 900, 2600, 2633]


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_frame_keeps_its_time_and_the_sound_stays_in_step(tmp_path, ending):
    source = make_video(tmp_path / "in.mp4", stamps=VARIABLE, sounds=["aac"], sound_seconds=4)
    transcode(source, out := tmp_path / f"out{ending}")
    assert times_of(out) * 1000 == pytest.approx(VARIABLE, abs=0.5)
    beep, end = sound_of(out)
    assert beep == pytest.approx(0.5, abs=0.005)
    assert end == pytest.approx(4, abs=0.1)


def test_the_output_plays_in_a_browser(tmp_path):
    source = make_video(tmp_path / "in.mkv", rate=Fraction(24000, 1001), pix_fmt="yuv444p10le")
    transcode(source, out := tmp_path / "new" / "folder" / "out.mp4")
    data = out.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat") and b"moof" not in data
    assert kinds_of(out) == ["h264"] and frames_of(out)[0].format.name == "yuv420p"
    assert times_of(out) == pytest.approx(times_of(source), abs=1e-4)
    assert [each.name for each in out.parent.iterdir()] == ["out.mp4"]


@pytest.mark.parametrize("ending", [".mp4", ".mkv"])
def test_frames_with_one_timestamp_are_all_written(tmp_path, ending):
    stamps = [0, 40, 40, 40, 41, 80]
    source = make_video(tmp_path / "in.mkv", stamps=stamps, codec="ffv1")
    transcode(source, out := tmp_path / f"out{ending}")
    assert times_of(out) * 1000 == pytest.approx(stamps, abs=0.5)


def test_every_sound_track_is_kept_and_converted_only_where_it_must_be(tmp_path):
    source = make_video(tmp_path / "in.mov", sounds=["aac", "pcm_s16le"])
    expected = {".mov": "pcm_s16le", ".mkv": "pcm_s16le", ".mp4": "aac"}
    for ending, second in expected.items():
        transcode(source, out := tmp_path / f"out{ending}")
        assert kinds_of(out) == ["h264", "aac", second]
        assert sound_of(out, 1)[0] == pytest.approx(0.5, abs=0.005)
    transcode(source, tmp_path / "mute.mp4", encode={"sound": False})
    assert kinds_of(tmp_path / "mute.mp4") == ["h264"]


def test_a_beep_that_hangs_ffmpegs_usual_aac_coder_is_converted(tmp_path, monkeypatch):
    monkeypatch.setattr("media_kit.SOUND_RATE", 22_050)
    source = make_video(tmp_path / "in.mov", sounds=["pcm_f32le"])
    transcode(source, out := tmp_path / "out.mp4")
    assert sound_of(out)[0] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("ending", [".mp4", ".mkv"])
def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path, ending):
    source = make_video(
        tmp_path / "in.avi", prepare=lambda container, _: container.metadata.update(title="CafX")
    )
    source.write_bytes(source.read_bytes().replace(b"CafX", "Café".encode("latin-1")))
    transcode(source, out := tmp_path / f"out{ending}")
    with av.open(out) as container:
        assert container.metadata["title"].startswith("Caf")


@pytest.mark.parametrize(("given", "codec"), [(".mkv", "srt"), (".mp4", "mov_text")])
@pytest.mark.parametrize("ending", [".mp4", ".mkv", ".webm"])
def test_subtitles_chapters_and_tags_are_carried_over(tmp_path, given, codec, ending):
    def prepare(container, video):
        container.metadata["title"] = "Holiday"
        chapter = {"id": 1, "start": 0, "end": 900, "time_base": Fraction(1, 1000)}
        container.set_chapters([chapter | {"metadata": {"title": "Arrival"}}])

    source = make_video(tmp_path / f"in{given}", subtitles=codec, prepare=prepare)
    transcode(source, out := tmp_path / f"out{ending}")
    with av.open(out) as container:
        assert container.metadata["title"] == "Holiday"
        assert [each["metadata"]["title"] for each in container.chapters()] == ["Arrival"]
        lines = [
            (line.dialogue.decode(), float(packet.pts * packet.time_base))
            for packet in container.demux(subtitles=0)
            if packet.size > 2
            for line in packet.decode()
        ]
    assert lines == [("Café at 51.5N", pytest.approx(0.3))]


@pytest.mark.parametrize(
    ("rate", "timecode", "start", "expected"),
    [
        (25, "10:00:00:00", 0, "10:00:00:00"),
        (25, "10:00:59:20", 0.4, "10:01:00:05"),
        (Fraction(30000, 1001), "00:00:59;28", 0.1, "00:01:00;03"),
    ],
)
def test_the_timecode_is_kept(tmp_path, rate, timecode, start, expected):
    source = make_video(
        tmp_path / "in.mov",
        15,
        rate=rate,
        prepare=lambda container, video: video.metadata.update(timecode=timecode),
    )
    transcode(source, out := tmp_path / "out.mov", decode={"start": start})
    with av.open(out) as container:
        assert container.streams.video[0].metadata["timecode"] == expected


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_turned_and_mirrored_video_comes_out_upright(tmp_path, quarters, mirrored):
    source = make_video(
        tmp_path / "in.mp4",
        2,
        prepare=lambda container, video: video.set_display_rotation(90 * quarters, mirrored),
        sample_aspect_ratio=Fraction(4, 3),
    )
    upright = np.rot90(scene(1), quarters)[:, :: -1 if mirrored else 1]
    assert distance(decoded(source)[1].rgb(), upright) < 4
    transcode(source, out := tmp_path / "out.mp4")
    assert distance(rgb_of(frames_of(out)[1]), upright) < 4
    assert frames_of(out)[0].rotation == 0
    with av.open(out) as container:
        aspect = container.streams.video[0].sample_aspect_ratio
    assert aspect == (Fraction(3, 4) if quarters % 2 else Fraction(4, 3))


def test_webm_keeps_the_shape_of_the_picture(tmp_path):
    source = make_video(tmp_path / "in.mp4", 2, sample_aspect_ratio=Fraction(4, 3))
    assert "made square" in transcode(source, tmp_path / "out.webm")
    assert distance(rgb_of(frames_of(tmp_path / "out.webm")[0]), scene(0, (128, 64))) < 5


def test_an_odd_side_is_padded_and_never_stretched(tmp_path):
    source = make_video(tmp_path / "in.mkv", 2, size=(81, 61), codec="ffv1", pix_fmt="yuv444p")
    assert decoded(source)[0].size == (81, 61)
    transcode(source, out := tmp_path / "out.mp4", Walker, "draw")
    written = rgb_of(frames_of(out)[0])
    assert written.shape == (62, 82, 3)
    assert distance(written[45:61, :81], scene(0, (81, 61))[45:]) < 5


@pytest.mark.parametrize(
    "kind",
    [
        {"colorspace": 1, "color_primaries": 1, "color_trc": 1},
        {"colorspace": 1, "color_range": 2},
        {"colorspace": 6, "pix_fmt": "yuv422p10le", "color_range": 2},
        {"colorspace": 5, "pix_fmt": "yuvj422p", "codec": "mjpeg", "color_range": 2},
    ],
)
def test_colours_look_as_they_did_and_are_tagged(tmp_path, kind):
    source = make_video(tmp_path / "in.mov", 2, **kind)
    assert distance(decoded(source)[0].rgb(), scene()) < 4
    transcode(source, out := tmp_path / "out.mp4")
    before, after = frames_of(source)[0], frames_of(out)[0]
    assert distance(rgb_of(after), scene()) < 4
    assert (after.format.name, after.color_range) == ("yuv420p", 1)
    for tag in ("colorspace", "color_primaries", "color_trc"):
        assert getattr(after, tag) == getattr(before, tag)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_video_keeps_its_fields_and_their_order(tmp_path, order):
    def combed(index, size):
        grey = np.tile(np.uint8([[60], [190]]), (size[1] // 2, size[0]))
        frame = av.VideoFrame.from_ndarray(grey, "gray").reformat(format="yuv420p")
        graph = av.filter.Graph()
        source = graph.add_buffer(None, *size, frame.format, None, Fraction(1, 10))
        graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink"))
        graph.vpush(frame)
        return graph.vpull()

    def top_first(path):
        with av.open(path) as container:
            return container.streams.video[0].codec_context.field_order in (2, 4)

    source = make_video(tmp_path / "in.ts", picture=combed, options={"flags": "+ildct+ilme"})
    transcode(source, out := tmp_path / "out.mp4")
    assert frames_of(out)[0].interlaced_frame
    assert top_first(out) == (order == "tff")
    assert distance(rgb_of(frames_of(out)[0]), rgb_of(frames_of(source)[0])) < 2
    transcode(source, out := tmp_path / "out.webm")
    assert rgb_of(frames_of(out)[0])[4:-4].std() < 3


def test_recordings_put_end_to_end_may_change_size(tmp_path):
    halves = [
        make_video(tmp_path / f"{width}.ts", size=(width, 64), sounds=["aac"]).read_bytes()
        for width in (96, 48)
    ]
    (source := tmp_path / "both.ts").write_bytes(b"".join(halves))
    frames = decoded(source)
    assert [frame.width for frame in frames] == [96] * 10 + [48] * 10
    assert [float(frame.time) for frame in frames] == pytest.approx(np.arange(20) / 10)
    notes = transcode(source, out := tmp_path / "out.mp4")
    assert "changes size" in notes
    last = rgb_of(frames_of(out)[19])
    assert last[:, :20].max() < 10 and distance(last[:, 24:72], scene(9, (48, 64))) < 6
    assert sound_of(out)[1] == pytest.approx(2, abs=0.25)


def test_a_span_and_a_step_remove_frames_and_cut_the_sound(tmp_path):
    source = make_video(tmp_path / "in.mp4", 150, sounds=["aac"], beep_at=12.5, gop_size=10)
    selection = {"start": "0:12", "end": 13, "step": 2}
    frames = decoded(source, **selection)
    assert [(each.index, each.time) for each in frames] == [
        (index, Fraction(index, 10)) for index in range(120, 130, 2)
    ]
    assert np.array_equal(frames[0].planes[0], decoded(source)[120].planes[0])
    transcode(source, out := tmp_path / "out.mp4", decode=selection)
    assert [frame.time for frame in frames_of(out)] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    assert sound_of(out) == (pytest.approx(0.5, abs=0.005), pytest.approx(1, abs=0.1))
    with pytest.raises(StreamfaceError, match=r"ends at 0:14\.90, before start"):
        decoded(source, start=20)
    with pytest.raises(UsageError, match="is not a time"):
        decoded(source, start="1,5")


def test_cropping_comes_before_resizing(tmp_path):
    source = make_video(tmp_path / "in.mp4", 1)
    assert distance(decoded(source, crop=[10, 4, 41, 31])[0].rgb(), scene()[4:35, 10:51]) < 4
    assert decoded(source, crop=[0, 0, 40, 20], width=80)[0].size == (80, 40)
    with pytest.raises(StreamfaceError, match="past the picture of 96 x 64"):
        decoded(source, crop=[90, 0, 40, 20])


@pytest.mark.parametrize("codec", ["hevc", "vp9", "av1"])
def test_other_codecs(tmp_path, codec):
    source = make_video(tmp_path / "in.mp4", 4)
    transcode(source, out := tmp_path / "out.mp4", encode={"codec": codec, "preset": "ultrafast"})
    assert kinds_of(out) == [codec]
    assert distance(rgb_of(frames_of(out)[3]), scene(3)) < 5


def test_outputs_that_cannot_be_are_refused(tmp_path):
    source = make_video(tmp_path / "in.mp4", 2)
    with pytest.raises(UsageError, match="cannot hold the codec h264"):
        transcode(source, tmp_path / "out.webm", encode={"codec": "h264"})
    with pytest.raises(UsageError, match="is a video"):
        transcode(source, tmp_path / "out.png")


def test_awkward_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "in.mp4", 2).rename("pipe:é 日本 %d.MP4")
    transcode("pipe:é 日本 %d.MP4", "concat:{name}.MP4")
    assert len(frames_of("concat:pipe:é 日本 %d.MP4")) == 2


@pytest.mark.parametrize("output", ["-", "out.mp4"])
@pytest.mark.parametrize(("name", "second"), [("in.mkv", "pcm_s16le"), ("in.ts", "mp2")])
def test_a_pipe_keeps_frames_and_sound(tmp_path, cli, output, name, second):
    source = make_video(tmp_path / name, sounds=["aac", second], sound_seconds=3)
    (tmp_path / "copy.yaml").write_text("stages: {video: {use: decode}, movie: {use: encode}}")
    done = cli(
        "run", "copy.yaml", "-i", "-", "-o", output, input=source.read_bytes(), encoding=None
    )
    out = tmp_path / "out.mp4"
    if output == "-":
        (out := tmp_path / "out.mkv").write_bytes(done.stdout)
    assert times_of(out) == pytest.approx(times_of(source), abs=0.001)
    for track in (0, 1):
        beep, end = sound_of(out, track)
        assert beep == pytest.approx(sound_of(source, track)[0], abs=0.005)
        assert end == pytest.approx(sound_of(source, track)[1], abs=0.1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_between_two_ffmpegs(tmp_path):
    make_video(tmp_path / "in.mp4", sounds=["aac"])
    line = (
        "ffmpeg -v error -i in.mp4 -c:v rawvideo -c:a pcm_s16le -f nut - | "
        '"$0" -m streamface run annotate -i - -o movie=- | ffmpeg -v error -i - -c copy out.mov'
    )
    subprocess.run(["bash", "-o", "pipefail", "-c", line, sys.executable], cwd=tmp_path, check=True)
    assert len(frames_of(tmp_path / "out.mov")) == 10
    assert sound_of(tmp_path / "out.mov")[0] == pytest.approx(0.5, abs=0.01)
