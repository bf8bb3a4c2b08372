"""Data-sheet facts of the KUKA LBR iiwa 14 R820."""

import numpy as np

JOINT_NAMES = tuple(f"lbr_A{i}" for i in range(1, 8))
RANGE_DEG = (170, 120, 170, 120, 170, 120, 175)
SPEED_RAD_S = np.radians([85.0, 85.0, 100.0, 75.0, 130.0, 135.0, 135.0])
TORQUE_NM = (320, 320, 176, 176, 110, 40, 40)
STANDARD_FLANGE_M = 0.126
CABINET_CYCLE_S = 0.01

# At the zero pose all link frames are parallel to the base, each this far above its parent.
JOINT_HEIGHT_M = np.array([0.0, 0.36, 0.0, 0.42, 0.0, 0.40, 0.0])
JOINT_AXES = np.array(
    [[0, 0, 1], [0, 1, 0], [0, 0, 1], [0, -1, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1]], dtype=float
)
