"""From labelled scenes to a detector file: the windows' shapes, both cascades, then the tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from streamface import Array, UsageError
from streamface_cascade.cascade import Cascade
from streamface_cascade.combined import Geometry
from streamface_cascade.detector import Detector, Method
from streamface_cascade.planes import CHANNELS, COLOUR_CHANNELS, EDGES, Kind
from streamface_cascade.scanner import Scanner
from streamface_cascade.training.scenes import Scene
from streamface_cascade.training.stagewise import Schedule, grow, pruned
from streamface_cascade.training.tuning import tuned
from streamface_vision.training import Checkpoint, say, write_detector

Part = tuple[float, float, float, float]
"""The left, top, width and height of a component, as fractions of the object's box."""

_CONTEXT = 1 / 6
"""How much background a whole-object window takes in on each side, in object heights."""
_EDGE_SCALE_STEP = 1.05
_FEWEST_OBJECTS = 10


@dataclass(frozen=True)
class Recipe:
    """The options of `streamface train`, which explains them."""

    method: Method
    seed: int = 0
    mirror: bool = True
    colour: bool = True
    height: int = 24
    parts: Sequence[Part] = ()
    stages: int = 14
    samples: int = 5000
    depth: int = 3
    keep: float = 0.995
    prune: float = 0
    scale_step: float = 1.15
    edge_height: int = 40
    edge_stages: int = 8
    edge_samples: int = 4000
    edge_keep: float = 0.998
    branches: int = 3
    reach: float = 0.1
    scales: int = 3

    def __post_init__(self) -> None:
        for part in self.parts:
            if min(part[:2]) < -1 or max(np.add(part[:2], part[2:])) > 2:
                raise UsageError(
                    f"--part {' '.join(f'{each:g}' for each in part)} lies far outside the object. "
                    "Give fractions of the object's box: 0 0.5 1 0.5 is its lower half."
                )

    @property
    def heights(self) -> dict[str, int]:
        both = {"haar": self.height, "edge": self.edge_height}
        return {name: height for name, height in both.items() if self.method in (name, "combined")}


def train(
    recipe: Recipe,
    scenes: Sequence[Scene],
    held_out: Sequence[Scene],
    label: str,
    output: Path,
    fingerprint: str,
) -> Detector:
    """Write the detector file `output`, and its model beside it."""
    tallest = max(recipe.heights.values())
    boxes = np.concatenate([np.empty((0, 4)), *(scene.objects(tallest) for scene in scenes)])
    if len(boxes) < _FEWEST_OBJECTS:
        raise UsageError(
            f"Only {len(boxes)} labelled objects of {tallest} pixels or more in height are left to "
            f"learn from, and at least {_FEWEST_OBJECTS} are needed. Label more, or lower it."
        )
    aspect = float(np.median(boxes[:, 2] / boxes[:, 3]))
    say(f"Learning from {len(boxes)} objects in {len(scenes)} pictures; {len(held_out)} held out")
    if not any(scene.is_coloured for scene in scenes if len(scene.boxes)):
        # Else colour would be what tells the backgrounds from the objects.
        recipe = replace(recipe, colour=False)
    scanners, checkpoints = {}, []
    for name in recipe.heights:
        blank, schedule = _plan(name, recipe, aspect)
        # The number of stages is left out, so that an interrupted run can be given more or fewer.
        settings = fingerprint, blank.window, blank.parts.tolist(), blank.scale_step, schedule[1:]
        checkpoints.append(Checkpoint(output, (name, recipe.colour, settings)))
        scanners[name] = grow(blank, scenes, held_out, schedule, checkpoints[-1])
    if recipe.prune:
        scanners["haar"] = pruned(scanners["haar"], held_out, recipe.prune, recipe.seed)
    geometry = Geometry(recipe.reach, recipe.scales)
    detector = tuned(Detector(label, scanners, {}, geometry), held_out, recipe.branches)

    model = output.with_suffix(".npz")
    detector.save(model)
    options = {"model": model, "min_face": "$min_face", "min_score": "$min_score"}
    stages: dict[str, dict[str, Any]] = {
        "watch": {"use": "watch"},
        "confirm": {"use": f"{recipe.method}-cascade", **options},
    }
    write_detector(
        output, stages, f"Finds '{label}'. From streamface train {recipe.method}-cascade."
    )
    for checkpoint in checkpoints:
        checkpoint.remove()
    return detector


def _plan(name: str, recipe: Recipe, aspect: float) -> tuple[Scanner, Schedule]:
    size = np.array([aspect, 1]) * recipe.heights[name]
    if name == "edge":
        schedule = Schedule(
            recipe.edge_stages, recipe.edge_samples, 1, recipe.edge_keep, recipe.mirror, recipe.seed
        )
        return _blank(EDGES, size, np.array([[0.0, 0, 1, 1]]), _EDGE_SCALE_STEP), schedule
    whole = [(-_CONTEXT / aspect, -_CONTEXT, 1 + 2 * _CONTEXT / aspect, 1 + 2 * _CONTEXT)]
    schedule = Schedule(
        recipe.stages, recipe.samples, recipe.depth, recipe.keep, recipe.mirror, recipe.seed
    )
    kind = COLOUR_CHANNELS if recipe.colour else CHANNELS
    return _blank(kind, size, np.array(recipe.parts or whole), recipe.scale_step), schedule


def _blank(kind: Kind, size: Array, parts: Array, scale_step: float) -> Scanner:
    """A scanner with no stages, whose window is centred on each of these parts."""
    cells = np.round(parts[:, 2:].mean(axis=0) * size / kind.cell).astype(int)
    if cells.min() < 4:
        raise UsageError(
            f"A window of {cells[0] * kind.cell} x {cells[1] * kind.cell} pixels is too small to "
            "learn from. Raise the height, or give a larger --part."
        )
    window = (cells + 2 * kind.border) * kind.cell
    places = (parts[:, :2] + parts[:, 2:] / 2) * size - window / 2
    return Scanner(
        kind, Cascade(), tuple(window.tolist()), tuple(size.tolist()), places, scale_step
    )
