import struct
import sys
import zlib

import av
import numpy as np
import pytest
from media_kit import (
    Walker,
    decoded,
    frames_of,
    make_video,
    pipeline,
    rgb_of,
    sound_of,
    texture,
    transcode,
)

from streamface import Frame, Picture, Stage, StreamfaceError, UsageError


def moving(index, size):
    return np.roll(texture(size), index, axis=1)


def names(folder):
    return sorted(each.name for each in folder.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("empty.jpg", b"", "is empty"),
        ("notes.txt", b"Only words here.\n" * 200, "is not a video"),
        ("words.mp4", b"Only words here.\n", "is not a video"),
        ("words.png", b"Only words here.\n", "is not a photo"),
    ],
)
def test_a_file_that_is_not_media_leaves_nothing_behind(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StreamfaceError, match=cause):
        transcode(tmp_path / name, tmp_path / "out.mp4")
    assert names(tmp_path) == [name]


def test_missing_and_sound_only_inputs(tmp_path):
    with pytest.raises(UsageError, match="no file or folder"):
        decoded(tmp_path / "absent.mp4")
    with av.open(tmp_path / "song.mp4", "w") as container:
        track = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(track.encode(frame) + track.encode())
    with pytest.raises(StreamfaceError, match="has no video, only sound"):
        decoded(tmp_path / "song.mp4")


@pytest.mark.parametrize("ending", [".mp4", ".mkv", ".avi", ".ts"])
def test_a_truncated_video_is_kept_as_partial(tmp_path, ending):
    front = {"movflags": "faststart"} if ending == ".mp4" else {}
    source = make_video(
        tmp_path / f"in{ending}", 40, picture=moving, container_options=front, gop_size=5
    )
    assert len(decoded(source)) == 40
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3 | 1])
    with pytest.raises(StreamfaceError, match="is truncated"):
        transcode(source, tmp_path / "out.mp4")
    assert names(tmp_path) == [source.name, "out.partial.mp4"]
    assert 15 <= len(frames_of(tmp_path / "out.partial.mp4")) < 40


def test_an_mp4_without_its_index_says_so(tmp_path):
    source = make_video(tmp_path / "in.mp4", picture=moving)
    source.write_bytes(source.read_bytes()[:2000])
    with pytest.raises(StreamfaceError, match="truncated"):
        decoded(source)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("spared", [0, 40], ids=["unreadable", "concealed"])
def test_damage_is_named_and_blacked_out_and_the_run_goes_on(tmp_path, spared, threads):
    def changing(index, size):
        return texture(size) // 2 + texture(size, seed=index + 1) // 4 + 40

    options = {"x264-params": "keyint=10:scenecut=0:bframes=2:b-adapt=0", "preset": "veryfast"}
    source = make_video(tmp_path / "in.mp4", 30, picture=changing, options=options)
    with av.open(source) as container:
        packet = next(each for each in container.demux() if each.pts * each.time_base * 10 == 16)
    data = bytearray(source.read_bytes())
    data[packet.pos + spared : packet.pos + packet.size] = b"\xff" * (packet.size - spared)
    source.write_bytes(data)
    with pytest.raises(StreamfaceError, match=r"damaged frames at 0:01\.[1-4]0 to 0:01\.90$"):
        transcode(source, tmp_path / "out.mp4", Walker, "hide", threads=threads)
    is_black = [rgb_of(frame).max() < 20 for frame in frames_of(tmp_path / "out.mp4")]
    assert len(is_black) == 30
    assert all(is_black[14:20]) and not any(is_black[:11] + is_black[20:])


def test_what_was_written_before_an_error_plays_with_its_sound(tmp_path):
    class Fails(Stage):
        def process(self, frame: Frame) -> Picture:
            if frame.index == 12:
                raise RuntimeError("out of ink")
            return Picture(frame.planes)

    source = make_video(tmp_path / "in.mp4", 60, sounds=["aac"])
    with pytest.raises(StreamfaceError, match="failed at frame 12"):
        pipeline(Fails, threads=2).run(source, tmp_path / "out.mp4")
    assert len(frames_of(tmp_path / "out.partial.mp4")) == 12
    assert sound_of(tmp_path / "out.partial.mp4")[1] == pytest.approx(1.2, abs=0.1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("ending", [".mp4", ".mkv"])
def test_what_was_written_before_the_disk_filled_plays(tmp_path, cli, ending):
    import resource

    make_video(tmp_path / "in.mp4", 300, picture=lambda index, size: texture(size, index))
    (tmp_path / "copy.yaml").write_text("stages: {video: {use: decode}, movie: {use: encode}}")
    done = cli(
        *("run", "copy.yaml", "-i", "in.mp4", "-o", f"out{ending}"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)),
    )
    assert f"cannot write out{ending}" in done.stderr
    assert names(tmp_path) == ["copy.yaml", "in.mp4", f"out.partial{ending}"]
    with av.open(tmp_path / f"out.partial{ending}") as container:
        whole = [each for each in container.demux() if each.size and not each.is_corrupt]
        assert sum(len(packet.decode()) for packet in whole) > 50


def test_pictures_past_the_limit_are_refused(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    chunks = b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in (header, b"IDAT", b"IEND")
    )
    (tmp_path / "vast.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    with pytest.raises(StreamfaceError, match="past the limit of 250 megapixels"):
        decoded(tmp_path / "vast.png")
    (tmp_path / "vast.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n")
    with pytest.raises(StreamfaceError, match="past the limit of 67 megapixels"):
        decoded(tmp_path / "vast.y4m")
