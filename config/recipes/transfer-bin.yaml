# The budget that `grasp transfer --task bin` gives each method.
base: bin-qtopt
samples: 120000
buffer: 60000
check: {every: 0}
qtopt: {scripted_share: 0.2}
rcan: {share: 1, buffer: 8000}
