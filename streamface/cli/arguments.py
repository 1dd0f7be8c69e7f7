"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

from streamface.graph import Graph
from streamface.loader import load_graph, parse_settings
from streamface.registry import load_registry

set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="A parameter (min_face=24), a stage's option (verify.threshold=0.2) or skin.use=STAGE.",
)
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE.py",
    help="Load the stages of one Python file.",
)


def graph_from(pipeline: str, settings: Sequence[str], plugins: Sequence[Path]) -> Graph:
    return load_graph(pipeline, parse_settings(settings), load_registry(*plugins))
