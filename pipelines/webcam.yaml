about: Finds and tracks faces live, and shows them on the preview page.
preview: true
params: {detector: fast, model: null, min_face: null, min_score: null}
stages:
  video: {use: decode, input: "camera:0"}
  faces:
    include: $detector
    model: $model
    min_face: $min_face
    min_score: $min_score
    in: {known: previous.tracks}
  tracks: {use: track}
  drawn: {use: draw}
  movie: {use: encode}
  labels: {use: export}
