about: The papers' chain, with the plain range rule in place of the Bayesian tables.
stages:
  video: {use: decode}
  # Any stage that gives a Mask fits here: the next one is wired to it by type.
  skin: {use: skin-range}
  regions: {use: skin-regions, min_face: 40}
  confirm: {use: combined-cascade}
  tracks: {use: track}
  # The mask is an optional input, so it is wired by name.
  drawn: {use: draw, in: {mask: skin}}
  movie: {use: encode}
  labels: {use: export}
