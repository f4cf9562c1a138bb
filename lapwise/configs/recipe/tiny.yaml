# The 63-parameter Udacity net of xslittlegrass. It sees only saturation, so it needs a grey road among colours.
data:
  least_speed: 0.1
  side_camera_offset: 0.3
view: {frame_size: [320, 160], size: [32, 16], interpolation: area, colour: saturation}
outputs:
  steering: {}
network:
  normalisation: symmetric
  convolutions:
    - {filters: 2, kernel: 3}
  pool: 4
  dropout: 0.25
training: {batch_size: 128, epochs: 10, batches_per_epoch: 60, learning_rate: 1.0e-2, schedule: cosine}
