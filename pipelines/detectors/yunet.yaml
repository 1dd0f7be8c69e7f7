about: OpenCV Zoo's YuNet, with five landmarks. Without a model, it is downloaded once.
params: {model: null, min_face: null, min_score: null}
stages:
  yunet: {use: yunet, model: $model, min_face: $min_face, min_score: $min_score}
