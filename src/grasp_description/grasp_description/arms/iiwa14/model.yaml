format: 1
title: KUKA LBR iiwa 14 R820
file: arm.urdf
flange: flange
drivers: [sunrisedds, ros2_control]
