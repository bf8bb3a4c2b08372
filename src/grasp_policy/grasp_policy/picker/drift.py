"""Which way the gripper starts to rise. A stiff arm stops if an object jams against a wall."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.collision.bin_model import BinModel

# An object that is lifted straight up along a wall may tilt, and jam between it and a pad.
_DRIFT, _DRIFT_WITHIN_M = 0.33, (0.07, 0.11)


def drifts(model: BinModel, poses: Floats, aways: Floats) -> Floats:
    """Back along each approach, and away from any wall that the gripper or its object is near.

    `aways`, (n, 2), point from the walls that each object may lie against.
    """
    local_m, backs = model.local(poses[:, :2, 3]), poses[:, :2, 2] / poses[:, 2:3, 2] @ model.axes
    near = np.interp(model.half_m - np.abs(local_m), _DRIFT_WITHIN_M, (1, 0))
    near *= model.rim_m > model.floor_m
    wanted = _DRIFT * (aways @ model.axes - np.sign(local_m) * near).clip(-1, 1)
    own = np.where(backs * np.sign(wanted) < np.abs(wanted), wanted, backs)
    return np.asarray(own @ model.axes.T)
