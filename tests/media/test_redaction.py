import json

import av
import numpy as np
import pytest
from media_kit import Walker, frames_of, kinds_of, make_video, rgb_of, texture, transcode

import streamface
from streamface import Detections, Frame, Stage, UsageError, intersection


class Two(Stage):
    def process(self, frame: Frame) -> Detections:
        return Detections([[10 + frame.index, 20, 16, 20], [70, 20, 16, 20]])


def covers(source, *middle):
    stages = {"video": {"use": "decode"}}
    stages |= {f"s{n}": s if isinstance(s, dict) else {"use": s} for n, s in enumerate(middle)}
    return [each.detections for each in streamface.build(stages, threads=1).results(source)]


def edit(tmp_path, text):
    (tmp_path / "edits.yaml").write_text(text)
    return {"use": "edit", "edits": str(tmp_path / "edits.yaml")}


@pytest.fixture
def video(tmp_path):
    return make_video(tmp_path / "in.mp4", 20)


@pytest.mark.parametrize(("options", "end"), [({}, 31), ({"after": 0.7}, 33)])
def test_gaps_are_filled_and_tracks_reach_before_and_after(tmp_path, options, end):
    source = make_video(tmp_path / "in.mp4", 40)
    missed = [*range(6), 10, 11, *range(15, 23), *range(26, 40)]
    found = covers(source, {"use": Walker, "missed": missed}, {"use": "reach", **options})
    for index in range(3, end):
        face = np.array([[20.0 + index, 20, 16, 20]])
        assert intersection(face, found[index].boxes).max(initial=0) > 0.8 * 16 * 20, index
    assert not any(map(len, found[:2] + found[end:]))


def test_tracks_do_not_reach_across_a_cut(tmp_path):
    source = make_video(tmp_path / "in.mp4", 15, picture=lambda i, size: texture(size, i // 5))
    missed = [index for index in range(15) if index != 7]
    found = covers(source, {"use": Walker, "missed": missed}, "reach")
    assert [index for index in range(15) if len(found[index])] == [5, 6, 7, 8, 9]


def test_a_face_that_is_pointed_out_stays_visible_from_its_first_frame(tmp_path, video):
    keep = edit(tmp_path, "keep:\n  - {point: [33, 30], at: '0:01.5'}")
    found = covers(video, Two, "track", keep, "reach")
    assert [each.boxes.tolist() for each in found] == [[[70, 20, 16, 20]]] * 20


def test_in_doubt_hiding_wins(tmp_path):
    source = make_video(tmp_path / "in.mp4", 56)
    keep = edit(tmp_path, "keep: [{point: [75, 30], at: 5.5}, {point: [2, 2], at: 0}]")
    assert all(len(each) == 2 for each in covers(source, Two, "track", keep))
    notes = transcode(source, tmp_path / "out.mp4", Two, "track", keep, "hide")
    assert "several faces overlap" in notes and "no face was found" in notes


def test_a_zone_keeps_only_the_faces_that_are_wholly_inside_it(tmp_path, video):
    found = covers(video, Two, edit(tmp_path, "keep: [{zone: [0, 0, 35, 64]}]"))
    assert list(map(len, found)) == [1] * 10 + [2] * 10


def test_a_box_is_hidden_over_its_span_exactly(tmp_path, video):
    text = "hide:\n- {box: [0, 0, 16, 16], moves_to: [32, 0, 16, 16], from: 0.5, to: 0.9}\n"
    hides = edit(tmp_path, text + "- {box: [0, 0, 9, 9], from: 60}")
    nobody, solid = {"use": Walker, "missed": list(range(20))}, {"use": "hide", "style": "solid"}
    notes = transcode(video, tmp_path / "out.mp4", nobody, hides, "reach", solid)
    dark = [rgb_of(frame)[2].max(axis=1) < 60 for frame in frames_of(tmp_path / "out.mp4")]
    assert [index for index, row in enumerate(dark) if row.any()] == [5, 6, 7, 8, 9]
    assert dark[7][18:30].all() and not dark[7][:14].any()
    assert "edits.yaml:3 hid nothing" in notes


def test_ids_are_accepted_only_with_replay(tmp_path, video):
    keep = edit(tmp_path, "keep: [{track: 4}]")
    with pytest.raises(UsageError, match="needs detector=replay"):
        covers(video, Two, "track", keep)
    rows = (f"{frame},{track},{track * 9},9,9,9\n" for frame in range(1, 21) for track in (4, 5))
    (tmp_path / "saved.mot.txt").write_text("".join(rows))
    settings = {"model": tmp_path / "saved.mot.txt", "edits": keep["edits"]}
    redact = streamface.load("redact", detector="replay", threads=1, **settings)
    assert [each.detections.tracks.tolist() for each in redact.results(video)] == [[5]] * 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hid: []", "Did you mean 'hide'"),
        ("hide: [{box: [1, 2, 3, 4], form: 1}]", "Did you mean 'from'"),
        ("hide: [{box: [1, 2, 3]}]", r"'box' is \[x, y, width, height\]"),
        ("hide: [{box: [1, 2, 3, 4], from: 1,5}]", "decimals with a point"),
        ("hide: [{box: [1, 2, 3, 4], from: 2, to: 1}]", "comes before"),
        ("hide: [{box: [1, 2, 3, 4], to: }]", "not a time"),
        ("keep: [{from: 1}]", "exactly one of"),
        ("keep: [{point: [1, 2]}]", "needs a time"),
    ],
)
def test_a_faulty_edit_stops_the_run(tmp_path, video, text, cause):
    with pytest.raises(UsageError, match=rf"edits\.yaml:1: .*{cause}"):
        covers(video, Two, edit(tmp_path, text))


@pytest.mark.parametrize("ending", [".mp4", ".mkv"])
def test_nothing_but_picture_and_sound_reaches_the_output(tmp_path, ending):
    def prepare(container, video):
        container.metadata.update(location="+51.5-000.1/", title="SECRET", model="SECRET")
        video.metadata.update(timecode="10:00:00:00", title="SECRET")
        container.streams.audio[0].metadata.update(title="SECRET", language="fra")
        chapter = {"id": 1, "start": 0, "end": 1, "time_base": 1, "metadata": {"title": "SECRET"}}
        container.set_chapters([chapter])
        container.add_attachment("SECRET.bin", "application/octet-stream", b"SECRET")

    source = make_video(tmp_path / "in.mkv", sounds=["aac"], subtitles="srt", prepare=prepare)
    notes = transcode(source, out := tmp_path / f"out{ending}", Walker, "hide", "draw")
    assert kinds_of(out) == ["h264", "aac"] and "Voices are unchanged" in notes
    assert not any(word in out.read_bytes() for word in (b"SECRET", b"51.5", b"10:00:00"))
    with av.open(out) as container:
        assert container.streams.audio[0].language == "fra" and not container.chapters()


def test_the_summary_says_where_to_look(tmp_path):
    source = make_video(tmp_path / "in.mp4", 50)
    notes = transcode(source, tmp_path / "a.mp4", {"use": Walker, "missed": [32]}, "reach", "hide")
    assert "0:03.00 to 0:04.00." in notes
    nobody = {"use": Walker, "missed": list(range(50))}
    assert "Nothing was hidden" in transcode(source, tmp_path / "b.mp4", nobody, "hide")


def test_redact_hides_a_real_face_in_every_frame(tmp_path, cli, clip):
    done = cli("run", "redact", "-i", clip, "-o", "out.mp4", "-o", "out.jsonl", "--threads", 1)
    assert "Voices are unchanged" in done.stderr
    pairs = zip(frames_of(clip), frames_of(tmp_path / "out.mp4"), strict=True)
    for index, frames in enumerate(pairs):
        face = np.s_[56:146, 128 - 2 * index : 200 - 2 * index, 1]
        before, after = (np.diff(rgb_of(each)[face].astype(int)).std() for each in frames)
        assert after < before / 4
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["detections"]


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_face_missed_at_a_segment_s_boundary_stays_hidden(tmp_path, cli, jobs):
    def prepare(container, video):
        container.metadata["title"] = "SECRET"

    options = {"x264-params": "keyint=20:scenecut=0", "preset": "ultrafast"}
    still = {"picture": lambda index, size: texture(size) // 2 + 100, "options": options}
    make_video(tmp_path / "in.mp4", 650, sounds=["aac"], prepare=prepare, **still)
    seen = (frame for frame in range(650) if not 298 <= frame <= 302)
    (tmp_path / "in.txt").write_text("".join(f"{frame + 1},1,20,20,16,20\n" for frame in seen))
    (tmp_path / "in.yaml").write_text("hide: [{box: [64, 0, 32, 32], from: 59, to: 61}]")
    settings = ("detector=replay", "model=in.txt", "edits=in.yaml", "hidden.style=solid")
    done = cli("run", "redact", "-i", "in.mp4", "--jobs", jobs, *(f"--set={s}" for s in settings))
    out = tmp_path / "in.redacted.mp4"
    pictures = [rgb_of(frame) for frame in frames_of(out)]
    assert len(pictures) == 650 and all(each[20:40, 20:36].max() < 40 for each in pictures)
    blacked = [index for index, each in enumerate(pictures) if each[4:28, 68:].max() < 40]
    assert blacked == list(range(590, 611))
    assert kinds_of(out) == ["h264", "aac"] and b"SECRET" not in out.read_bytes()
    assert "hid nothing" not in done.stderr
