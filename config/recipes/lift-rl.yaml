# Reinforcement learning from pixels with no teacher.
method: sac
samples: 360000
worlds: 64
horizon: 80
buffer: 150000
batch: 256
replay: 24
learning_rate: 0.001
discount: 0.95
restyle_rate: 0.15
network: {hidden: 128}
sight: {replay: 1.5}
