# The hand-measured camera pose, and a limit on joint 7.
base: thesis-cus
rules: {joint_7_rad: 1.83}
