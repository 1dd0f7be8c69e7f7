about: Marks skin in white. The faces in the picture show what its skin looks like.
stages:
  video: {use: decode}
  faces: {include: fast}
  skin: {use: skin-ycgcr}
  shown: {use: mask-picture}
  movie: {use: encode, beside: skin}
