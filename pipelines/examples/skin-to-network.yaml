about: Skin regions propose, and the network confirms.
params: {min_face: 60}
stages:
  video: {use: decode}
  skin: {use: skin-ycgcr}
  regions: {use: skin-regions, min_face: $min_face}
  # It takes any Detections as candidates, scores them and corrects their boxes.
  verify: {use: verify-net, min_face: $min_face}
  tracks: {use: track}
  drawn: {use: draw}
  movie: {use: encode}
  labels: {use: export}
