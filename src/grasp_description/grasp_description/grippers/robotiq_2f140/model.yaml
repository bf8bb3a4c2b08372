format: 1
title: Robotiq 2F-140
file: gripper.urdf
fingers: [left_finger, right_finger]
joints:
  finger_joint: [0, 0.7769]            # wide open and shut; the others mimic it
stroke_m: 0.14
tip_m: 0.2042
pad_m: [0.027, 0.0075, 0.065]
palm: {min_m: [-0.0375, -0.042, 0], max_m: [0.0375, 0.042, 0.09]}
knuckle: {min_m: [-0.0135, 0.0775, 0.115], max_m: [0.0135, 0.107, 0.165]}
keep_clear:
  - {min_m: [-0.0175, 0, 0.09], max_m: [0.0175, 0.0875, 0.135]}    # the inner knuckles
speed_m_s: [0.03, 0.25]
force_n: 10
robotiq_modbus: true
action_server:                         # ros2_robotiq_gripper's
  kind: gripper_controller
  action: /robotiq_gripper_controller/gripper_cmd
  joint: finger_joint
  position: [0, 0.695]
