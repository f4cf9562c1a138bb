# Predicts ten seconds of path, as five hypotheses, and the lane's lines, in the manner of openpilot's supercombo.
data:
  mirror: false
  validation_share: 0.01
  roads:
    frames: 240000
    roads: 200
    episode_frames: 80
    camera_error: {height_m: 0.02, pitch_rad: 0.002}
view: {frame_size: [582, 437], rows: [208, 268], size: [160, 40], interpolation: area}
outputs:
  path: {hypotheses: 5}
  lanes: {}
sequences: {length: 4}
network:
  normalisation: symmetric
  convolutions:
    - {filters: 16, kernel: 4, stride: 2}
    - {filters: 24, kernel: 3, stride: 2}
    - {filters: 32, kernel: 3, stride: 2}
    - {filters: 32, kernel: 3, skip: true}
  inputs:
    speed: {range: [0, 30]}
  dense: [128, 128]
  gru: 32
training:
  batch_size: 64
  epochs: 6
  batches_per_epoch: 2500
  learning_rate: 2.0e-3
  loss: mae
  schedule: cosine
  validation_frames: 2000
