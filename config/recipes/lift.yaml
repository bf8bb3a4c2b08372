# The recipe of the shipped `lift` policy.
look: camouflaged
samples: 640000
buffer: 120000
replay: 3
learning_rate: 0.003
teacher_share: 0.1
empty_share: 0.08
odd_size_share: 0.3
network:
  channels: 24
  context_layers: 2
  glimpse: 20
  gripper_glimpse: 32
  hidden: 256
on_warp: {worlds: 512}
