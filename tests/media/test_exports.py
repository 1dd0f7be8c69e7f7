import csv
import io
import json
import zipfile

import pytest
from media_kit import Walker, make_video, scene
from PIL import Image

import streamface
from streamface import Detections, Event, Events, Frame, Stage, StreamfaceError, UsageError
from streamface_vision.label_files import read_labels


class Pair(Stage):
    """One box inside the frame, one over its corner, one outside it; and none in frame 2."""

    def process(self, frame: Frame) -> Detections:
        boxes = [[10.5 + frame.index, 8, 20, 24], [86, 54, 20, 20], [200, 0, 5, 5]]
        found = Detections(boxes, [0.9, 0.01, 1], ["face", "=1+1", "face"], [3, 8, 9])
        return found[:0] if frame.index == 2 else found


def export(source, outputs, finder=Pair, sink="export", **options):
    stages = {"video": {"use": "decode"}, "find": {"use": finder}, "out": {"use": sink, **options}}
    return streamface.build(stages, threads=1).run(source, outputs)


def replayed(source, saved, **settings):
    detect = streamface.load("detect", settings, detector="replay", model=saved, threads=1)
    return [result.detections for result in detect.results(source)]


@pytest.fixture
def video(tmp_path):
    return make_video(tmp_path / "in.mp4", 5)


def test_jsonl_has_a_line_for_every_frame_with_clipped_boxes(tmp_path, video, read_jsonl):
    export(video, tmp_path / "out.jsonl")
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert [len(row["detections"]) for row in rows] == [2, 2, 0, 2, 2]
    assert rows[1] == {
        "source": str(video),
        "frame": 1,
        "time": 0.1,
        "width": 96,
        "height": 64,
        "detections": [
            {"box": [11.5, 8, 20, 24], "score": 0.9, "label": "face", "track": 3},
            {"box": [86, 54, 10, 10], "score": 0.01, "label": "=1+1", "track": 8},
        ],
    }


def test_csv_keeps_text_from_becoming_a_formula(tmp_path, video):
    export(video, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 8
    assert [rows[3][key] for key in ("frame", "x", "label", "track")] == ["1", "86.0", "'=1+1", "8"]


def test_pycocotools_reads_the_coco_file(tmp_path, video):
    from pycocotools.coco import COCO

    export(video, tmp_path / "out.coco.json")
    coco = COCO(tmp_path / "out.coco.json")
    assert [image["file_name"] for image in coco.imgs.values()][-1] == "frame_000004.png"
    first, second = coco.loadAnns(coco.getAnnIds(imgIds=2))
    assert (first["bbox"], first["attributes"]) == ([11.5, 8, 20, 24], {"track_id": 3})
    assert coco.cats[second["category_id"]]["name"] == "=1+1"


@pytest.mark.slow
def test_motmetrics_reads_both_mot_layouts(tmp_path, video):
    import motmetrics

    export(video, [tmp_path / "out.mot.txt", tmp_path / "out.mot.zip"])
    with zipfile.ZipFile(tmp_path / "out.mot.zip") as archive:
        assert archive.read("gt/labels.txt") == b"face\n=1+1\n"
        archive.extractall(tmp_path)
    for name in ("out.mot.txt", "gt/gt.txt"):
        table = motmetrics.io.loadtxt(str(tmp_path / name))
        assert len(table) == 8
        # motmetrics takes 1 from each corner as it reads.
        assert table.loc[2, 3].iloc[:4].tolist() == [10.5, 7, 20, 24]


def test_a_folder_of_photos_shares_one_file_and_replays_by_name(tmp_path):
    for folder, width in (("a", 96), ("b", 80)):
        (tmp_path / "in" / folder).mkdir(parents=True)
        Image.fromarray(scene(0, (width, 64))).save(tmp_path / "in" / folder / "same.png")
    export(tmp_path / "in", [tmp_path / "all.coco.json", tmp_path / "all.csv"])
    images = json.loads((tmp_path / "all.coco.json").read_text())["images"]
    assert [image["file_name"] for image in images] == ["a/same.png", "b/same.png"]
    assert (tmp_path / "all.csv").read_text().count("source,") == 1
    assert list(map(len, replayed(tmp_path / "in", tmp_path / "all.coco.json"))) == [2, 1]


@pytest.mark.parametrize("ending", [".jsonl", ".coco.json", ".mot.txt", ".mot.zip"])
def test_replay_gives_every_box_and_id_back_unfiltered(tmp_path, video, ending):
    export(video, saved := tmp_path / f"out{ending}")
    found = replayed(video, saved, min_score=0.99, min_face=500)
    assert [each.tracks.tolist() for each in found] == [[3, 8], [3, 8], [], [3, 8], [3, 8]]
    assert found[4].boxes.tolist() == [[14.5, 8, 20, 24], [86, 54, 10, 10]]


@pytest.mark.parametrize(
    ("other", "ending", "cause"),
    [
        ({"size": (64, 48)}, ".jsonl", "96 x 64, not 64 x 48"),
        ({"size": (64, 48)}, ".mot.zip", "96 x 64, not 64 x 48"),
        ({"size": (48, 32)}, ".mot.txt", "far outside"),
        ({"rate": 20}, ".jsonl", r"0\.100 s, not 0\.050 s"),
        ({"count": 4}, ".coco.json", "5 frames, not 4"),
        ({"count": 4}, ".mot.txt", "5 frames, not 4"),
        ({"count": 6}, ".jsonl", "5 frames"),
        ({"count": 6}, ".mot.zip", "5 frames"),
    ],
)
@pytest.mark.parametrize("container", [".mp4", ".mkv"])
def test_replay_refuses_a_file_that_does_not_fit(tmp_path, video, other, ending, cause, container):
    export(video, saved := tmp_path / f"out{ending}")
    with pytest.raises(StreamfaceError, match=cause):
        replayed(make_video(tmp_path / f"other{container}", **{"count": 5} | other), saved)


def test_a_file_from_cvat_is_read(tmp_path):
    document = {
        "categories": [{"id": 1, "name": "head"}],
        "images": [{"id": 9, "file_name": "frame_000012.PNG", "width": 96, "height": 64}],
        "annotations": [
            {"image_id": 9, "category_id": 1, "bbox": [1, 2, 3, 4], "attributes": {"track_id": 0}}
        ],
    }
    (tmp_path / "instances_default.json").write_text(json.dumps(document), "utf-8-sig")
    [frame] = read_labels(tmp_path / "instances_default.json")
    assert (frame.index, frame.boxes[0][:4]) == (12, ((1, 2, 3, 4), 1, "head", 0))


@pytest.mark.parametrize(
    "text",
    [
        "1,5,1,2,3,4\n",
        "sep=;\n1;5;1,0;2;3;4\n",
        "\ufeffframe,id,x,y,w,h\r\n\r\n1, 5, 1, 2, 3, 4\r\n",
        "1\t5\t1\t2\t3\t4.0",
    ],
)
def test_mot_as_people_save_it(tmp_path, text):
    (tmp_path / "gt.txt").write_bytes(text.encode())
    [frame] = read_labels(tmp_path / "gt.txt")
    assert (frame.index, frame.boxes[0].box, frame.boxes[0].track) == (0, (1, 2, 3, 4), 5)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", '{"detections": []}\n{"detections": [', r"a\.jsonl:2: not valid JSON"),
        ("a.jsonl", '{"detections": [{"box": [1, 2, 3]}]}', "a box is"),
        ("a.jsonl", '{"detections": [{"box": [1, 2, 3, NaN]}]}', "must be a number"),
        ("a.jsonl", '{"frame": 0}', "'detections' is missing"),
        ("a.json", '{"images": [], "annotations": [{"image_id": 4}]}', "no image has the id 4"),
        ("a.txt", "0,1,1,2,3,4", "the first is 1"),
        ("a.txt", "1,1,5,2", r"a\.txt:1: a row is"),
        ("a.zip", "words", "not a zip"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=cause):
        list(read_labels(tmp_path / name))


def test_the_summary_of_tracks_has_each_one_s_span_and_best_crop(tmp_path, video):
    export(video, tmp_path / "out.tracks.zip", sink="export-tracks", margin=0)
    with zipfile.ZipFile(tmp_path / "out.tracks.zip") as archive:
        first, second = csv.DictReader(io.StringIO(archive.read("tracks.csv").decode()))
        assert Image.open(archive.open(first["crop"])).size == (20, 24)
    assert [second[key] for key in ("track", "first_time", "last_time", "frames")] == [
        *("8", "0.0", "0.4", "4")
    ]


def test_crops_are_filed_by_track(tmp_path, video):
    export(video, tmp_path / "out.crops.zip", Walker, "export-crops", every=0.25)
    with zipfile.ZipFile(tmp_path / "out.crops.zip") as archive:
        assert archive.namelist() == ["7/000000.jpg", "7/000003.jpg"]
        assert Image.open(archive.open("7/000003.jpg")).size == (24, 30)


def test_events_are_written_but_not_the_end(tmp_path, video, read_jsonl):
    class Rings(Stage):
        def process(self, frame: Frame) -> Events:
            return Events([Event("enter", "door", 4)] * (frame.index == 3))

    export(video, tmp_path / "out.events.jsonl", Rings, "export-events")
    [line] = read_jsonl(tmp_path / "out.events.jsonl")
    assert line.pop("utc").endswith("+00:00")
    assert line == {
        "source": str(video),
        "event": "enter",
        "zone": "door",
        "track": 4,
        "frame": 3,
        "time": 0.3,
    }
