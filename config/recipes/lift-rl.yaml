# Reinforcement learning from pixels with no teacher.
method: sac
samples: 200000
worlds: 64
horizon: 80
buffer: 150000
batch: 256
replay: 24
learning_rate: 0.001
discount: 0.95
blunder_rate: 0.1
restyle_rate: 0.15
network: {hidden: 128}
sac: {entropy: -0.5}
sight: {replay: 1.5}
on_warp: {worlds: 512, batch: 512, learning_rate: 0.0015, sight: {batch: 192, learning_rate: 0.005}}
