"""The commands that show and check."""

import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from streamface.registry import load_registry


def test_stages_shows_ports_options_and_an_example(cli):
    shown = cli("stages", "zones").stdout
    assert "takes detections" in shown
    assert "patience" in shown
    assert yaml.safe_load(shown.partition("Example:")[2])["zones"]["use"] == "zones"
    assert "Did you mean 'zones'" in cli("stages", "zone", status=2).stderr


def test_a_printed_pipeline_is_valid_as_a_copy(cli, tmp_path):
    assert "redact" in cli("pipelines").stdout
    (tmp_path / "copy.yaml").write_text(cli("pipelines", "annotate").stdout)
    assert "is valid" in cli("validate", "copy.yaml").stdout


def test_names_stay_text_in_graphs(cli, tmp_path):
    (tmp_path / "p.yaml").write_text("""stages: {'a"]<b>': {use: decode}, f: {use: scan-net}}""")
    assert '  n0["a#34;#93;#60;b#62;<br>decode"]\n' in cli("graph", "p.yaml").stdout
    drawn = cli("graph", "p.yaml", "--format", "dot").stdout
    assert "a&quot;]&lt;b&gt;" in drawn
    assert "n0 -> n1;" in drawn


def test_the_schema_takes_every_built_in_and_refuses_typos(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    for path in load_registry().pipelines.values():
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    assert not validator.is_valid({"stages": {"a": {"use": "track", "memry": 1}}})
    assert not validator.is_valid({"stages": {"a": {"use": "track", "memory": -1}}})


@pytest.mark.parametrize("call", ["--help", "stages", "validate annotate --set detector=papers"])
def test_looking_imports_no_heavy_library(call):
    command = [sys.executable, "-X", "importtime", "-m", "streamface", *call.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "streamface.registry" in imported
    assert not imported & {"numba", "sklearn", "onnxruntime", "av", "aiohttp", "matplotlib"}
