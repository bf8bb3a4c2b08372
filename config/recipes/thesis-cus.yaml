# The hand-measured camera pose.
base: thesis
cell:
  camera:
    position_m: [1.45, 0.0, 0.85]
    rotation: [[0, 0.580057, -0.814576], [1, 0, 0], [0, -0.814576, -0.580057]]
