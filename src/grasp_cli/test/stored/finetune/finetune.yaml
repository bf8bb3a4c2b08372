format: 1
attempts: 4
seed: 0
on: rehearsal
arguments: {}
tuning:
  check: 50
  every: 25
  samples: 8
  learning_rate: 0.0005
  real_share: 0.5
  patience: 4
