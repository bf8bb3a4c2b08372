# The recipe of the shipped `bin-maps` policy: top-down grasps from maps that a network draws.
method: maps
look: heavy
sensor: rgbd
image_size: 120
action: {move_m: 0.25, turn_rad: 1.6, step_mode: settle}
network: {kind: maps, channels: 32, without_depth: true}
samples: 150000
worlds: 64
buffer: 20000
batch: 32
replay: 4
learning_rate: 0.004
checkpoint_s: 300
on_warp: {worlds: 256}
