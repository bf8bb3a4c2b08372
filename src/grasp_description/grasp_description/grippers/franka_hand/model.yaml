format: 1
title: Franka Hand
file: gripper.urdf
fingers: [left_finger, right_finger]
joints:
  panda_finger_joint1: [0.04, 0]       # wide open and shut; the other mimics it
stroke_m: 0.08
tip_m: 0.1123
pad_m: [0.018, 0.008, 0.018]
palm: {min_m: [-0.032, -0.104, 0], max_m: [0.032, 0.104, 0.066]}
knuckle: {min_m: [-0.0105, 0.043, 0.0584], max_m: [0.0105, 0.066, 0.0943]}
speed_m_s: [0.01, 0.1]
force_n: 20
action_server:
  kind: franka_gripper
  action: /panda_gripper/gripper_action
  joint: finger_joint1
  position: [0.04, 0]
