"""The stages that find objects with cascades."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from streamface import Array, Detections, Frame, Search, Stage, option
from streamface_vision.boxes import smallest_face

if TYPE_CHECKING:
    from streamface_cascade.detector import Detector, Method

_MODELS = Path(__file__).parent / "models"


class _CascadeStage(Stage):
    method: ClassVar["Method"]
    shipped: ClassVar[Path] = _MODELS / "faces.npz"

    model: Path | None = option(
        None, "A file from `streamface train`. By default, ours.", fixed=True
    )
    label: str | None = option(
        None, "What to call the objects, if not as the model does.", fixed=True
    )
    min_face: float | None = option(
        None, "The least height sought, in pixels. By default 5% of the shorter side, or 20.", ge=8
    )
    min_score: float = option(0.5, "The lowest score reported.", ge=0, le=1)
    scale_step: float | None = option(
        None, "The ratio between the sizes tried, if not the model's.", ge=1.02, le=2
    )

    reach: float = option(
        0.33,
        "How far from a candidate to search, in place and size, as a share of it.",
        ge=0.1,
        le=1,
    )

    def open(self) -> None:
        from streamface_cascade.detector import load_detector

        self._loaded = load_detector(self.model or self.shipped, self.method, self.label)

    def process(
        self, frame: Frame, candidates: Detections | None, search: Search | None
    ) -> Detections:
        zones = _zones(frame, candidates, search, self.reach)
        if not len(zones):
            return Detections()
        smallest = smallest_face(self.min_face, frame.size)
        found = self._detector().detect(self.method, frame, zones, smallest)
        return found[found.scores >= self.min_score]

    def _detector(self) -> "Detector":
        if self.scale_step is None:
            return self._loaded
        first = "edge" if self.method == "edge" else "haar"
        return self._loaded.with_scale_step(first, self.scale_step)


class HaarCascade(_CascadeStage):
    """Finds objects with a boosted cascade of Haar features: ours, or an OpenCV XML file's.

    It searches round each candidate. With no candidate stage before it, it scans the frame.
    """

    method = "haar"


class EdgeCascade(_CascadeStage):
    """Finds objects by their outline, with a boosted cascade of chamfer-matched edge fragments.

    It searches round each candidate. With no candidate stage before it, it scans the frame, slowly.
    """

    method = "edge"


class CombinedCascade(_CascadeStage):
    """Finds a part with a Haar cascade, then confirms the whole with an edge-fragment cascade.

    It searches round each candidate. With no candidate stage before it, it scans the frame.
    """

    method = "combined"

    branches: int | None = option(
        None,
        "How many last Haar stages do not reject for good, if not as in the model.",
        ge=0,
        le=10,
    )
    total_stages: int | None = option(
        None, "Stages to pass in both cascades together, if not as in the model.", ge=0, le=200
    )

    def _detector(self) -> "Detector":
        detector = super()._detector()
        chosen = {"branches": self.branches, "total": self.total_stages}
        changes = {name: value for name, value in chosen.items() if value is not None}
        return replace(detector, rule=detector.rule._replace(**changes))


class CarCascade(CombinedCascade):
    """The combined cascade with our model of cars seen from the side: a wheel, then the outline."""

    shipped = _MODELS / "cars.npz"


def _zones(
    frame: Frame, candidates: Detections | None, search: Search | None, reach: float
) -> Array:
    from streamface_cascade.scanner import everywhere, zones_near, zones_over

    if candidates is not None:
        return zones_near(candidates.boxes, reach, 1 + reach)
    if search is None:
        return everywhere(frame)
    return np.vstack([zones_over(search.regions), _zones(frame, search.expected, None, reach)])
