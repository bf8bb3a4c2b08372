# A working policy in about a minute on two cores.
samples: 48000
