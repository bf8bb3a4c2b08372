# The recipe of the shipped `lift` policy.
samples: 340000
buffer: 120000
replay: 3
learning_rate: 0.003
teacher_share: 0.1
network:
  channels: 32
  context_layers: 2
  keypoints: 6
  hidden: 256
