# A working policy in under a minute on two cores.
samples: 21000
batch: 64
learning_rate: 0.008
