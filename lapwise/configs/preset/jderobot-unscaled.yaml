# ImageNormalized and PredictionsNormalized both off: raw pixels in, m/s and rad/s out.
extends: jderobot-2021
normalisation: none
outputs: {v: [0, 1], w: [0, 1]}
