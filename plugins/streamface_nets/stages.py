"""A cheap network that proposes, and a dearer one that confirms."""

from pathlib import Path

import numpy as np

from streamface import NO_TRACK, Array, Detections, Frame, Search, Stage, option
from streamface_nets.geometry import CROP_SIDE, crop_windows, face_size, from_offsets
from streamface_nets.scanning import scan
from streamface_nets.sessions import CPU, load_network
from streamface_vision.boxes import centres, smallest_face, suppress
from streamface_vision.scoring import sigmoid

MODELS = Path(__file__).parent / "models"
SIZE_TOLERANCE = 0.75
"""Faces a little under `min_face` are kept, since a box's height is only an estimate."""
_BATCH = 64
_WORTH_A_SECOND_LOOK = 0.02


class NetworkStage(Stage):
    provider: str = option(CPU, "ONNX Runtime's execution provider.", fixed=True)
    min_face: float | None = option(
        None, "The smallest face height sought; by default 5% of the shorter side, from 20.", ge=8
    )

    @property
    def threads(self) -> int:
        """In video, the decoder and the encoder use the other cores better."""
        return (
            self.context.threads if self.context.input.still else max(1, self.context.threads // 2)
        )


class ScanNet(NetworkStage):
    """Proposes faces with a small network run over a pyramid of the frame."""

    model: Path = option(MODELS / "scan.onnx", "From `streamface train scan-net`.")
    detail: float = option(12, "Pixels to which the smallest face is scaled.", ge=8, le=28)
    levels: int = option(1, "Pyramid levels for each halving of size.", ge=1, le=4)
    threshold: float = option(0.2, "The lowest score proposed.", gt=0, lt=1)

    def open(self) -> None:
        self._network = load_network(self.model, self.provider, self.threads, "scan")

    def process(self, frame: Frame, search: Search | None) -> Detections:
        if search and not len(search.regions):
            return Detections()
        smallest = smallest_face(self.min_face, frame.size)
        regions = search.regions if search else None
        found = scan(
            self._network, frame, self.detail / smallest, self.threshold, regions, self.levels
        )
        return found[found.boxes[:, 3] >= 0.9 * SIZE_TOLERANCE * smallest]


class VerifyNet(NetworkStage):
    """Scores each candidate with a network, and corrects its box by up to a third of its size."""

    model: Path = option(MODELS / "verify.onnx", "From `streamface train verify-net`.")
    min_score: float = option(0.6, "The lowest score reported.", ge=0, le=1)
    second_look: bool = option(False, "Look again at the corrected box, mirrored, and average.")
    trust: float = option(0, "The weight of a new candidate's own score, as log odds.", ge=0, le=4)
    label: str = option("face", "What to call what it finds.")

    def open(self) -> None:
        self._network = load_network(self.model, self.provider, self.threads, "verify")

    def process(self, frame: Frame, candidates: Detections) -> Detections:
        if not len(candidates):
            return candidates
        logits, boxes = self._look(frame, candidates.boxes)
        if self.second_look and len(
            again := np.flatnonzero(sigmoid(logits) > _WORTH_A_SECOND_LOOK)
        ):
            more_logits, boxes[again] = self._look(frame, boxes[again], mirrored=True)
            logits[again] = (logits[again] + more_logits) / 2
        # A known face's score is this stage's own last answer, which must not feed on itself.
        before = np.where(candidates.tracks == NO_TRACK, candidates.scores.clip(0.01, 0.99), 0.5)
        scores = sigmoid(logits + self.trust * np.log(before / (1 - before)))
        smallest = SIZE_TOLERANCE * smallest_face(self.min_face, frame.size)
        kept = (scores >= self.min_score) & (boxes[:, 3] >= smallest)
        return suppress(Detections(boxes[kept], scores[kept], self.label), 0.35)

    def _look(self, frame: Frame, boxes: Array, mirrored: bool = False) -> tuple[Array, Array]:
        windows, answers = crop_windows(boxes), []
        for first in range(0, len(windows), _BATCH):
            crops = frame.patches(windows[first : first + _BATCH], (CROP_SIDE, CROP_SIDE))
            answers.append(self._network(crops[:, :, ::-1].copy() if mirrored else crops)[0])
        said = np.concatenate(answers).astype(np.float64)
        said[:, 1] *= -1 if mirrored else 1
        return said[:, 0], from_offsets(said[:, 1:], centres(boxes), face_size(boxes)[:, None])
