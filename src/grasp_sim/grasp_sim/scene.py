"""A scene is one row of numbers: all that moves in a world, at one instant."""

import numpy as np

from grasp_core.arrays import Floats

JOINTS = slice(0, 7)  # rad
OPENING = 7  # m between the pads
OBJECT_POSITION = slice(8, 11)  # m, base frame
OBJECT_HEIGHT = 10
OBJECT_QUATERNION = slice(11, 15)  # w, x, y, z
SIZE = 15


def without_object(scenes: Floats) -> Floats:
    """The same scenes with the object far out of every camera's sight."""
    empty = scenes.copy()
    empty[..., OBJECT_POSITION] = 0.0, 100.0, 0.0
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
