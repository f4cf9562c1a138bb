# The fastest brain: a band round the horizon, where the bends show, and its own last two commands.
data:
  mirror: false  # The camera is off centre, so a mirrored frame would teach a line 4 cm wrong.
  validation_share: 0.02
  simulator:
    frames: 400000
    circuits: 400
    episode_frames: 40
    latency_ms: [0, 60]
    looks:
      standard: 10
      white_line: 2
      no_line: 2
      no_walls: 1.5
      no_line_no_walls: 1.5
      white_road: 1.5
      white_road_no_line: 1.5
    camera_error: {left_m: 0.005, height_m: 0.002, pitch_rad: 0.0015}
    perturbation: {start_offset_m: 0.3, start_turn_rad: 0.15, steering_noise: 1.8, speed_noise: 0.15}
    expert: &racing
      top_speed: 24
      top_turn_rate: 7.1
      cornering_rate: 3.5
      foresight_m: 6
      delay_s: 0.056
      spread_s: 0.05
      natural_frequency: 6.5
      damping: 0.87
      caution: 0.5
      tolerance: 0.04
      in_flight_s: [0.029, 0.035]
    expert_without_line:
      <<: *racing
      top_speed: 14
      cornering_rate: 3
      natural_frequency: 4.5
view: {rows: [208, 288], size: [160, 40], interpolation: area}
outputs:
  v: {range: [0, 24], weight: 0.35}
  w: {range: [-7.1, 7.1]}
augmentation:
  GaussianBlur: {blur_limit: [3, 3], sigma_limit: [0.3, 0.6], p: 0.2}
  GaussNoise: {std_range: [0.005, 0.025], p: 0.3}
network:
  normalisation: symmetric
  convolutions:
    - {filters: 16, kernel: 4, stride: 2}
    - {filters: 24, kernel: 3, stride: 2}
    - {filters: 40, kernel: 3, stride: 2}
  last_commands: 2
  dense: [80, 96, 64]
training:
  batch_size: 128
  epochs: 8
  batches_per_epoch: 1900
  learning_rate: 2.0e-3
  loss: mae
  schedule: cosine
  validation_frames: 4000
  validation_laps: 14
dagger: {frames: 30000, after_epochs: [2, 4, 5, 6]}
