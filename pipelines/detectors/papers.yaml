about: "The papers' chain: skin, face-shaped regions, histograms, an SVM and the combined cascade."
params: {min_face: null, min_score: null}
stages:
  watch: {use: watch, every_in_files: 0.5, coast: 0.1, calm: 0.3}
  skin: {use: skin-ycgcr, size: 192}
  regions: {use: skin-regions, min_face: $min_face, share: 0.025}
  features: {use: edge-histograms}
  verify: {use: svm, threshold: 0.005}
  follow: {use: add-expected}
  confirm: {use: combined-cascade, min_face: $min_face, min_score: $min_score, reach: 0.2}
  settled: {use: add-settled}
