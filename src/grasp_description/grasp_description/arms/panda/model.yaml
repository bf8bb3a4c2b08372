format: 1
title: Franka Emika Panda
file: arm.urdf
flange: panda_link8
