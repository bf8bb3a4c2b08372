# The recipe of the shipped `bin` policy: the picker's ranking, learnt from simulated grasps.
method: outcomes
engine: mujoco
look: heavy
sensor: rgbd
action: {move_m: 0.25, turn_rad: 1.6, step_mode: settle}
network: {kind: ranker, channels: 24, hidden: 128}
samples: 60000
buffer: 200000
batch: 512
replay: 30
learning_rate: 0.003
checkpoint_s: 120
