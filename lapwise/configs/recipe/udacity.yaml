# Behavioural cloning for the Udacity simulator, after Jeremy Shannon's recipe. Give it a recording with --data.
data:
  least_speed: 0.1
  side_camera_offset: 0.25
view: {frame_size: [320, 160], rows: [50, 140], blur: 3, size: [200, 66], interpolation: area, colour: yuv}
outputs:
  steering: {}
balancing: {flatten: resample}
augmentation:
  RandomBrightnessContrast: {brightness_limit: 0.11, contrast_limit: 0, p: 1}
  SideShadow: {p: 1}
  HorizonShift: {p: 1}
network:
  normalisation: symmetric
  convolutions:
    - {filters: 24, kernel: 5, stride: 2}
    - {filters: 36, kernel: 5, stride: 2}
    - {filters: 48, kernel: 5, stride: 2}
    - {filters: 64, kernel: 3}
    - {filters: 64, kernel: 3}
  dense: [100, 50, 10]
  activation: elu
  l2: 1.0e-5  # Shannon's 0.001 is for unscaled labels and 1,800 updates at a tenth of this learning rate.
training:
  batch_size: 32
  epochs: 8
  batches_per_epoch: 200
  learning_rate: 1.0e-3
  schedule: cosine
  patience: 5
  validation_frames: 1000
