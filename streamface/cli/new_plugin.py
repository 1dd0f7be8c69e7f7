"""`streamface new-plugin`."""

import re
import shlex
from pathlib import Path
from string import Template

import click

from streamface.errors import UsageError
from streamface.registry import load_registry

_TEMPLATES = Path(__file__).parent / "plugin_template"
_FILES = {
    "pyproject.toml.txt": "pyproject.toml",
    "README.md.txt": "README.md",
    "stage.py.txt": "$package/__init__.py",
    "pipeline.yaml.txt": "$package/$name.yaml",
    "test.py.txt": "tests/test_$package.py",
}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def new_plugin(folder: Path) -> None:
    """Write a package in FOLDER, with a stage named after it, a pipeline and a test."""
    name = folder.resolve().name
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise UsageError(f"'{name}' cannot name a package: use letters, digits and hyphens")
    registry = load_registry()
    if name in registry.stages or name in registry.pipelines:
        raise UsageError(f"there is already a stage or a pipeline called '{name}'")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists and is not empty")
    words = re.split(r"[-_]+", name.lower())
    fields = {
        "name": name,
        "package": "_".join(["streamface_plugin", *words]),
        "Class": "".join(word.capitalize() for word in words) + "Stage",
    }
    for template, destination in _FILES.items():
        path = folder / Template(destination).substitute(fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template((_TEMPLATES / template).read_text("utf-8")).substitute(fields)
        path.write_text(text, "utf-8")
    click.echo(f"Wrote {folder}. Try it:", err=True)
    click.echo(f"  pip install -e {shlex.quote(str(folder.resolve()))}", err=True)
    click.echo(f"  streamface run {name} -i VIDEO -o out.mp4", err=True)
