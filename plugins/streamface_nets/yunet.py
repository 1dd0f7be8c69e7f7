"""OpenCV Zoo's YuNet (Wu, Peng and Yu, 2023)."""

from math import ceil
from pathlib import Path

import cv2
import numpy as np

from streamface import Array, Detections, Frame, StreamfaceError, option
from streamface_nets.geometry import from_offsets
from streamface_nets.sessions import load_network
from streamface_nets.stages import SIZE_TOLERANCE, NetworkStage
from streamface_vision.boxes import smallest_face, suppress

REPOSITORY, FILE_NAME = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
_STRIDES = (8, 16, 32)
_HEADS = [f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_LARGEST_FACE = 320
"""Faces larger than this, in the network's pixels, are left to a smaller copy of the frame."""


class Yunet(NetworkStage):
    """Finds faces and five landmarks (eyes, nose tip, mouth corners) with YuNet."""

    model: Path | None = option(None, f"Its ONNX file; by default, fetched from {REPOSITORY}.")
    min_score: float = option(0.6, "The lowest score reported.", ge=0, le=1)
    detail: float = option(20, "Pixels to which the smallest face is scaled.", ge=8, le=64)

    def open(self) -> None:
        path = self.model or _download()
        self._network = load_network(path, self.provider, self.threads)
        self._names = [output.name for output in self._network.session.get_outputs()]
        if not set(_HEADS) <= set(self._names):
            raise StreamfaceError(f"{path}: not a YuNet model of 2023 or later")
        height, width = self._network.session.get_inputs()[0].shape[2:]
        self._fixed_size = (width, height) if isinstance(width, int) else None

    def process(self, frame: Frame) -> Detections:
        smallest = smallest_face(self.min_face, frame.size)
        scale = min(1, self.detail / smallest)
        parts = self._detect_at(frame, scale)
        if min(frame.size) * scale > 2 * _LARGEST_FACE:
            parts += self._detect_at(frame, _LARGEST_FACE / min(frame.size))
        found = Detections.concatenate(parts)
        return suppress(found[found.boxes[:, 3] >= SIZE_TOLERANCE * smallest])

    def _detect_at(self, frame: Frame, scale: float) -> list[Detections]:
        """The Zoo's file takes only one size, so a larger picture is covered with tiles."""
        bgr = cv2.cvtColor(frame.rgb(frame.scaled_size(scale)), cv2.COLOR_RGB2BGR)
        size = bgr.shape[1::-1]
        width, height = self._fixed_size or (side + -side % _STRIDES[-1] for side in size)
        parts = []
        for top in _tile_starts(size[1], height):
            for left in _tile_starts(size[0], width):
                tile = bgr[top : top + height, left : left + width]
                padding = (0, height - tile.shape[0], 0, width - tile.shape[1])
                padded = cv2.copyMakeBorder(tile, *padding, cv2.BORDER_CONSTANT)
                heads = dict(
                    zip(self._names, self._network(cv2.dnn.blobFromImage(padded)), strict=True)
                )
                parts += [
                    self._decode(heads, stride, width, (left, top), scale) for stride in _STRIDES
                ]
        return parts

    def _decode(
        self,
        heads: dict[str, Array],
        stride: int,
        width: int,
        corner: tuple[int, int],
        scale: float,
    ) -> Detections:
        scores = np.sqrt((heads[f"cls_{stride}"] * heads[f"obj_{stride}"]).ravel().clip(0, 1))
        cells = np.flatnonzero(scores >= self.min_score)
        anchors = np.column_stack(np.divmod(cells, width // stride)[::-1]) * stride + corner
        boxes = from_offsets(heads[f"bbox_{stride}"][0, cells], anchors, stride)
        points = heads[f"kps_{stride}"][0, cells].reshape(-1, 5, 2) * stride + anchors[:, None]
        return Detections(boxes / scale, scores[cells], landmarks=points / scale)


def _tile_starts(length: int, tile: int) -> list[int]:
    count = 1 + max(0, ceil((length - tile) / (tile - _LARGEST_FACE / 2))) if length > tile else 1
    return [round(start) for start in np.linspace(0, max(0, length - tile), count)]


def _download() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE_NAME), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # the hub's and its HTTP library's errors share no base class
        raise StreamfaceError(
            f"could not fetch {FILE_NAME} from the Hugging Face repository {REPOSITORY} "
            f"({type(error).__name__}); download it yourself, and add --set model=PATH"
        ) from error
