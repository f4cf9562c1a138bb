# Udacity-style cloning from one easy circuit, driven on a harder one that no brain has seen.
recipes: [udacity]
common:
  data:
    simulator: {vehicle: udacity, circuit: meadow, frames: 3000}
  training: {epochs: 2, batches_per_epoch: 150, validation_frames: 200}
variants:
  unbalanced: {balancing: {flatten: none}}
  discard: {balancing: {flatten: discard}}
  resample: {}
  unbalanced-no-recovery: {balancing: {flatten: none}, data: {simulator: {recovery: false}}}
  discard-no-recovery: {balancing: {flatten: discard}, data: {simulator: {recovery: false}}}
  resample-no-recovery: {data: {simulator: {recovery: false}}}
  tiny: {recipe: tiny}
seeds: [0, 1]
benchmark:
  circuits: [serpent]
  repetitions: 2
  axes: {reverse: [false, true]}
