"""A trained detector: one cascade or two, and what turns their evidence into scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from streamface import Array, Detections, Raster, StreamfaceError
from streamface_cascade.cascade import Cascade
from streamface_cascade.combined import Combined, Geometry, Rule
from streamface_cascade.grouping import Groups, distinct, grouped
from streamface_cascade.planes import CHANNELS, COLOUR_CHANNELS, EDGES
from streamface_cascade.scanner import Scanner
from streamface_vision.models import Model, load_model, save_model
from streamface_vision.scoring import sigmoid

Method = Literal["haar", "edge", "combined"]
EVIDENCE: dict[Method, int] = {"haar": 2, "edge": 2, "combined": 3}
_KIND = "cascade"
_VOTES_TO_ODDS = np.array([0, 2.23, -2.99])
"""For OpenCV's cascades, which tell only how many windows agree. Fitted with frontalface_alt2."""
_OPENCV_VOTES = 3
"""As with OpenCV's minNeighbors of 2."""


@dataclass(frozen=True, eq=False)
class Detector:
    label: str
    scanners: Mapping[str, Scanner]
    """By method: haar, edge or both."""
    calibrations: Mapping[Method, Array]
    """For each method that it offers, the weights of the evidence and a bias, in log-odds."""
    geometry: Geometry = Geometry(0, 1)  # noqa: RUF009 - a tuple
    rule: Rule = Rule(0, 0)  # noqa: RUF009
    least_votes: int = 1

    @property
    def combined(self) -> Combined:
        return Combined(self.scanners["haar"], self.scanners["edge"], self.geometry, self.rule)

    def groups(self, method: Method, picture: Raster, zones: Array, smallest: float) -> Groups:
        if method == "combined":
            return self.combined.find(picture, zones, smallest)
        scanner = self.scanners[method]
        return grouped(scanner, scanner.find(picture, zones, smallest))

    def scored(self, method: Method, groups: Groups) -> Detections:
        weights = self.calibrations[method]
        odds = groups.evidence @ weights[:-1] + weights[-1]
        backed = np.flatnonzero(groups.evidence[:, 1] > np.log(self.least_votes - 0.5))
        kept = backed[distinct(groups.boxes[backed], odds[backed])]
        return Detections(groups.boxes[kept], sigmoid(odds[kept]), self.label)

    def detect(self, method: Method, picture: Raster, zones: Array, smallest: float) -> Detections:
        return self.scored(method, self.groups(method, picture, zones, smallest))

    def with_scale_step(self, method: str, step: float) -> "Detector":
        changed = replace(self.scanners[method], scale_step=step)
        return replace(self, scanners={**self.scanners, method: changed})

    def save(self, path: Path) -> None:
        arrays = {f"{method}_calibration": each for method, each in self.calibrations.items()}
        for method, scanner in self.scanners.items():
            arrays |= scanner.cascade.arrays(f"{method}_")
            for name in ("window", "object_size", "parts", "scale_step"):
                arrays[f"{method}_{name}"] = getattr(scanner, name)
        settings = {"label": self.label, "geometry": self.geometry, "rule": self.rule}
        save_model(path, _KIND, {**arrays, **settings})


def load_detector(path: Path, method: Method, label: str | None = None) -> Detector:
    """From one of our model files or, by its ending, one of OpenCV's."""
    detector = _load(path, path.stat().st_mtime_ns, label)
    if method not in detector.calibrations:
        offered = " or ".join(f"{each}-cascade" for each in detector.calibrations)
        raise StreamfaceError(f"{path} is a model for {offered}, not for {method}-cascade.")
    return detector


@lru_cache(maxsize=16)
def _load(path: Path, _modified: int, label: str | None) -> Detector:
    if path.suffix.lower() == ".xml":
        from streamface_cascade.opencv_xml import read_xml

        label = label or "face"
        scanners = {"haar": read_xml(path, label == "face")}
        return Detector(label, scanners, {"haar": _VOTES_TO_ODDS}, least_votes=_OPENCV_VOTES)
    model = load_model(path, _KIND)
    calibrations = {
        method: model.shaped(f"{method}_calibration", count + 1)
        for method, count in EVIDENCE.items()
        if f"{method}_calibration" in model
    }
    if not calibrations:
        raise model.damaged("it holds no cascade")
    needed = [name for name in ("haar", "edge") if {name, "combined"} & calibrations.keys()]
    reach, scales = model.shaped("geometry", 2).tolist()
    return Detector(
        label or str(model["label"]),
        {name: _read_scanner(model, name) for name in needed},
        calibrations,
        Geometry(reach, int(scales)),
        Rule(*map(int, model.shaped("rule", 2))),
    )


def _read_scanner(model: Model, method: str) -> Scanner:
    width, height = map(int, model.shaped(f"{method}_window", 2))
    cascade = Cascade.read(model, f"{method}_")
    is_coloured = (cascade.taps[..., 0] >= CHANNELS.plane_count).any()
    scanner = Scanner(
        EDGES if method == "edge" else COLOUR_CHANNELS if is_coloured else CHANNELS,
        cascade,
        (width, height),
        tuple(model.shaped(f"{method}_object_size", 2).tolist()),
        model.shaped(f"{method}_parts", None, 2),
        float(model.shaped(f"{method}_scale_step")),
    )
    sizes_are_sound = min(scanner.cells) > 2 and min(scanner.object_size) > 0
    if not (sizes_are_sound and scanner.scale_step > 1 and scanner.reads_within_its_window()):
        raise model.damaged(f"its {method} features do not fit their window")
    return scanner
