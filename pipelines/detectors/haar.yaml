about: A Haar cascade from an OpenCV XML file. Without a model, our own for faces.
params: {model: null, min_face: null, min_score: null}
stages:
  watch: {use: watch}
  confirm: {use: haar-cascade, model: $model, min_face: $min_face, min_score: $min_score}
