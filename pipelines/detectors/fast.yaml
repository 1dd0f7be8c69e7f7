about: "The default detector: a small network proposes, and a second one confirms."
params: {min_face: null, min_score: null}
stages:
  watch: {use: watch, coast: 0.0666667}
  scan: {use: scan-net, min_face: $min_face}
  follow: {use: add-expected}
  verify: {use: verify-net, min_face: $min_face, min_score: $min_score, trust: 0.7}
  settled: {use: add-settled}
