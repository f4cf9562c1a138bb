# PilotNet, tuned to drive well after minutes on two cores.
data:
  simulator: {frames: 60000, expert: {}}  # The default expert: v to 13, w within +-3.
view: {rows: [240, 480], size: [200, 66]}
outputs:
  v: {weight: 0.3}
  w: {}
balancing:
  tiers:
    - {when: "|w| > 1", copies: 1}
    - {when: "|w| > 2", copies: 1}
    - {when: "v < 2", copies: 1}
augmentation:
  RandomBrightnessContrast: {brightness_limit: 0.12}
  HueSaturationValue: {hue_shift_limit: 8}
  FancyPCA: {}
  RandomGamma: {}
  GaussianBlur: {blur_limit: [3, 3], sigma_limit: [0.3, 0.9]}
  GaussNoise: {std_range: [0.01, 0.05]}
network:
  convolutions:
    - {filters: 24, kernel: 5, stride: 2}
    - {filters: 36, kernel: 5, stride: 2}
    - {filters: 48, kernel: 5, stride: 2}
    - {filters: 64, kernel: 3}
    - {filters: 64, kernel: 3}
  dense: [100, 50, 10]
training:
  batch_size: 32
  epochs: 10
  batches_per_epoch: 300
  learning_rate: 1.0e-3
  schedule: cosine
  patience: 5
  validation_frames: 1000
