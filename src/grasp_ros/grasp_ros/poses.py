"""Poses as messages and as (4, 4) matrices."""

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats


def pose_message(pose: Floats) -> Pose:
    position = Point(**dict(zip("xyz", pose[:3, 3].tolist(), strict=True)))
    turn = dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat().tolist(), strict=True))
    return Pose(position=position, orientation=Quaternion(**turn))


def pose_matrix(message: Pose) -> Floats:
    """(4, 4); all NaN unless the message holds a unit quaternion."""
    turn, pose = [getattr(message.orientation, axis) for axis in "xyzw"], np.eye(4)
    if not abs(np.linalg.norm(turn) - 1) < 1e-3:
        return pose * np.nan
    pose[:3, :3] = Rotation.from_quat(turn).as_matrix()
    pose[:3, 3] = [getattr(message.position, axis) for axis in "xyz"]
    return pose
