about: Two detectors side by side, merged into one set of tracks.
params: {min_face: 40}
stages:
  video: {use: decode}
  # `known` hands each detector the last frame's tracks, so that it need not scan every frame.
  old: {include: papers, min_face: $min_face, in: {known: previous.tracks}}
  new: {include: fast, min_face: $min_face, in: {known: previous.tracks}}
  both: {use: merge, in: {detections: [old, new]}}
  tracks: {use: track}
  drawn: {use: draw}
  movie: {use: encode}
  labels: {use: export}
