"""Tables and line charts of results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from streamface import Array, UsageError
from streamface_vision.models import replacing
from streamface_vision.training import refuse_existing, say

_ENDINGS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Chart:
    title: str
    x: str
    y: str
    lines: dict[str, tuple[Array, Array]]
    x_range: tuple[float, float] = (0, 1)
    y_range: tuple[float, float] = (0, 1.01)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """As aligned Markdown, on standard output."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [columns, *([_text(row.get(name, "")) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for line in cells:
        click.echo(f"| {' | '.join(map(str.ljust, line, widths))} |")


def check_figure(path: Path | None, overwrite: bool) -> None:
    """Call before the work, so that a bad name costs nothing."""
    if path:
        if path.suffix.lower() not in _ENDINGS:
            raise UsageError(f"{path}: a figure ends in {', '.join(_ENDINGS)}.")
        refuse_existing([path], overwrite)


def save_figure(path: Path, charts: Sequence[Chart]) -> None:
    """Side by side."""
    from matplotlib.figure import Figure

    figure = Figure((4.8 * len(charts), 4.4), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        drawn = [axes.plot(x, y, linewidth=1.5)[0] for x, y in chart.lines.values()]
        axes.set(title=chart.title, xlabel=chart.x, ylabel=chart.y)
        axes.set(xlim=chart.x_range, ylim=chart.y_range)
        axes.grid(alpha=0.3)
        for text in axes.legend(drawn, chart.lines, fontsize="small").get_texts():
            text.set_parse_math(False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=100)
    say(f"Wrote {path}")


def _text(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value).replace("|", r"\|")
