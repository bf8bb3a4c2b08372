# The recipe of the shipped `bin` policy: the picker's ranking, learnt from simulated grasps.
method: outcomes
engine: mujoco
look: heavy
sensor: rgbd
action: {move_m: 0.25, turn_rad: 1.6, step_mode: settle}
network: {kind: ranker, channels: 16, hidden: 64}
samples: 6200
buffer: 200000
batch: 128
replay: 18
learning_rate: 0.004
checkpoint_s: 120
