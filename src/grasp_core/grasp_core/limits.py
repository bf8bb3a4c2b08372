"""What a joint target must respect."""

from typing import NamedTuple

import numpy as np

from grasp_core import robotiq
from grasp_core.arrays import Floats, compiled
from grasp_core.kinematics import tool_pose

#: The least height of the fingertips over the table while a calibration board is carried.
BOARD_CLEARANCE_M = 0.15
_HALF_WIDTH_M = robotiq.PAD_M[0] / 2
_HALF_SPAN_M = robotiq.STROKE_M / 2 + robotiq.PAD_M[1]

# Where `margins` puts each limit, after the seven joints.
BOX, FLOOR, TILT = slice(7, 13), 13, 14
_BROKEN = (
    *(f"beyond the limit of joint {joint}" for joint in range(1, 8)),
    *("outside the workspace", "below the height floor", "tilted too far"),
)


class Limits(NamedTuple):
    """A cell's limits, as `Cell.limits` gives them. Heights are in the base frame."""

    tool: Floats  # link 7 to the grip point, (4, 4)
    tip_m: float  # grip point to the tips of the closed fingers
    joint_rad: Floats  # (7,), either way
    step_rad: Floats  # (7,), in one control period
    box_min_m: Floats
    box_max_m: Floats
    table_m: float
    floor_m: float
    slow_below_m: float
    slow_step_m: float
    tilt_rad: float
    period_s: float

    def depths(self, joints: Floats) -> Floats:
        """How far (rad or m) past each limit the joints are, (10,); the box counts as one."""
        past = np.maximum(-margins(joints, self, self.floor_m), 0.0)
        return np.array([*past[:7], np.linalg.norm(past[BOX]), past[FLOOR], past[TILT]])

    def broken_by(self, joints: Floats, allowed: Floats | float = 0.0) -> str:
        """The first limit that joints break by more than the `allowed` depths, in words, or ""."""
        broken = np.flatnonzero(~(self.depths(joints) <= allowed))
        return _BROKEN[broken[0]] if broken.size else ""


@compiled
def lowest_point(pose: Floats, limits: Limits) -> float:
    """The lowest height (m) that the fingertips reach at any opening, at a grip-point pose."""
    sideways = _HALF_WIDTH_M * abs(pose[2, 0]) + _HALF_SPAN_M * abs(pose[2, 1])
    return float(pose[2, 3] + limits.tip_m * pose[2, 2] - sideways)


@compiled
def margins(joints: Floats, limits: Limits, floor_m: float) -> Floats:
    """The distance to each limit, (15,), in rad or m; negative past it."""
    pose = tool_pose(joints, limits.tool)
    result = np.empty(15)
    for i in range(7):
        result[i] = limits.joint_rad[i] - abs(joints[i])
    for i in range(3):
        result[7 + i] = pose[i, 3] - limits.box_min_m[i]
        result[10 + i] = limits.box_max_m[i] - pose[i, 3]
    result[FLOOR] = lowest_point(pose, limits) - floor_m
    result[TILT] = limits.tilt_rad - np.arctan2(np.hypot(pose[0, 2], pose[1, 2]), -pose[2, 2])
    return result
