"""Forward and inverse kinematics. Joints are (7,) in rad; poses are (4, 4) in the base frame."""

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot.iiwa import JOINT_AXES, JOINT_HEIGHT_M
from grasp_core.robot.matrices import compose, eliminate

Place = tuple[float, float, float]  # x and y (m) and yaw (rad), in the base frame

# Joint 3 stays put: the elbow cannot drift, and a pose always gives the same posture.
_MOVED = (0, 1, 3, 4, 5, 6)
_DAMPING = 1e-6
_ITERATIONS = 6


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
def _next_link(frame: Floats, link: int, joint_rad: float) -> None:
    """Move a pose on from the link before."""
    axis = 2 if JOINT_AXES[link, 2] else 1
    a, b, angle = (axis + 1) % 3, (axis + 2) % 3, joint_rad * JOINT_AXES[link, axis]
    cos, sin = np.cos(angle), np.sin(angle)
    for i in range(3):
        frame[i, 3] += JOINT_HEIGHT_M[link] * frame[i, 2]
        one, other = frame[i, a], frame[i, b]
        frame[i, a], frame[i, b] = cos * one + sin * other, cos * other - sin * one


@compiled
def link_frames(joints: Floats) -> Floats:
    """The base's and the seven links' poses, (8, 4, 4). Link 7's origin is the wrist centre."""
    frames, frame = np.empty((8, 4, 4)), np.eye(4)
    for link in range(8):
        if link:
            _next_link(frame, link - 1, joints[link - 1])
        for i, j in np.ndindex(4, 4):
            frames[link, i, j] = frame[i, j]
    return frames


@compiled
def tool_pose(joints: Floats, tool: Floats) -> Floats:
    """The pose of the frame `tool`, which is fixed in link 7."""
    frame = np.eye(4)
    for link in range(7):
        _next_link(frame, link, joints[link])
    return compose(frame, tool)


@compiled
def tool_poses(joints: Floats, tool: Floats) -> Floats:
    """`tool_pose` for joints of shape (n, 7)."""
    poses = np.empty((len(joints), 4, 4))
    for row in range(len(joints)):
        pose = tool_pose(joints[row], tool)
        for i, j in np.ndindex(4, 4):
            poses[row, i, j] = pose[i, j]
    return poses


@compiled
def point_jacobian(frames: Floats, point: Floats) -> Floats:
    """Linear and angular velocity at a point, (3,), per speed of each joint, (6, 7)."""
    result = np.zeros((6, 7))
    for joint in range(7):
        for i in range(3):
            for j in range(3):
                result[3 + i, joint] += frames[joint + 1, i, j] * JOINT_AXES[joint, j]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            result[i, joint] = result[3 + j, joint] * (point[k] - frames[joint + 1, k, 3])
            result[i, joint] -= result[3 + k, joint] * (point[j] - frames[joint + 1, j, 3])
    return result


@compiled
def jacobian(frames: Floats, pose: Floats) -> Floats:
    """`point_jacobian` at a pose, for each joint but the third, (6, 6)."""
    slopes, result = point_jacobian(frames, pose[:3, 3]), np.empty((6, 6))
    for column, joint in enumerate(_MOVED):
        for row in range(6):
            result[row, column] = slopes[row, joint]
    return result


@compiled
def solve(start: Floats, goal: Floats, tool: Floats) -> tuple[Floats, bool]:
    """Joints near `start` that put the tool at `goal`, and whether they do."""
    joints = start.copy()
    for _ in range(_ITERATIONS):
        frames = link_frames(joints)
        pose = compose(frames[7], tool)
        error = difference(pose, goal)
        if np.abs(error).max() < 1e-7:
            return joints, True
        slopes = jacobian(frames, pose)
        damped, weights = compose(slopes, slopes.T), error.reshape(6, 1)
        for i in range(6):
            damped[i, i] += _DAMPING
        eliminate(damped, weights)
        for column, joint in enumerate(_MOVED):
            for row in range(6):
                joints[joint] += slopes[row, column] * weights[row, 0]
    return joints, False


def pointing_down(yaw_rad: float) -> Floats:
    """The pose at the origin whose z points down, and whose `heading` is that yaw."""
    return np.asarray(rotation(0.0, 0.0, yaw_rad) * (-1, 1, -1, 1))


def heading(poses: Floats) -> Floats:
    """The yaw (rad) of poses (..., 4, 4): 0 when their y lies along the base's y."""
    return np.asarray(np.arctan2(-poses[..., 0, 1], poses[..., 1, 1]))
