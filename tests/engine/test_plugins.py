"""Finding plugins, writing one, and the stage contract."""

import os
import subprocess
import sys

import numpy as np
import pytest

from streamface import Detections, Frame, Stage, StageError
from streamface.testing import check_stage

ONE_FILE = """
from streamface import Detections, Frame, Stage

class WholeFrame(Stage):
    label: str = "all"

    def process(self, frame: Frame) -> Detections:
        return Detections([0, 0, frame.width, frame.height], labels=self.label)
"""


def installed(folder, **modules):
    """An environment in which these modules are plugins, as pip would leave them."""
    info = folder / "site" / "strangers-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: strangers\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[streamface]\n" + "".join(f"{m} = {m}\n" for m in modules)
    )
    for name, code in modules.items():
        (info.parent / f"{name}.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(info.parent)}


def test_one_file_is_a_plugin_without_packaging(cli, tmp_path, photo):
    (tmp_path / "mine.py").write_text(ONE_FILE)
    (tmp_path / "mine.yaml").write_text("stages: {it: {use: whole-frame}}")
    settings = ["--set", "detector=mine.yaml", "--set", "it.label=x"]
    done = cli("run", "detect", "-i", photo, "--plugin", "mine.py", *settings)
    assert '"label": "x"' in done.stdout


def test_broken_and_clashing_plugins_are_named_and_the_rest_work(cli, tmp_path):
    clash = ONE_FILE + "\nclass Track(WholeFrame): pass"
    untyped = "from streamface import Stage\nclass Bare(Stage):\n    def process(self, frame): pass"
    env = installed(tmp_path, broken="import nothing_here", aaa=clash, untyped=untyped)
    done = cli("stages", env=env)
    assert "plugin 'broken' is left out: ModuleNotFoundError" in done.stderr
    assert "plugin 'aaa': its stage 'track' is left out" in done.stderr
    assert "no type annotation for 'frame'" in done.stderr
    assert "whole-frame" in done.stdout
    assert "stable id" in done.stdout


def test_a_plugin_brings_its_own_types_sources_sinks_and_commands(cli, tmp_path):
    env = installed(
        tmp_path,
        words="""
import click, numpy
from streamface import Command, Frame, Sink, Source, Stage, hookimpl

class Word(str): pass

class Blank(Source):
    def read(self):
        yield from (Frame((numpy.zeros((4, 4, 3), "uint8"),), index=i) for i in range(2))

class Say(Stage):
    def process(self, frame: Frame) -> Word:
        return Word(f"frame{frame.index}")

class Text(Sink):
    endings = (".txt",)

    def process(self, word: Word) -> None:
        with self.output.path.open("a") as file:
            print(word, file=file)

hello = click.command("hello")(lambda: print("hello"))

@hookimpl
def streamface_commands():
    return [Command("hello", "words:hello", "Greets.")]
""",
    )
    (tmp_path / "p.yaml").write_text("stages: {a: {use: blank}, b: {use: say}, c: {use: text}}")
    cli("run", "p.yaml", "-i", "anything", "-o", "out.txt", env=env)
    assert (tmp_path / "out.txt").read_text().split() == ["frame0", "frame1"]
    assert cli("hello", env=env).stdout == "hello\n"


def test_a_new_plugin_passes_its_test_and_its_pipeline_runs(cli, tmp_path, clip):
    cli("new-plugin", "my-skin")
    test = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(test, cwd=tmp_path / "my-skin", capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
    plugin = "my-skin/streamface_plugin_my_skin/__init__.py"
    cli("run", "my-skin", "--plugin", plugin, "-i", clip, "-o", "out.jsonl")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 30
    assert "not empty" in cli("new-plugin", "my-skin", status=2).stderr


@pytest.mark.parametrize(
    ("process", "fault"),
    [
        (lambda frame: Detections([0, 0, 5, 5], 7), "score outside"),
        (lambda frame: Detections([0, 0, np.nan, 5]), "not finite"),
        (lambda frame: Detections([0, 0, 5, 5], np.random.default_rng().random()), "differently"),
        (lambda frame: frame.rgb().fill(0), "read-only"),
        (lambda frame: Detections([0, 0, 5, frame.rgb()[100, 100, 0]]), "IndexError"),
    ],
)
def test_the_contract_check_finds_faults(process, fault):
    class Faulty(Stage):
        """Does something wrong."""

        def process(self, frame: Frame) -> Detections:
            return process(frame)

    with pytest.raises((AssertionError, StageError), match=fault):
        check_stage(Faulty())
