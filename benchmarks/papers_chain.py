"""What each stage of detector=papers adds and costs, on the dev photos, on one thread."""

from collections import Counter
from dataclasses import replace

import cv2
import yaml
from common import parser, print_table
from threadpoolctl import threadpool_limits

import streamface
from streamface import Context, Detections, Run, iou
from streamface_vision.dataset_files import read_dataset
from streamface_vision.datasets import in_grey
from streamface_vision.scoring import MATCH_IOU, BoxScore

MIN_FACE = 40
WHOLE = "The whole chain"


def variants() -> dict[str, streamface.Graph]:
    text = streamface.load("papers").graph.registry.pipelines["papers"].read_text("utf-8")
    chain = yaml.safe_load(text.replace("$min_face", str(MIN_FACE)).replace("$min_score", "0.05"))
    whole = {n: s for n, s in chain["stages"].items() if n not in ("watch", "follow", "settled")}

    def without(*names: str) -> dict[str, dict[str, object]]:
        return {name: stage for name, stage in whole.items() if name not in names}

    stages = {
        WHOLE: whole,
        "With an empty skin mask": whole | {"skin": {"use": "skin-range", "y": [0, 0], "size": 16}},
        "Without features and SVM": without("features", "verify"),
        "Without the cascade": without("confirm") | {"verify": {"use": "svm", "overlap": 0.2}},
        "The cascade alone": {"confirm": whole["confirm"]},
    }
    graphs = {name: streamface.build(each).graph for name, each in stages.items()}
    return graphs | {f"{WHOLE}, in grey": graphs[WHOLE]}


def main() -> None:
    options = parser(__doc__).parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    photos, graphs = read_dataset(options.shared / "data/faces/dev"), variants()
    scores = {name: BoxScore(MIN_FACE) for name in graphs}
    seconds, boxes, covered = (
        {name: Counter[str]() for name in graphs},
        Counter[str](),
        Counter[str](),
    )
    for number, photo in enumerate(photos):
        faces = photo.boxes[~photo.ignored & (photo.boxes[:, 3] >= MIN_FACE)]
        for name, graph in graphs.items():
            with Run(graph, Context()) as run:
                (values,) = run.push((in_grey if "grey" in name else replace)(photo.frame))
            found = values[graph.nodes[-1].name].clipped(photo.frame.size)
            scores[name].add(found, photo.boxes, photo.ignored, photo.tones)
            if number:  # the first photo loads the kernels
                seconds[name].update({stage: t.seconds for stage, t in run.tallies.items()})
            for stage, value in values.items() if name == WHOLE else ():
                if isinstance(value, Detections):
                    boxes[stage] += len(value)
                    covered[stage] += int((iou(faces, value.boxes) >= MATCH_IOU).any(axis=1).sum())
    wanted, to_ms = len(scores[WHOLE].wanted_tones), 1000 / (len(photos) - 1)
    print_table(
        ["Stage", "Boxes a photo", "Faces with a box", "ms a photo"],
        [
            [
                stage,
                *(
                    [boxes[stage] // len(photos), covered[stage] / wanted]
                    if stage in boxes
                    else ["", ""]
                ),
                f"{spent * to_ms:.1f}",
            ]
            for stage, spent in seconds[WHOLE].items()
        ],
    )
    print_table(
        ["Chain", "AP", "Recall I-II", "III-IV", "V-VI", "ms a photo"],
        [
            [
                name,
                score.curve.average_precision,
                *score.recall_by_tone().values(),
                f"{seconds[name].total() * to_ms:.1f}",
            ]
            for name, score in scores.items()
        ],
    )


if __name__ == "__main__":
    main()
