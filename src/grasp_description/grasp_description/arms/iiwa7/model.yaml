format: 1
title: KUKA LBR iiwa 7 R800
file: arm.urdf
flange: flange
drivers: [sunrisedds, ros2_control]
