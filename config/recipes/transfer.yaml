# The budget that `grasp transfer` gives each method.
samples: 64000
replay: 3
empty_share: 0.04
