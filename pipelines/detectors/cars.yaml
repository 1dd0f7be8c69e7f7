about: Cars seen from the side, by the combined cascade; min_face is their least height.
params: {min_face: null, min_score: null}
stages:
  watch: {use: watch}
  confirm: {use: car-cascade, min_face: $min_face, min_score: $min_score}
