"""What a joint target must respect."""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot.kinematics import Chain, tool_pose

#: The least height of the fingertips over the table while a calibration board is carried.
BOARD_CLEARANCE_M = 0.15

# Where `margins` puts each limit. The box has its three lower sides first.
BOX, FLOOR, TILT, JOINTS = slice(0, 6), 6, 7, 8
_BROKEN = ("outside the workspace", "below the height floor", "tilted too far")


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

    chain: Chain  # to the grip point
    tip_m: float  # grip point to the tips of the closed fingers
    stroke_m: float
    #: Where the gripper may touch down, (n, 3) from the grip point; mirrored in x and y as well.
    corners_m: Floats
    low_rad: Floats  # of each joint
    high_rad: Floats
    step_rad: Floats  # in one control period
    dexterous: float  # the manipulability under which steps shrink
    box_min_m: Floats
    box_max_m: Floats
    table_m: float  # or a tray's floor
    floor_m: float
    slow_below_m: float
    slow_step_m: float
    tilt_rad: float
    period_s: float
    walls: Walls

    @property
    def wrist_room_rad(self) -> float:
        """How far the last joint may turn from the middle of its range."""
        return float(self.high_rad[-1] - self.low_rad[-1]) / 2

    def wrist_rad(self, joints: Floats) -> Floats:
        """How far from there it is, for joints (..., joints), about the approach direction."""
        sense = np.sign(self.chain.axes[-1] @ self.chain.origins[-1, :3, 2])
        return np.asarray(sense * (joints[..., -1] - self.low_rad[-1] - self.wrist_room_rad))

    def inside_joint_limits(self, by_rad: float) -> Self:
        """The same limits, with each joint's range narrower at both ends."""
        return self._replace(low_rad=self.low_rad + by_rad, high_rad=self.high_rad - by_rad)

    def depths(self, joints: Floats) -> Floats:
        """How far (rad or m) joints are past each one's limit, the box, the floor and the tilt."""
        past = np.maximum(-margins(joints, self, self.floor_m), 0.0)
        return np.array([*past[JOINTS:], np.linalg.norm(past[BOX]), past[FLOOR], past[TILT]])

    def hold_pose(self, pose: Floats) -> bool:
        """Whether a pose of the grip point is inside the box and within the tilt."""
        inside = ((self.box_min_m < pose[:3, 3]) & (pose[:3, 3] < self.box_max_m)).all()
        return bool(inside and -pose[2, 2] > np.cos(self.tilt_rad))

    def broken_by(self, joints: Floats, allowed: Floats | float = 0.0) -> str:
        """The first limit that joints break by more than the `allowed` depths, in words, or ""."""
        broken = np.flatnonzero(~(self.depths(joints) <= allowed))
        if not broken.size:
            return ""
        if broken[0] < len(joints):
            return f"beyond the limit of joint {broken[0] + 1}"
        return _BROKEN[int(broken[0]) - len(joints)]


@compiled
def lowest_point(pose: Floats, limits: Limits) -> float:
    """The lowest height (m) that the gripper reaches at any opening, at a grip-point pose.

    Over a tray's wall it is less by the wall's height there, so the floor keeps it off the wall.
    """
    lowest, walls, corners = np.inf, limits.walls, limits.corners_m
    for corner in range(len(corners)):
        across, along, c = corners[corner, 0], corners[corner, 1], corners[corner, 2]
        for a, b in ((across, along), (across, -along), (-across, along), (-across, -along)):
            x = pose[0, 3] + a * pose[0, 0] + b * pose[0, 1] + c * pose[0, 2]
            y = pose[1, 3] + a * pose[1, 0] + b * pose[1, 1] + c * pose[1, 2]
            z = pose[2, 3] + a * pose[2, 0] + b * pose[2, 1] + c * pose[2, 2]
            lowest = np.minimum(lowest, z - wall_height(x, y, walls))  # keeps a NaN
    return float(lowest)


@compiled
def wall_height(x_m: float, y_m: float, walls: Walls) -> float:
    x, y = x_m - walls.x_m, y_m - walls.y_m
    beyond_x = abs(walls.cos * x + walls.sin * y) - walls.half_x_m
    beyond_y = abs(walls.cos * y - walls.sin * x) - walls.half_y_m
    return min(walls.slope * max(beyond_x, beyond_y, 0.0), walls.height_m)


@compiled
def margins(joints: Floats, limits: Limits, floor_m: float) -> Floats:
    """The distance to each limit, in rad or m; negative past it."""
    pose = tool_pose(joints, limits.chain)
    result = np.empty(JOINTS + len(joints))
    for i in range(len(joints)):
        result[JOINTS + i] = np.minimum(
            joints[i] - limits.low_rad[i], limits.high_rad[i] - joints[i]
        )
    for i in range(3):
        result[i] = pose[i, 3] - limits.box_min_m[i]
        result[3 + i] = limits.box_max_m[i] - pose[i, 3]
    result[FLOOR] = lowest_point(pose, limits) - floor_m
    result[TILT] = limits.tilt_rad - np.arctan2(np.hypot(pose[0, 2], pose[1, 2]), -pose[2, 2])
    return result
