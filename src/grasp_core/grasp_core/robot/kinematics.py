"""Forward and inverse kinematics of a serial arm.

Joints are in rad, base first. Poses are (4, 4), in the base frame.
"""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot.matrices import compose, eliminate

Place = tuple[float, float, float]  # x and y (m) and yaw (rad), in the base frame

_DAMPING = 1e-6
_ITERATIONS = 6
_LINE_STEPS = 20


class Chain(NamedTuple):
    """Six or seven revolute joints, from the base to a tool frame."""

    origins: Floats  # (joints + 1, 4, 4): each link in the one before at angle 0, and then the tool
    axes: Floats  # (joints, 3): each joint's, in its own link
    #: The one of seven joints that stays put, so that a pose always gives the same posture; or -1.
    held: int


@compiled
def rotation(x: float, y: float, z: float) -> Floats:
    """The pose that turns by a rotation vector."""
    angle = np.sqrt(x * x + y * y + z * z)
    pose = np.eye(4)
    if angle > 0.0:
        x, y, z, cos, sin = x / angle, y / angle, z / angle, np.cos(angle), np.sin(angle)
        axis, skew = (x, y, z), ((0.0, -z, y), (z, 0.0, -x), (-y, x, 0.0))
        for i in range(3):
            for j in range(3):
                pose[i, j] = cos * (i == j) + sin * skew[i][j] + (1 - cos) * axis[i] * axis[j]
    return pose


@compiled
def displace(pose: Floats, change: Floats) -> Floats:
    """The pose after a move and a turn on the spot, (6,), both about the base's axes."""
    moved = compose(rotation(change[3], change[4], change[5]), pose)
    for i in range(3):
        moved[i, 3] = pose[i, 3] + change[i]
    return moved


@compiled
def difference(pose: Floats, goal: Floats) -> Floats:
    """The change, (6,), that displaces `pose` to `goal` by the shortest turn."""
    change, cos = np.zeros(6), -0.5
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        change[i] = goal[i, 3] - pose[i, 3]
        for axis in range(3):
            change[3 + i] += (pose[j, axis] * goal[k, axis] - pose[k, axis] * goal[j, axis]) / 2
            cos += pose[i, axis] * goal[i, axis] / 2
    sin = np.sqrt(change[3] ** 2 + change[4] ** 2 + change[5] ** 2)
    length = sin
    if cos < 0.0 and sin < 0.1:
        length = _axis_near_half_turn(pose, goal, cos, change)
    for i in range(3, 6):
        change[i] *= np.arctan2(sin, cos) / length if length > 1e-12 else 1.0
    return change


@compiled
def _axis_near_half_turn(pose: Floats, goal: Floats, cos: float, change: Floats) -> float:
    """Put the turn's axis into `change[3:]`, which holds its skew part, and return its length.

    The skew part vanishes at half a turn. The symmetric part is cos I + (1 - cos) axis axisᵀ.
    """
    outer, largest = np.zeros((3, 3)), 0
    for i in range(3):
        for j in range(3):
            for k in range(3):
                outer[i, j] += (goal[i, k] * pose[j, k] + goal[j, k] * pose[i, k]) / 2
        outer[i, i] -= cos
        if outer[i, i] > outer[largest, largest]:
            largest = i
    sign = -1.0 if change[3 + largest] < 0.0 else 1.0
    for i in range(3):
        change[3 + i] = sign * outer[largest, i]
    return float(np.sqrt(change[3] ** 2 + change[4] ** 2 + change[5] ** 2))


@compiled
def _append(frame: Floats, origins: Floats, link: int) -> None:
    """Move a pose on by one of a chain's origins."""
    for i in range(3):
        x, y, z = frame[i, 0], frame[i, 1], frame[i, 2]
        frame[i, 0] = frame[i, 1] = frame[i, 2] = 0.0
        for j in range(4):
            frame[i, j] += (
                x * origins[link, 0, j] + y * origins[link, 1, j] + z * origins[link, 2, j]
            )


@compiled
def _turn(frame: Floats, axes: Floats, joint: int, angle_rad: float) -> None:
    """Turn a pose about one of a chain's axes, by Rodrigues' formula."""
    a, b, c = axes[joint, 0], axes[joint, 1], axes[joint, 2]
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    for i in range(3):
        x, y, z = frame[i, 0], frame[i, 1], frame[i, 2]
        along = (1 - cos) * (x * a + y * b + z * c)
        frame[i, 0] = cos * x + sin * (y * c - z * b) + along * a
        frame[i, 1] = cos * y + sin * (z * a - x * c) + along * b
        frame[i, 2] = cos * z + sin * (x * b - y * a) + along * c


@compiled
def link_frames(joints: Floats, chain: Chain) -> Floats:
    """The poses of the base, each link and the tool, (joints + 2, 4, 4)."""
    origins, axes = chain.origins, chain.axes
    frames, frame = np.empty((len(axes) + 2, 4, 4)), np.eye(4)
    for link in range(len(frames)):
        if link:
            _append(frame, origins, link - 1)
        if 0 < link <= len(axes):
            _turn(frame, axes, link - 1, joints[link - 1])
        for i, j in np.ndindex(4, 4):
            frames[link, i, j] = frame[i, j]
    return frames


@compiled
def tool_pose(joints: Floats, chain: Chain) -> Floats:
    """The pose of the chain's tool frame."""
    frame, origins, axes = np.eye(4), chain.origins, chain.axes
    for joint in range(len(axes)):
        _append(frame, origins, joint)
        _turn(frame, axes, joint, joints[joint])
    _append(frame, origins, len(axes))
    return frame


@compiled
def tool_poses(joints: Floats, chain: Chain) -> Floats:
    """`tool_pose` for each row of `joints`."""
    poses = np.empty((len(joints), 4, 4))
    for row in range(len(joints)):
        pose = tool_pose(joints[row], chain)
        for i, j in np.ndindex(4, 4):
            poses[row, i, j] = pose[i, j]
    return poses


@compiled
def point_jacobian(frames: Floats, axes: Floats, point: Floats) -> Floats:
    """Linear and angular velocity at a point, (3,), per speed of each joint, (6, joints)."""
    result = np.zeros((6, len(axes)))
    for joint in range(len(axes)):
        for i in range(3):
            for j in range(3):
                result[3 + i, joint] += frames[joint + 1, i, j] * axes[joint, j]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            result[i, joint] = result[3 + j, joint] * (point[k] - frames[joint + 1, k, 3])
            result[i, joint] -= result[3 + k, joint] * (point[j] - frames[joint + 1, j, 3])
    return result


@compiled
def _moved_joint(column: int, held: int) -> int:
    return column + 1 if 0 <= held <= column else column


@compiled
def jacobian(frames: Floats, chain: Chain) -> Floats:
    """`point_jacobian` at the tool, for the six joints that move, (6, 6)."""
    slopes, result = point_jacobian(frames, chain.axes, frames[-1, :3, 3]), np.empty((6, 6))
    for row, column in np.ndindex(6, 6):
        result[row, column] = slopes[row, _moved_joint(column, chain.held)]
    return result


@compiled
def manipulability(joints: Floats, chain: Chain) -> float:
    """|det J| (m³), which is 0 at a singularity."""
    return eliminate(jacobian(link_frames(joints, chain), chain), np.empty((6, 0)))


@compiled
def manipulabilities(joints: Floats, chain: Chain) -> Floats:
    """`manipulability` for each row of `joints`."""
    return np.array([manipulability(row, chain) for row in joints])


@compiled
def solve(start: Floats, goal: Floats, chain: Chain) -> tuple[Floats, bool]:
    """Joints near `start` that put the tool at `goal`, and whether they do."""
    joints = start.copy()
    for _ in range(_ITERATIONS):
        frames = link_frames(joints, chain)
        error = difference(frames[-1], goal)
        if np.abs(error).max() < 1e-7:
            return joints, True
        slopes = jacobian(frames, chain)
        damped, weights = compose(slopes, slopes.T), error.reshape(6, 1)
        for i in range(6):
            damped[i, i] += _DAMPING
        eliminate(damped, weights)
        for column, row in np.ndindex(6, 6):
            joints[_moved_joint(column, chain.held)] += slopes[row, column] * weights[row, 0]
    return joints, False


def solve_along_line(start: Floats, goal: Floats, chain: Chain) -> tuple[Floats, bool]:
    """`solve` for a far goal: the joints after the tool has gone straight there from `start`."""
    joints, pose, found = start, tool_pose(start, chain), False
    for share in np.linspace(0, 1, _LINE_STEPS + 1)[1:]:
        joints, found = solve(joints, displace(pose, share * difference(pose, goal)), chain)
        if not found:
            break
    return joints, found


def pointing_down(yaw_rad: float) -> Floats:
    """The pose at the origin whose z points down, and whose `heading` is that yaw."""
    return np.asarray(rotation(0.0, 0.0, yaw_rad) * (-1, 1, -1, 1))


def heading(poses: Floats) -> Floats:
    """The yaw (rad) of poses (..., 4, 4): 0 when their y lies along the base's y."""
    return np.asarray(np.arctan2(-poses[..., 0, 1], poses[..., 1, 1]))
