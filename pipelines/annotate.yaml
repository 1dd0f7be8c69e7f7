about: Finds and tracks faces, and draws them.
params: {detector: fast, model: null, min_face: null, min_score: null}
stages:
  video: {use: decode}
  faces:
    include: $detector
    model: $model
    min_face: $min_face
    min_score: $min_score
    in: {known: previous.tracks}
  tracks: {use: track}
  whole: {use: follow-back}
  drawn: {use: draw}
  movie: {use: encode, beside: annotated}
  labels: {use: export}
  summary: {use: export-tracks}
  crops: {use: export-crops}
