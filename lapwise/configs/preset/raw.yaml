# Assumes nothing: the whole frame, raw pixels, and the outputs as they come. A start for --set.
normalisation: none
controls: other
