# PilotNet with the layers and settings that JdeRobot published in 2021. A whole training takes many hours.
data:
  simulator: {frames: 17000}
  validation_share: 0.3
view: {rows: [240, 480], size: [200, 66]}
outputs: {v: {}, w: {}}
balancing:
  tiers:
    - {when: "|w| >= 1", copies: 15}
    - {when: "|w| >= 2", copies: 5}
    - {when: "v <= 2", copies: 10}
augmentation:
  RandomBrightnessContrast: {}
  HueSaturationValue: {}
  FancyPCA: {}
  RandomGamma: {}
  # The defaults of the albumentations of that time.
  GaussianBlur: {blur_limit: [3, 7], sigma_limit: [0.8, 1.4]}
  GaussNoise: {std_range: [0.012, 0.028]}
network:
  input_batch_norm: true
  convolutions:
    - {filters: 24, kernel: 5, stride: 2}
    - {filters: 36, kernel: 5, stride: 2}
    - {filters: 48, kernel: 5, stride: 2}
    - {filters: 64, kernel: 3}
    - {filters: 64, kernel: 3}
  padding: same
  dense: [1164, 100, 50, 10]
training: {batch_size: 50, epochs: 100, learning_rate: 1.0e-4, patience: 20}
