"""How the gripper starts to rise. A stiff arm stops if an object jams, and these moves free it."""

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.collision.bin_model import BinModel
from grasp_core.tasks.proposals import Proposals

#: A pad that closes on a slope wedges the object against the floor. Rising meanwhile prevents that,
#: but a low or round object may then slip out. So the ranking chooses among three rises.
USUAL, FAST, LATE = RISES = range(3)
_USUAL_M_S, _FOR_HEIGHTS_M, _FAST_M_S = (0.025, 0.08), (0.016, 0.036), 0.11
_HEAD_STARTS_S = np.array([0.15, 0.15, 0.02])
# An object that is lifted straight up along a wall may tilt, and jam between it and a pad.
_DRIFT, _DRIFT_WITHIN_M = 0.33, (0.07, 0.11)


def set_rises(proposals: Proposals, rises: Ints, heights_m: Floats) -> None:
    """Give each proposal one of `RISES`. `heights_m` are their objects' tops over the floor."""
    usual_m_s = np.interp(heights_m, _FOR_HEIGHTS_M, _USUAL_M_S)
    proposals["rise_m_s"] = np.where(rises == USUAL, usual_m_s, _FAST_M_S)
    proposals["head_start_s"] = _HEAD_STARTS_S[rises]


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
