import json

import cv2
import numpy as np
import pytest
from PIL import Image

from streamface import StreamfaceError
from streamface_vision.dataset_files import read_backgrounds, read_dataset
from streamface_vision.datasets import varied


def write_photo(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.zeros((40, 60, 3), np.uint8) if pixels is None else pixels)
    return path


def write_lines(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_truth_keeps_ignore_and_tone(tmp_path):
    write_photo(tmp_path / "images/a.png")
    faces = [{"box": [1, 2, 3, 4], "tone": "VI"}, {"box": [5, 6, 7, 8], "ignore": True}]
    write_lines(tmp_path / "truth.jsonl", {"image": "images/a.png", "faces": faces})
    (example,) = read_dataset(tmp_path)
    assert (example.ignored.tolist(), example.tones) == ([False, True], ("VI", None))
    assert example.balanced_boxes().tolist() == [[1, 2, 3, 4]] * 4


def test_only_the_labelled_frames_of_a_video_count(tmp_path, clip):
    rows = [{"source": "elsewhere/clip.mp4", "frame": i, "detections": []} for i in (20, 3)]
    labels = write_lines(tmp_path / "boxes.jsonl", *rows)
    for media in (clip, clip.parent):
        assert [example.frame.index for example in read_dataset(labels, media)] == [3, 20]
    write_lines(labels, {"frame": 30, "faces": []})
    with pytest.raises(
        StreamfaceError, match=r"labels frame 30 of .*clip.mp4, which ends at frame 29"
    ):
        list(read_dataset(labels, clip))


def test_coco_with_several_kinds_and_cvats_saved_frames(tmp_path):
    write_photo(tmp_path / "images/frame_000007.PNG")
    coco = {
        "images": [{"id": 1, "file_name": "frame_000007.PNG"}],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{"image_id": 1, "category_id": k, "bbox": [k, 0, 9, 9]} for k in (1, 2)],
    }
    labels = write_lines(tmp_path / "pets.json", coco)
    with pytest.raises(StreamfaceError, match=r"--label.*cat, dog"):
        read_dataset(labels)
    dogs = read_dataset(labels, label="dog")
    assert (dogs.label, [each.boxes.tolist() for each in dogs]) == ("dog", [[[2, 0, 9, 9]]])


def test_photos_are_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (60, 40)).save(tmp_path / "turned.jpg", exif=exif)
    assert [example.frame.size for example in read_backgrounds(tmp_path)] == [(40, 60)]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([{"image": "b.png", "faces": []}], r"labels b.png, which is not in"),
        (
            [{"image": "a.png", "faces": [], "width": 40, "height": 60}],
            r"40 x 60.*a.png is 60 x 40",
        ),
        ([{"image": "a.png", "faces": [{"box": [70, 0, 9, 9]}]}], r"lies outside .*a.png"),
        ([{"image": "a.png", "faces": [{"box": [0.2, 0.3, 0.1, 0.4]}]}], r"shares.*pixels"),
        ([{"image": "a.png", "faces": []}] * 2, r"a.png twice"),
        ([], "labels no picture"),
    ],
)
def test_labels_that_do_not_match_their_photos(tmp_path, rows, fault):
    write_photo(tmp_path / "a.png")
    with pytest.raises(StreamfaceError, match=f"boxes.jsonl.*{fault}"):
        list(read_dataset(write_lines(tmp_path / "boxes.jsonl", *rows)))


@pytest.mark.parametrize("marked", [(255, 255, 255), (1, 1, 1), (0, 0, 128)])
def test_masks_give_boxes_however_they_are_saved(tmp_path, marked):
    mask = np.zeros((40, 60, 3), np.uint8)
    mask[10:30, 5:20] = marked
    write_photo(tmp_path / "images/a.jpg")
    write_photo(tmp_path / "masks/a.png", mask)
    (example,) = read_dataset(tmp_path)
    assert (example.boxes.tolist(), example.mask.sum()) == ([[5, 10, 15, 20]], 300)


def test_masks_that_do_not_match_their_photos(tmp_path):
    write_photo(tmp_path / "images/a.png")
    write_photo(tmp_path / "masks/a.png", np.zeros((9, 9), np.uint8))
    with pytest.raises(StreamfaceError, match=r"masks/a.png is for a picture of 9 x 9"):
        list(read_dataset(tmp_path))
    write_photo(tmp_path / "images/b.png")
    with pytest.raises(StreamfaceError, match=r"images/b.png has no mask"):
        read_dataset(tmp_path)


def test_turns_visit_every_picture_and_the_fingerprint_follows_the_files(tmp_path):
    photos = {write_photo(tmp_path / f"{number}.png") for number in range(6)}
    dataset = read_backgrounds(tmp_path)
    assert {file.path for turn in range(3) for file in dataset.turn(turn, 2).files} == photos
    before = dataset.fingerprint
    write_photo(tmp_path / "0.png", np.ones((9, 9), np.uint8))
    assert dataset.fingerprint != before


def test_boxes_follow_a_varied_picture(tmp_path):
    mask = np.zeros((40, 60), np.uint8)
    mask[10:30, 5:20] = 255
    for folder in ("images", "masks"):
        write_photo(tmp_path / folder / "a.png", mask)
    (example,), rng = read_dataset(tmp_path), np.random.default_rng(0)
    variants = [varied(example, rng) for _ in range(8)]
    assert {each.boxes[0, 0] for each in variants} == {5, 40}
    assert all(cv2.boundingRect(each.frame.grey()) == tuple(each.boxes[0]) for each in variants)
