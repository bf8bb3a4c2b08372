# QT-Opt from raw images, with no teacher.
base: bin
method: qtopt
action: {terminate: true}
network: {kind: q, channels: 16, hidden: 128}
samples: 300000
worlds: 128
buffer: 100000
batch: 64
replay: 4
learning_rate: 0.002
discount: 0.9
restyle_rate: 0.5
checkpoint_s: 900
