"""Commands that show and check, and run nothing."""

import json
from pathlib import Path

import click

from streamface import describe
from streamface.cli.arguments import graph_from, plugin_option, set_option
from streamface.errors import UsageError, choices
from streamface.options import options_of
from streamface.registry import load_registry
from streamface.yaml_file import read_yaml

_FOLDER_TITLES = {"detectors": "Detectors, for --set detector=NAME", "examples": "Examples"}


@click.command()
@click.argument("name", required=False)
@plugin_option
def stages(name: str | None, plugins: tuple[Path, ...]) -> None:
    """List the stages, or show the ports and options of the one called NAME."""
    known = load_registry(*plugins).stages
    if name is None:
        _print_table([(each, describe.summary_of(known[each])) for each in sorted(known)])
        return
    if name not in known:
        raise UsageError(f"unknown stage '{name}'. {choices(name, known)}")
    stage = known[name]
    click.echo(f"{name}: {describe.description_of(stage)}")
    _print_table(describe.port_rows(stage), "Ports")
    options = [
        (each.name, f"{each.help} ({each.allowed}; default: {describe.default_text(each)})".strip())
        for each in options_of(stage).values()
    ]
    _print_table(options, "Options")
    click.echo(f"\nExample:\n  {describe.example_of(stage)}")


@click.command()
@click.argument("name", required=False)
@plugin_option
def pipelines(name: str | None, plugins: tuple[Path, ...]) -> None:
    """List the built-in pipelines and detectors, or print the one called NAME, to copy."""
    known = load_registry(*plugins).pipelines
    if name is None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for each, path in known.items():
            title = _FOLDER_TITLES.get(path.parent.name, "Pipelines")
            groups.setdefault(title, []).append((each, read_yaml(path).get("about") or ""))
        for title, rows in groups.items():
            _print_table(rows, title)
    elif name in known:
        click.echo(known[name].read_bytes(), nl=False)
    else:
        raise UsageError(f"unknown pipeline '{name}'. {choices(name, known)}")


@click.command()
@click.argument("pipeline")
@set_option
@plugin_option
def validate(pipeline: str, settings: tuple[str, ...], plugins: tuple[Path, ...]) -> None:
    """Check PIPELINE without running it, and report every fault."""
    checked = graph_from(pipeline, settings, plugins)
    click.echo(f"{pipeline} is valid: {len(checked.nodes)} stages.")


@click.command()
@click.argument("pipeline")
@click.option("--format", "form", type=click.Choice(["mermaid", "dot"]), default="mermaid")
@set_option
@plugin_option
def graph(pipeline: str, form: str, settings: tuple[str, ...], plugins: tuple[Path, ...]) -> None:
    """Print the stages and wires of PIPELINE as a Mermaid or DOT diagram."""
    draw = describe.dot if form == "dot" else describe.mermaid
    click.echo(draw(graph_from(pipeline, settings, plugins)))


@click.command()
@plugin_option
def schema(plugins: tuple[Path, ...]) -> None:
    """Print the JSON Schema of pipeline files, installed plugins included, for editors."""
    registry = load_registry(*plugins)
    click.echo(
        json.dumps(describe.json_schema(registry.stages, list(registry.pipelines)), indent=2)
    )


def _print_table(rows: list[tuple[str, str]], title: str = "") -> None:
    if not rows:
        return
    page = click.HelpFormatter(max_width=100)
    if title:
        page.write_paragraph()
        page.write(f"\n{title}:\n")
        page.indent()
    page.write_dl(rows)
    click.echo(page.getvalue(), nl=False)
