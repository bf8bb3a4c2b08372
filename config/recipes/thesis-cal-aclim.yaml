# The calibrated camera pose, and no yaw.
base: thesis-cal
action: {axes: 3}
