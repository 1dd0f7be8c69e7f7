"""`streamface eval`."""

import json
from pathlib import Path

import click

from streamface import parse_settings
from streamface_eval.trial import Bench
from streamface_vision import training
from streamface_vision.dataset_files import read_dataset
from streamface_vision.figures import Chart, check_figure, print_table, save_figure


@click.command(context_settings={"show_default": True})
@training.dataset_options
@click.argument("pipelines", nargs=-1, required=True, metavar="PIPELINE [KEY=VALUE]... ...")
@click.option("--set", "shared", multiple=True, metavar="KEY=VALUE", help="For every pipeline.")
@click.option(
    "--plugin", "plugins", type=training.EXISTING, multiple=True, help="A file of stages."
)
@click.option(
    "--min-face", type=click.FloatRange(8), default=40, help="The least height that counts."
)
@click.option("--grey", is_flag=True, help="Score grey copies of the pictures too.")
@click.option("--pictures", type=click.IntRange(1), help="Use only this many, chosen by the seed.")
@click.option("--plot", type=training.PATH, help="Draw precision against recall, in this file.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each pipeline.")
@training.common_options
def command(
    data: Path,
    media: Path | None,
    label: str | None,
    pipelines: tuple[str, ...],
    shared: tuple[str, ...],
    plugins: tuple[Path, ...],
    min_face: float,
    grey: bool,
    pictures: int | None,
    plot: Path | None,
    as_json: bool,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Score pipelines or detectors, side by side, against the boxes or masks of DATA.

    A KEY=VALUE after a pipeline is a setting of that one alone:

    streamface eval photos/truth.jsonl fast papers haar model=alt2.xml
    """
    check_figure(plot, overwrite)
    bench = Bench(
        read_dataset(data, media, label).sample(pictures, seed), min_face, plugins, threads
    )
    trials = [
        bench.trial(" ".join(words), words[0], parse_settings([*shared, *words[1:]]), in_grey)
        for words in _grouped(pipelines)
        for in_grey in ((False, True) if grey else (False,))
    ]
    for file in training.progress(bench.dataset.files, "Scoring"):
        photo = list(file.frames()) if file.is_photo else None
        for trial in trials:
            for each in trial.passes:
                each.see(file, photo or file.frames())
    rows = [trial.figures() for trial in trials]
    if as_json:
        click.echo("\n".join(map(json.dumps, rows)))
    else:
        print_table([row | {"ms": f"{row['ms']:.1f}"} for row in rows])
    if plot:
        curves = {trial.name: trial.curve for trial in trials}
        lines = {
            name: (c.recall[c.recall > 0], c.precision[c.recall > 0]) for name, c in curves.items()
        }
        save_figure(plot, [Chart(f"{len(bench.dataset)} pictures", "Recall", "Precision", lines)])


def _grouped(words: tuple[str, ...]) -> list[list[str]]:
    groups: list[list[str]] = []
    for word in words:
        if groups and "=" in word and not Path(word).is_file():
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups
