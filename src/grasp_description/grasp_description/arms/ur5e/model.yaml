format: 1
title: Universal Robots UR5e
file: arm.urdf
flange: tool0
base_radius_m: 0.2                     # its upper arm stands out beside the base
