# The shipped planner, which has only seen roads from a car, learns a truck's camera from GPS-labelled driving.
# The driver and the kind of road stay the same, so the camera is all that differs.
brain: planner
roads:
  vehicle: {preset: truck}
  gps: {rate_hz: 5, noise_m: 0.3, drift_m: 1.5}
  episode_frames: 600
  recovery: false
minutes: [1, 3, 10]
recipe:
  data: {validation_share: 0.05}
  training: {epochs: 3, batches_per_epoch: 500, validation_frames: 600}
