# Follows turn commands through a town. It reads the lights from its cameras; to tell it their state as well,
# add `light: {classes: 4}` to the inputs.
data:
  mirror: false  # Traffic keeps to one side.
  validation_share: 0.01
  towns: {frames: 400000, towns: 80}
view: {frame_size: [288, 200], rows: [24, 152], size: [144, 64], interpolation: area, segmentation: true}
outputs:
  throttle: {range: [0, 1], weight: 0.5}
  steer: {range: [-1, 1], weight: 5}
  brake: {range: [0, 1]}
network:
  normalisation: unit
  convolutions:
    - {filters: 16, kernel: 4, stride: 4}
    - {filters: 32, kernel: 3, stride: 2}
    - {filters: 32, kernel: 3, stride: 2}
  conv_lstms:
    - {filters: 16, kernel: 3}
  memory: false  # As published.
  inputs:
    speed: {range: [0, 11.11]}
    command: {classes: 4, embedding: 5}
  dense: [128, 64]
training:
  batch_size: 64
  epochs: 8
  batches_per_epoch: 3000
  learning_rate: 2.0e-3
  loss: mae
  schedule: cosine
  validation_frames: 3000
dagger: {frames: 25000, after_epochs: [2, 4, 6]}
