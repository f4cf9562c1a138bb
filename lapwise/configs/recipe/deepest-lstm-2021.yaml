# Deepest LSTM TinyPilotNet as JdeRobot published it in 2021: nothing carries over from frame to frame.
data:
  simulator: {frames: 22000}
  validation_share: 0.3
view: {rows: [240, 480], size: [100, 50]}
outputs: {v: {}, w: {}}
sequences: {length: 50}
balancing:
  copies_for_each_frame: true
  tiers:  # Published on scaled labels; these are the same bounds for v in -0.6..13 and w in +-3.
    - {when: "|w| >= 1.2", copies: 1}
    - {when: "|w| >= 1.8", copies: 1}
    - {when: "v <= 2.1", copies: 1}
augmentation:
  RandomBrightnessContrast: {}
  HueSaturationValue: {}
  FancyPCA: {}
  RandomGamma: {}
  GaussianBlur: {blur_limit: [3, 7], sigma_limit: [0.8, 1.4]}
network:
  convolutions:
    - {filters: 8, kernel: 3, stride: 2}
    - {filters: 8, kernel: 3, stride: 2}
    - {filters: 8, kernel: 3, stride: 2}
  dropout: 0.2
  conv_lstms:
    - {filters: 8, kernel: 5}
    - {filters: 8, kernel: 5}
    - {filters: 8, kernel: 5}
  memory: false
  gates: hard_sigmoid
  dense: [50, 10]
training: {batch_size: 50, epochs: 100, learning_rate: 1.0e-4, patience: 20}
