"""Describing boxes, verifying them, and proposing them where nothing better does."""

from pathlib import Path

import numpy as np

from streamface import Detections, Features, Frame, Search, Stage, StreamfaceError, option
from streamface_histograms.layout import SIDE, Histogram, Layout
from streamface_histograms.machine import Machine
from streamface_vision.boxes import around, smallest_face, suppress
from streamface_vision.models import load_model
from streamface_vision.scoring import sigmoid

KIND = "svm"
SHIPPED = Path(__file__).parent / "models" / "svm.npz"


class EdgeHistograms(Stage):
    """Describes each box by Chen and Liu's histograms of colour and of the colour gradient.

    The paper's own layout is `cells: 1, directions: 36`.
    """

    histograms: tuple[Histogram, ...] = option(
        ("rgb", "ceom180"), "Which to use.", fixed=True, min_length=1
    )
    cells: int = option(6, "Count directions in this many cells a side.", fixed=True, ge=1, le=SIDE)
    directions: int = option(6, "Bins for each cell's directions.", fixed=True, ge=2, le=180)

    @property
    def layout(self) -> Layout:
        return Layout(self.histograms, self.cells, self.directions)

    def open(self) -> None:
        from streamface_histograms.kernels import describe

        self._describe, self._layout = describe, self.layout

    def process(self, frame: Frame, candidates: Detections) -> Features:
        vectors = self._describe(frame, candidates.boxes, self._layout)
        return Features(candidates, vectors, str(self._layout))


class Svm(Stage):
    """Scores boxes by their features with an RBF SVM, and drops those under the threshold.

    Our model lets nearly every face through, for a later stage to confirm.
    """

    model: Path | None = option(None, "A file from `train svm`. Default: ours.", fixed=True)
    threshold: float | None = option(
        None, "The lowest score kept. Default: the model's.", ge=0, le=1
    )
    overlap: float | None = option(
        None, "Drop a box whose IoU with a better one is above this.", ge=0, le=1
    )

    def open(self) -> None:
        self._model = model = load_model(self.model or SHIPPED, KIND)
        self._machine = Machine.of(model)
        self._slope, self._offset = model.shaped("calibration", 2).tolist()
        self._usual_threshold = float(model.shaped("threshold"))
        self._label, self._layout = str(model["label"]), str(model["layout"])

    def process(self, features: Features) -> Detections:
        if not len(features):
            return features.detections
        vectors, length = np.asarray(features.vectors, np.float32), self._machine.vectors.shape[1]
        if features.kind not in ("", self._layout) or vectors.shape[1:] != (length,):
            raise StreamfaceError(
                f"{self._model.path} was trained on {{{self._layout}}} ({length} numbers), not on "
                f"{{{features.kind}}} ({vectors[0].size}). Set edge-histograms to match, or make a "
                "model with `streamface train svm`."
            )
        scores = sigmoid(self._slope * self._machine.margins(vectors).astype(float) + self._offset)
        kept = scores >= (self._usual_threshold if self.threshold is None else self.threshold)
        found = features.detections[kept].replace(scores=scores[kept], labels=self._label)
        return found if self.overlap is None else suppress(found, self.overlap)


class Windows(Stage):
    """Proposes windows of one shape all over the frame, at every size."""

    min_face: float | None = option(None, "The smallest height, in pixels.", ge=8)
    aspect: float = option(0.8, "Width over height.", ge=0.05, le=20)
    stride: float = option(
        0.2, "The step between windows, as a share of their side.", ge=0.05, le=1
    )
    growth: float = option(1.25, "The step between sizes.", ge=1.05)

    def process(self, frame: Frame, search: Search | None) -> Detections:
        regions = search.regions if search else np.array([[0, 0, *frame.size]])
        size = np.array([self.aspect, 1]) * smallest_face(self.min_face, frame.size)
        boxes = [np.empty((0, 4))]
        while (size <= np.multiply(frame.size, self.growth)).all() and len(regions):
            across, down = (
                np.linspace(
                    side / 2, length - side / 2, 1 + round(max(length / side - 1, 0) / self.stride)
                )
                for side, length in zip(size, frame.size, strict=True)
            )
            middles = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
            inward = middles[:, None] - regions[:, :2]
            middles = middles[((inward >= 0) & (inward <= regions[:, 2:])).all(axis=2).any(axis=1)]
            boxes.append(around(middles, np.broadcast_to(size, middles.shape)))
            size = size * self.growth
        return Detections(np.concatenate(boxes))
