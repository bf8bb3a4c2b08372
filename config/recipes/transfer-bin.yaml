# The budget that `grasp transfer --task bin` gives each method.
base: bin-qtopt
network: {channels: 16}
samples: 72000
buffer: 40000
check: {every: 0}
qtopt: {scripted_share: 0.2}
rcan: {share: 1, buffer: 8000}
