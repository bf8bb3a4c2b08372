# The recipe of the shipped `lift` policy.
look: heavy
samples: 640000
buffer: 120000
replay: 3
learning_rate: 0.003
teacher_share: 0.1
empty_share: 0.04
network:
  channels: 24
  glimpse: 20
  gripper_glimpse: 32
  hidden: 256
on_warp: {worlds: 512}
