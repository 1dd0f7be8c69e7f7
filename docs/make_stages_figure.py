"""Draws docs/figures/stages.jpg: the papers' stages at work on a frame of the demo."""

from pathlib import Path

import cv2
import numpy as np

import streamface
from streamface_demo.clip import Portraits

GREEN, CAPTION_HEIGHT = (60, 220, 170), 34


def with_boxes(rgb: np.ndarray, found: streamface.Detections, thickness: int) -> np.ndarray:
    picture = rgb.copy() if thickness > 1 else (rgb * 0.6).astype(np.uint8)
    for box in found.boxes.round().astype(int).tolist():
        cv2.rectangle(picture, box, GREEN, thickness)
    return picture


def captioned(rgb: np.ndarray, text: str) -> np.ndarray:
    small = cv2.resize(rgb[20:-20, 50:-50], (452, 264), interpolation=cv2.INTER_AREA)
    panel = cv2.copyMakeBorder(
        small, CAPTION_HEIGHT, 4, 4, 4, cv2.BORDER_CONSTANT, value=(16, 18, 26)
    )
    return cv2.putText(
        panel, text, (10, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (235,) * 3, 1, cv2.LINE_AA
    )


stages = {"video": {"use": Portraits}, "faces": {"include": "papers", "min_face": 70}}
result = next(streamface.build(stages).results("portraits"))
rgb = result.frame.rgb()
mask = cv2.cvtColor(result["skin"].resized(result.frame.size), cv2.COLOR_GRAY2RGB)
panels = [
    captioned(mask, "1. skin-ycgcr: the skin mask"),
    captioned(
        with_boxes(rgb, result["regions"], 1),
        f"2. skin-regions: {len(result['regions'])} candidates",
    ),
    captioned(
        with_boxes(rgb, result["verify"], 1),
        f"3. edge-histograms, svm: {len(result['verify'])} left",
    ),
    captioned(
        with_boxes(rgb, result.detections, 4),
        f"4. combined-cascade: {len(result.detections)} faces",
    ),
]
sheet = np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])
cv2.imwrite(
    str(Path(__file__).parent / "figures/stages.jpg"),
    sheet[..., ::-1],
    (cv2.IMWRITE_JPEG_QUALITY, 85),
)
