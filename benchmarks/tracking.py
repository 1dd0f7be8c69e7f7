"""`track` beside ByteTrack, on the MOT sequences' public detections.

Needs `pip install trackers`, which has both ByteTrack and the scorer, a port of TrackEval.
"""

from collections.abc import Iterator
from configparser import ConfigParser
from fractions import Fraction

import numpy as np
import supervision
from common import parser, print_table
from trackers import ByteTrackTracker
from trackers.eval import evaluate_mot_sequence

from streamface import Detections, Frame
from streamface.testing import run_stage
from streamface_track import FollowBack, Track


def ours(found: list[Detections], rate: int, size: tuple[int, int]) -> Iterator[list[Detections]]:
    """The sequences have no pictures, so nothing is known of the camera or of looks."""
    blank = np.zeros((size[1], size[0]), np.uint8)
    frames = [Frame((blank,) * 3, index=i, time=Fraction(i, rate)) for i in range(len(found))]
    yield (tracked := run_stage(Track(), frames, detections=found))
    yield run_stage(FollowBack(), frames, detections=tracked)


def bytetrack(found: list[Detections], rate: int) -> list[Detections]:
    tracker, tracked = ByteTrackTracker(frame_rate=rate), []
    for each in found:
        answer = tracker.update(supervision.Detections(each.xyxy, confidence=each.scores))
        answer = answer[answer.tracker_id >= 0]
        boxes = np.hstack([answer.xyxy[:, :2], answer.xyxy[:, 2:] - answer.xyxy[:, :2]])
        tracked.append(Detections(boxes, tracks=answer.tracker_id))
    return tracked


def main() -> None:
    options = parser(__doc__).parse_args()
    options.work.mkdir(exist_ok=True)
    truth_file, result_file, rows = options.work / "gt.txt", options.work / "tracks.txt", []
    for folder in sorted((options.shared / "data/mot").iterdir()):
        about = ConfigParser()
        about.read(folder / "seqinfo.ini")
        rate, length, *size = (
            about.getint("Sequence", key)
            for key in ("frameRate", "seqLength", "imWidth", "imHeight")
        )
        given, truth = (np.loadtxt(folder / name, delimiter=",") for name in ("det.txt", "gt.txt"))
        truth[:, 7:] = 1  # the scorer reads a class here, which the 2015 files lack
        np.savetxt(truth_file, truth[truth[:, 6] != 0], "%g", ",")
        by_frame = [given[given[:, 0] == number + 1] for number in range(length)]
        found = [Detections(each[:, 2:6], each[:, 6]) for each in by_frame]
        row = [folder.name]
        for tracked in (bytetrack(found, rate), *ours(found, rate, tuple(size))):
            lines = [
                (number, track, *box, 1, -1, -1, -1)
                for number, each in enumerate(tracked, 1)
                for track, box in zip(each.tracks, each.boxes, strict=True)
            ]
            np.savetxt(result_file, lines, "%g", ",")
            score = evaluate_mot_sequence(truth_file, result_file, ["CLEAR", "Identity"])
            row.append(f"{100 * score.CLEAR.MOTA:.1f} / {100 * score.Identity.IDF1:.1f}")
        rows.append(row)
    print_table(["MOTA / IDF1", "ByteTrack", "`track`", "`track` and `follow-back`"], rows)


if __name__ == "__main__":
    main()
