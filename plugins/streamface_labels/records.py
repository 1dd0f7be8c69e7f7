"""One frame's detections as a line of JSONL, from which every other format is made."""

from typing import Any

import numpy as np

from streamface import NO_TRACK, Detections, Frame

Record = dict[str, Any]


def record_of(source: str, frame: Frame, detections: Detections) -> Record:
    return {
        "source": source,
        "frame": frame.index,
        "time": round(float(frame.time), 6),
        "width": frame.width,
        "height": frame.height,
        "detections": _entries(detections.clipped(frame.size)) if len(detections) else [],
    }


def _entries(found: Detections) -> list[Record]:
    # Corners are rounded, not sides, so that no box ends past the frame.
    boxes = found.xyxy.round(2)
    boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]).round(2)
    columns = boxes.tolist(), found.scores.round(4).tolist(), found.labels, found.tracks.tolist()
    entries = [
        {"box": box, "score": score, "label": label, "track": None if track == NO_TRACK else track}
        for box, score, label, track in zip(*columns, strict=True)
    ]
    if found.landmarks is not None:
        for entry, points in zip(entries, found.landmarks, strict=True):
            if len(known := points[np.isfinite(points).all(axis=1)]):
                entry["landmarks"] = known.round(2).tolist()
    return entries
