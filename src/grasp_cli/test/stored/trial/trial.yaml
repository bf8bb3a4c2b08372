format: 1
protocol: grid
episodes: 2
seed: 0
attach: false
arguments: {}
