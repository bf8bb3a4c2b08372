# QT-Opt from raw images, with no teacher.
base: bin-maps
method: qtopt
look: random
sensor: rgb
action: {terminate: true}
network: {kind: q, channels: 24, hidden: 128, without_depth: false, grasp_maps: true}
samples: 240000
worlds: 128
buffer: 60000
batch: 64
replay: 4
learning_rate: 0.002
discount: 0.96
restyle_rate: 0.5
check: {every: 30000, episodes: 100}
checkpoint_s: 600
