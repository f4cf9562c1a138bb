# Deepest LSTM TinyPilotNet with real memory, tuned to drive well after minutes on two cores.
data:
  simulator: {frames: 120000, expert: {}}  # The default expert: v to 13, w within +-3.
view: {rows: [240, 480], size: [100, 50]}
outputs:
  v: {weight: 0.3}
  w: {}
sequences: {length: 50, warm_up: 2, blind_frames: 3}
balancing:
  tiers:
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
    - {filters: 8, kernel: 3, stride: 2}
    - {filters: 8, kernel: 3, stride: 2}
    - {filters: 8, kernel: 3, stride: 2}
  conv_lstms:
    - {filters: 8, kernel: 5}
    - {filters: 8, kernel: 5}
    - {filters: 8, kernel: 5}
  dense: [50, 10]
  activation: elu
training:
  batch_size: 200
  epochs: 10
  batches_per_epoch: 160
  learning_rate: 3.0e-3
  schedule: cosine
  gradient_clip: 0.5
  patience: 5
  validation_frames: 2000
