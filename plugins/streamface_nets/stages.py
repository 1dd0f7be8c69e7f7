"""A cheap network that proposes, and a dearer one that confirms."""

from pathlib import Path

import cv2
import numpy as np

from streamface import NO_TRACK, Array, Detections, Frame, Search, Stage, area, intersection, option
from streamface_nets.geometry import CROP_SIDE, crop_windows, face_size, from_offsets
from streamface_nets.scanning import scan
from streamface_nets.sessions import CPU, load_network
from streamface_vision.boxes import centres, grown, smallest_face, suppress
from streamface_vision.scoring import sigmoid

MODELS = Path(__file__).parent / "models"
SIZE_TOLERANCE = 0.75
"""Faces a little under `min_face` are kept, since a box's height is only an estimate."""
_GREY_DETAIL = 15
"""Without colour, the scan needs more pixels to tell a face."""
_BATCH = 64
_FURTHER_LOOKS = ((1.15, True), (1.3, False))
"""Each one's zoom, and whether it is mirrored."""
_PART_SHARE = 0.85
_FAINT, _SURE = 0.6, 0.9
_CAUTION = 0.6
"""Scales the log odds, which are too sure of themselves outside the training photos."""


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
    threshold: float = option(0.24, "The lowest score proposed in a photo.", gt=0, lt=1)
    video_threshold: float = option(
        0.33, "The same in video, where a face has many chances.", gt=0, lt=1
    )

    def open(self) -> None:
        self._network = load_network(self.model, self.provider, self.threads, "scan")

    def process(self, frame: Frame, search: Search | None) -> Detections:
        if search and not len(search.regions):
            return Detections()
        smallest = smallest_face(self.min_face, frame.size)
        threshold = self.threshold if frame.still else self.video_threshold
        regions = search.regions if search else None
        scale = self.detail / smallest
        if self.detail < _GREY_DETAIL and _is_grey(frame):
            scale = _GREY_DETAIL / smallest
        found = scan(self._network, frame, scale, threshold, regions, self.levels)
        return found[found.boxes[:, 3] >= 0.9 * SIZE_TOLERANCE * smallest]


class VerifyNet(NetworkStage):
    """Scores each candidate with a network, and corrects its box by up to a third of its size."""

    model: Path = option(MODELS / "verify.onnx", "From `streamface train verify-net`.")
    min_score: float = option(0.75, "The lowest score reported.", ge=0, le=1)
    doubt: tuple[float, float] = option(
        (0, 0), "Faces that score between these get two more looks, from further back."
    )
    trust: float = option(0, "The weight of a new candidate's own score, as log odds.", ge=0, le=4)
    loyalty: float = option(1.2, "Log odds in favour of a face that is tracked.", ge=0, le=4)
    label: str = option("face", "What to call what it finds.")

    def open(self) -> None:
        self._network = load_network(self.model, self.provider, self.threads, "verify")

    def process(self, frame: Frame, candidates: Detections) -> Detections:
        if not len(candidates):
            return candidates
        # A known face's score is this stage's own last answer, which must not feed on itself.
        is_known = candidates.tracks != NO_TRACK
        before = candidates.scores.clip(0.01, 0.99)
        prior = np.where(is_known, self.loyalty, self.trust * np.log(before / (1 - before)))
        logits, boxes = self._look(frame, candidates.boxes)
        scores = sigmoid(_CAUTION * (logits + prior))
        if (again := (scores > self.doubt[0]) & (scores < self.doubt[1])).any():
            looks = [
                self._look(frame, grown(boxes[again], zoom), flip) for zoom, flip in _FURTHER_LOOKS
            ]
            logits[again] = np.mean([logits[again], *(each[0] for each in looks)], axis=0)
            boxes[again] = np.mean([boxes[again], *(each[1] for each in looks)], axis=0)
            scores = sigmoid(_CAUTION * (logits + prior))
        smallest = SIZE_TOLERANCE * smallest_face(self.min_face, frame.size)
        kept = (scores >= self.min_score) & (boxes[:, 3] >= smallest)
        return _without_nested(suppress(Detections(boxes[kept], scores[kept], self.label), 0.38))

    def _look(self, frame: Frame, boxes: Array, mirrored: bool = False) -> tuple[Array, Array]:
        windows, answers = crop_windows(boxes), []
        for first in range(0, len(windows), _BATCH):
            crops = frame.patches(windows[first : first + _BATCH], (CROP_SIDE, CROP_SIDE))
            answers.append(self._network(_mirrored(crops) if mirrored else crops)[0])
        said = np.concatenate(answers).astype(np.float64)
        said[:, 1] *= -1 if mirrored else 1
        return said[:, 0], from_offsets(said[:, 1:], centres(boxes), face_size(boxes)[:, None])


def _mirrored(crops: Array) -> Array:
    return cv2.flip(crops.reshape(-1, CROP_SIDE, 3), 1).reshape(crops.shape)


def _is_grey(frame: Frame) -> bool:
    return bool(np.ptp(frame.rgb((24, 16)), axis=2).mean() < 3)


def _without_nested(found: Detections) -> Detections:
    """A mouth or an ear can pass for a face, and so can a whole group. Boxes come best first."""
    if len(found) < 2:
        return found
    inside = intersection(found.boxes, found.boxes) > _PART_SHARE * area(found.boxes)[:, None]
    is_part = np.tril(inside, -1).any(axis=1)
    is_group = inside[found.scores > _SURE].any(axis=0) & (found.scores < _FAINT)
    return found[~(is_part | is_group)]
