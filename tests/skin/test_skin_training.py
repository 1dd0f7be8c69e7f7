import json

import cv2
import numpy as np
import pytest

from streamface import StreamfaceError
from streamface_skin import counting
from streamface_skin.train_skin import counted, read_sources
from streamface_vision.training import Checkpoint


@pytest.fixture
def martians(tmp_path):
    """Photos with masks, of skin that is green."""
    rng = np.random.default_rng(0)
    for folder in ("images", "masks"):
        (tmp_path / "martians" / folder).mkdir(parents=True)
    for number in range(6):
        mask = cv2.circle(np.zeros((80, 100), np.uint8), (30 + 8 * number, 45), 20, 255, -1)
        colours = np.where(mask[..., None], (60, 180, 70), (140, 170, 220 - 20 * number))
        noisy = (colours + rng.normal(0, 6, colours.shape)).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(tmp_path / f"martians/images/{number}.png"), noisy)
        cv2.imwrite(str(tmp_path / f"martians/masks/{number}.png"), mask)
    return tmp_path / "martians"


@pytest.mark.slow
def test_tables_learn_another_skin(cli, martians, photo):
    cli("train", "skin", martians, "-o", "green.yaml")
    scored = cli("eval", martians, "skin", "skin", "skin.model=green.npz", "--json")
    ours, theirs = map(json.loads, scored.stdout.splitlines())
    assert ours["f1"] < 0.2
    assert theirs["f1"] > 0.95
    found = cli("run", "detect", "-i", photo, "--set", "detector=green.yaml")
    assert len(json.loads(found.stdout)["detections"]) == 1
    assert "--overwrite" in cli("train", "skin", martians, "-o", "green.yaml", status=2).stderr


def test_counting_goes_on_from_its_checkpoint(martians, tmp_path):
    (masks,), checkpoint = read_sources(martians), Checkpoint(tmp_path / "skin.npz", "settings")
    (whole,) = counted([masks])
    counted([masks[:4]], checkpoint)
    (martians / "images/0.png").unlink()
    assert np.array_equal(counted([masks], checkpoint)[0], whole)
    assert whole.shape == counting.SHAPE


def test_masks_that_mark_nothing_are_refused(martians):
    for mask in (martians / "masks").iterdir():
        cv2.imwrite(str(mask), np.zeros((80, 100), np.uint8))
    with pytest.raises(StreamfaceError, match=r"masks in .*masks must mark both"):
        counted(read_sources(martians))


@pytest.mark.slow
def test_the_experiment_compares_both_spaces(cli, martians, tmp_path):
    table = cli("experiment", "skin", martians, martians, "-o", "errors.png").stdout.splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table[2:]]
    assert [row[0] for row in rows] == ["YCgCr"] * 3 + ["YCbCr"] * 3
    assert all(float(row[-1]) > 0.99 for row in rows)
    assert cv2.imread(str(tmp_path / "errors.png")).std() > 10


@pytest.mark.slow
def test_a_trained_template_ranks_its_face_first(cli, photo, portrait_face, tmp_path):
    lines = []
    for number in range(12):
        (tmp_path / f"{number}.png").write_bytes(photo.read_bytes())
        lines.append(json.dumps({"image": f"{number}.png", "faces": [{"box": [*portrait_face]}]}))
    (tmp_path / "truth.jsonl").write_text("\n".join(lines))
    (tmp_path / "regions.yaml").write_text(
        "stages: {skin: {use: skin-ycgcr}, regions: {use: skin-regions, model: mine.npz}}"
    )
    cli("train", "regions", "truth.jsonl", "-o", "mine.npz")
    scored = cli("eval", "truth.jsonl", "regions.yaml", "--pictures", 1, "--json")
    assert json.loads(scored.stdout)["ap"] == 1
    assert not list(tmp_path.glob("*checkpoint*"))


@pytest.mark.data
@pytest.mark.slow
def test_the_skin_pipeline_reaches_its_f1(cli, shared):
    assert json.loads(cli("eval", shared / "data/skin/dev", "skin", "--json").stdout)["f1"] >= 0.7
