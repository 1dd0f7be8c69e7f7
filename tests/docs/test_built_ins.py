"""Every built-in stage keeps the contract, and every example pipeline runs."""

from pathlib import Path

import pytest

import streamface
from streamface.registry import load_registry
from streamface.testing import check_stage

STAGES = load_registry().stages
EXAMPLES = sorted((Path(__file__).parents[2] / "pipelines/examples").glob("*.yaml"))
CHECKED_WITH_THEIR_FAMILY = {"svm", "yunet"}


@pytest.mark.parametrize("name", sorted(STAGES.keys() - CHECKED_WITH_THEIR_FAMILY))
def test_a_stage_keeps_the_contract(name, clip, tmp_path):
    (saved := tmp_path / "saved.mot.txt").write_text("1,1,10,10,20,30,1,-1,-1,-1\n")
    options = {
        "decode": {"input": str(clip)},
        "replay": {"model": saved},
        "zones": {"zones": {"all": (0, 0, 1, 1)}},
    }
    check_stage(STAGES[name](**options.get(name, {})))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_finds_the_face(example, clip):
    results = list(streamface.load(example).results(clip))
    assert sum(len(result.detections) > 0 for result in results) >= 27
