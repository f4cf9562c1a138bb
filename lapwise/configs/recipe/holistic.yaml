# Predicts Zenseact's holistic path, 17 points out to 165 m, from one frame. It is small so that fleets take minutes.
data:
  mirror: false
  fleet: {}
view: {frame_size: [582, 437], rows: [214, 262], size: [64, 24], interpolation: area}
outputs:
  holistic_path: {}
network:
  convolutions:
    - {filters: 16, kernel: 4, stride: 4}
    - {filters: 32, kernel: 3, stride: 2}
  dense: [64, 64]
  activation: elu  # It takes the high learning rate that averaging needs better than ReLU does.
training: {batch_size: 32, epochs: 40, learning_rate: 8.0e-3, loss: mae, schedule: cosine}
