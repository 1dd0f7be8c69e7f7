about: Reads boxes from a JSONL, COCO or MOT file (`model`), and filters none of them.
params: {model: null, min_face: null, min_score: null}
stages:
  saved: {use: replay, model: $model}
