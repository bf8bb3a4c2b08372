"""What a joint target must respect."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot import robotiq
from grasp_core.robot.kinematics import tool_pose

#: The least height of the fingertips over the table while a calibration board is carried.
BOARD_CLEARANCE_M = 0.15
_HALF_WIDTH_M = robotiq.PAD_M[0] / 2
_HALF_SPAN_M = robotiq.STROKE_M / 2 + robotiq.PAD_M[1]

# The open fingers are widest at their knuckles, this far out and above the closed fingertips.
_KNUCKLE_M = (0.02, 0.076, 0.05)

# Where `margins` puts each limit, after the seven joints.
BOX, FLOOR, TILT = slice(7, 13), 13, 14
_BROKEN = (
    *(f"beyond the limit of joint {joint}" for joint in range(1, 8)),
    *("outside the workspace", "below the height floor", "tilted too far"),
)


class Walls(NamedTuple):
    """A tray's walls. They rise from a rectangle to the rim, whose height holds all around."""

    height_m: float = 0.0
    slope: float = 0.0
    x_m: float = 0.0
    y_m: float = 0.0
    cos: float = 1.0  # of its yaw
    sin: float = 0.0
    half_x_m: float = 0.0
    half_y_m: float = 0.0


class Limits(NamedTuple):
    """A cell's limits, as `Cell.limits` gives them. Heights are in the base frame."""

    tool: Floats  # link 7 to the grip point, (4, 4)
    tip_m: float  # grip point to the tips of the closed fingers
    joint_rad: Floats  # (7,), either way
    step_rad: Floats  # (7,), in one control period
    box_min_m: Floats
    box_max_m: Floats
    table_m: float  # or a tray's floor
    floor_m: float
    slow_below_m: float
    slow_step_m: float
    tilt_rad: float
    period_s: float
    walls: Walls

    def depths(self, joints: Floats) -> Floats:
        """How far (rad or m) past each limit the joints are, (10,); the box counts as one."""
        past = np.maximum(-margins(joints, self, self.floor_m), 0.0)
        return np.array([*past[:7], np.linalg.norm(past[BOX]), past[FLOOR], past[TILT]])

    def hold_pose(self, pose: Floats) -> bool:
        """Whether a pose of the grip point is inside the box and within the tilt."""
        inside = ((self.box_min_m < pose[:3, 3]) & (pose[:3, 3] < self.box_max_m)).all()
        return bool(inside and -pose[2, 2] > np.cos(self.tilt_rad))

    def broken_by(self, joints: Floats, allowed: Floats | float = 0.0) -> str:
        """The first limit that joints break by more than the `allowed` depths, in words, or ""."""
        broken = np.flatnonzero(~(self.depths(joints) <= allowed))
        return _BROKEN[broken[0]] if broken.size else ""


@compiled
def lowest_point(pose: Floats, limits: Limits) -> float:
    """The lowest height (m) that the fingertips reach at any opening, at a grip-point pose.

    Over a tray's wall it is less by the wall's height there, so the floor keeps them off it too.
    """
    lowest, walls = np.inf, limits.walls
    for across, along, back in ((_HALF_WIDTH_M, _HALF_SPAN_M, 0.0), _KNUCKLE_M):
        for a, b in ((across, along), (across, -along), (-across, along), (-across, -along)):
            c = limits.tip_m - back
            x = pose[0, 3] + a * pose[0, 0] + b * pose[0, 1] + c * pose[0, 2]
            y = pose[1, 3] + a * pose[1, 0] + b * pose[1, 1] + c * pose[1, 2]
            z = pose[2, 3] + a * pose[2, 0] + b * pose[2, 1] + c * pose[2, 2]
            lowest = np.minimum(lowest, z - wall_height(x, y, walls))  # keeps a NaN
        if not walls.height_m:
            break
    return float(lowest)


@compiled
def wall_height(x_m: float, y_m: float, walls: Walls) -> float:
    x, y = x_m - walls.x_m, y_m - walls.y_m
    beyond_x = abs(walls.cos * x + walls.sin * y) - walls.half_x_m
    beyond_y = abs(walls.cos * y - walls.sin * x) - walls.half_y_m
    return min(walls.slope * max(beyond_x, beyond_y, 0.0), walls.height_m)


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
