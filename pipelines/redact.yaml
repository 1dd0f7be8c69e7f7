about: Hides every face, and leaves out metadata that tells where and with what it was filmed.
params: {detector: accurate, model: null, min_face: 20, min_score: 0.38, edits: null}
stages:
  video: {use: decode}
  faces:
    include: $detector
    model: $model
    min_face: $min_face
    min_score: $min_score
    in: {known: previous.tracks}
  tracks: {use: track, steady: false}
  whole: {use: follow-back, delay: 0.4, min_sightings: 1}
  edited: {use: edit, edits: $edits}
  covers: {use: reach}
  hidden: {use: hide}
  movie: {use: encode, beside: redacted}
  labels: {use: export, in: {detections: whole}}
