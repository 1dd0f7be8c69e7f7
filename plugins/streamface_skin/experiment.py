"""`streamface experiment skin`: Kang and Wang's figure 2 and their table."""

from collections import defaultdict
from pathlib import Path

import click
import cv2
import numpy as np

from streamface_skin import counting, tables
from streamface_skin.tables import COMBINES, SPACES, Combine
from streamface_skin.train_skin import counted, face_options, read_sources
from streamface_vision import training
from streamface_vision.figures import Chart, check_figure, print_table, save_figure
from streamface_vision.scoring import MaskScore

_NAMES = {"ycgcr": "YCgCr", "ycbcr": "YCbCr"}


@click.command(context_settings={"show_default": True})
@click.argument("train", type=training.EXISTING)
@click.argument("test", type=training.EXISTING)
@click.option("-o", "--output", type=training.PATH, help="The figure: .png, .svg or .pdf.")
@face_options
@training.common_options
def command(
    train: Path,
    test: Path,
    output: Path | None,
    faces: Path | None,
    pictures: int,
    seed: int,
    threads: int,
    overwrite: bool,
) -> None:
    """Count the paper's tables on TRAIN, and find both error rates on TEST at every threshold.

    Each is a folder with images/ and masks/. Pixels are judged one by one, as in the paper.
    """
    check_figure(output, overwrite)
    (tested,) = read_sources(test)
    odds = counting.odds_from(counted(read_sources(train, faces, pictures, seed)))
    normalised = dict(zip(SPACES, map(tables.normalised, odds), strict=True))
    scores: dict[tuple[Combine, str], MaskScore] = defaultdict(MaskScore)
    for example in training.progress(tested, "Testing"):
        assert example.mask is not None
        for space in SPACES:
            pixels = tables.converted(example.frame.rgb(), space)
            for how in COMBINES:
                values = tables.table_scores(normalised[space], pixels, how)
                scores[how, _NAMES[space]].add(cv2.convertScaleAbs(values, alpha=255), example.mask)
    thresholds, rows = np.linspace(0, 1, 256), []
    charts = {how: Chart(f"combine: {how}", "Threshold", "Error rate", {}) for how in COMBINES}
    for (how, name), score in scores.items():
        detection, found = score.passing / score.passing[:, :1].clip(1)
        best = (detection - found).argmin()
        rows.append(
            {
                "space": name,
                "combine": how,
                "threshold": thresholds[best],
                "false detection": f"{detection[best]:.2%}",
                "false dismissal": f"{1 - found[best]:.2%}",
                "best F1": score.curve.f1.max(),
            }
        )
        charts[how].lines[f"{name}, false detection"] = thresholds, detection
        charts[how].lines[f"{name}, false dismissal"] = thresholds, 1 - found
    print_table(rows)
    if output:
        save_figure(output, list(charts.values()))
