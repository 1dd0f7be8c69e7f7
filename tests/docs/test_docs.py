"""The docs' examples run, their links lead somewhere, and the reference is current."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamface
from streamface import read_yaml

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("getting-started", "pipelines", "plugins", "python", "archives", "detectors")
    ),
]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def save_if_named(code, folder):
    """A block that begins with `# NAME.EXT` is a file."""
    if named := re.match(r"# (\w+\.(?:py|yaml))\n", code):
        (folder / named[1]).write_text(code, "utf-8")
    return bool(named)


def test_the_reference_is_current():
    made = runpy.run_path(ROOT / "docs/make_reference.py")
    assert made["PAGE"].read_text("utf-8") == made["reference"](), "run docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pipelines(page, tmp_path):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    for language, code in blocks(page):
        save_if_named(code, tmp_path)
        (tmp_path / "block.yaml").write_text(code, "utf-8")
        if language == "yaml" and "stages" in read_yaml(tmp_path / "block.yaml"):
            assert streamface.load(
                tmp_path / "block.yaml", plugins=[*tmp_path.glob("*.py")]
            ).graph.nodes


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run(page, cli, clip, photo, tmp_path):
    (tmp_path / "clips").mkdir()
    for folder in (tmp_path, tmp_path / "clips"):
        shutil.copy(clip, folder)
    for language, code in blocks(ROOT / page):
        if save_if_named(code, tmp_path):
            continue
        if language == "sh":
            for line in code.splitlines():
                cli(*shlex.split(line, comments=True)[1:])
        elif language == "python":
            if "supervision" in code:
                pytest.importorskip("supervision")
            done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
