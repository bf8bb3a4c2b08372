"""A scene is one row of numbers: all that moves in a world, at one instant.

It starts with seven joints (rad); an arm of six leaves the last at 0.
A tray's scene has the position and quaternion of each further object after those of the first.
"""

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell

OPENING = 7  # m between the pads
OBJECT_POSITION = slice(8, 11)  # m, base frame
OBJECT_HEIGHT = 10
OBJECT_QUATERNION = slice(11, 15)  # w, x, y, z
OBJECTS = slice(8, None)
SIZE = 15
#: An object that takes no part lies at least this far along y (m), out of every camera's sight.
ABSENT_M = 100.0


def joints(cell: Cell) -> slice:
    return slice(0, cell.robot.joint_count)


def make_scenes(joints_rad: Floats, opening_m: Floats | float, poses: Floats) -> Floats:
    """Scenes (..., size) from joints (..., joints) and the objects' poses (..., 7 × objects)."""
    scenes = np.zeros((*poses.shape[:-1], OBJECTS.start + poses.shape[-1]))
    scenes[..., : joints_rad.shape[-1]], scenes[..., OPENING] = joints_rad, opening_m
    scenes[..., OBJECTS] = poses
    return scenes


def size(cell: Cell) -> int:
    return OBJECTS.start + 7 * cell.task.object_count


def object_poses(scenes: Floats) -> Floats:
    """Each object's position and quaternion, (..., objects, 7)."""
    return scenes[..., OBJECTS].reshape(
        *scenes.shape[:-1], (scenes.shape[-1] - OBJECTS.start) // 7, 7
    )


def is_absent(poses: Floats) -> Bools:
    """For objects' poses, (..., 7)."""
    return np.asarray(poses[..., 1] > ABSENT_M / 2)


def take_away(poses: Floats, which: Bools) -> None:
    """Make some of the objects' poses, (..., objects, 7), absent ones, each at its own place."""
    places = np.full(poses[..., :2].shape, ABSENT_M)
    places[..., 0] = np.arange(poses.shape[-2])
    poses[..., :2] = np.where(which[..., None], places, poses[..., :2])


def without_object(scenes: Floats) -> Floats:
    """The same scenes with the object far out of every camera's sight."""
    empty = scenes.copy()
    empty[..., OBJECT_POSITION] = 0.0, ABSENT_M, 0.0
    return empty


def cube_yaw(scenes: Floats) -> Floats:
    """The yaw (rad) of a cube's sides, within ±45°, whichever face it lies on."""
    w, x, y, z = np.moveaxis(scenes[..., OBJECT_QUATERNION], -1, 0)
    axes = np.array(
        [
            1 - 2 * (y * y + z * z) + 2j * (x * y + w * z),
            2 * (x * y - w * z) + 1j * (1 - 2 * (x * x + z * z)),
        ]
    )
    return np.asarray(np.angle((axes**4).sum(axis=0)) / 4)
