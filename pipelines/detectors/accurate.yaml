about: The same networks, looking closer, more often and again in doubt, for small and hard faces.
params: {min_face: null, min_score: null}
stages:
  watch: {use: watch, every: 0.0666, change: 6}
  scan: {use: scan-net, min_face: $min_face, detail: 20, threshold: 0.14, video_threshold: 0.22}
  follow: {use: add-expected}
  verify: {use: verify-net, min_face: $min_face, min_score: $min_score, trust: 1, doubt: [0.1, 0.97]}
