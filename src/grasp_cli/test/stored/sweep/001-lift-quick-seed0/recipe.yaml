format: 1
method: distil
engine: mujoco
rules:
  name: cell
  joint_7_rad: 3.054
cell: {}
look: random
image_size: 32
crop: pick_area
sensor: rgb
generator: ''
stacked: false
observe:
  image: true
  position: true
  orientation: true
  opening: true
  closing: true
  holding: true
action:
  axes: 4
  move_m: 0.015
  turn_rad: 0.06
  step_mode: stream
  response: direct
  grip_steps: 1
  terminate: false
network:
  kind: keypoints
  channels: 4
  context_layers: 1
  hidden: 16
  glimpse: 4
  gripper_glimpse: 4
  presence: false
  without_depth: false
  grasp_maps: false
samples: 8
worlds: 4
actors: 0
horizon: 200
buffer: 50000
batch: 4
replay: 4.0
learning_rate: 0.008
discount: 0.99
teacher_share: 0.3
blunder_rate: 0.01
restyle_rate: 0.3
empty_share: 0.0
ppo:
  steps: 2048
  epochs: 10
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.0
  value: 0.5
  gradient: 0.5
sac:
  random_samples: 4096
  return_steps: 3
  target_share: 0.01
  temperature: 0.02
  entropy: -1.0
sight:
  buffer: 60000
  batch: 128
  replay: 1.0
  learning_rate: 0.004
rcan:
  channels: 16
  share: 0.5
  buffer: 20000
  batch: 16
  replay: 1.0
  learning_rate: 0.003
  colour: 10.0
  mask: 10.0
  depth: 10.0
  gan: 0.002
qtopt:
  scripted_share: 0.07
  epsilon: 0.15
  step_penalty: 0.01
  target_share: 0.01
  lag: 100
  truth: 1.0
  generator_share: 0.0
  save_buffer: false
  offline: ''
check:
  every: 0
  episodes: 20
checkpoint_s: 120.0
