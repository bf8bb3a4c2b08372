# The control run: a policy that still lifts is not using its camera.
gain: [0, 0, 0]
noise: 0
