format: 1
title: Robotiq 2F-85
file: gripper.urdf
fingers: [left_finger, right_finger]
joints:
  finger_joint: [0, 0.80115]           # wide open and shut; the others mimic it
stroke_m: 0.085
tip_m: 0.1493
pad_m: [0.022, 0.00635, 0.0375]
palm: {min_m: [-0.0375, -0.042, 0], max_m: [0.0375, 0.042, 0.09]}
knuckle: {min_m: [-0.0135, 0.0455, 0.0878], max_m: [0.0135, 0.0735, 0.1118]}
keep_clear:
  - {min_m: [-0.0175, 0, 0.09], max_m: [0.0175, 0.0375, 0.1028]}   # the inner knuckles
speed_m_s: [0.02, 0.15]
force_n: 20
robotiq_modbus: true
action_server:                         # ros2_robotiq_gripper's
  kind: gripper_controller
  action: /robotiq_gripper_controller/gripper_cmd
  joint: robotiq_85_left_knuckle_joint
  position: [0, 0.7929]
