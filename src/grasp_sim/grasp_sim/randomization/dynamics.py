"""Random physics for each episode: the cube, its place, friction and the arm's response."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grasp_core.arrays import Records
from grasp_core.cell import Cell
from grasp_core.tasks.success import SIZE_SHARE


def device_fields(cell: Cell) -> list[Any]:
    """What the records of all tasks' worlds have in common."""
    return [
        ("joints", "f8", cell.robot.joint_count),
        ("table_friction", "f8"),
        ("pad_friction", "f8"),
        ("acceleration_rad_s2", "f8"),
        ("command_delay", "i8"),  # in cycles
        ("finger_speed_m_s", "f8"),
    ]


def cube_dynamics(cell: Cell) -> np.dtype[np.void]:
    """The record of a cube's world. `place` is the cube's x and y (m) and yaw (rad)."""
    cube = ("place", "f8", 3), ("half_size_m", "f8", 3), ("mass_kg", "f8")
    return np.dtype([*device_fields(cell), *cube])


def draw_dynamics(cell: Cell, rng: np.random.Generator, count: int, spread: float = 1.0) -> Records:
    """`count` records of `cube_dynamics`. With `spread` 0 only the cube's place is random."""

    def around(*shape: int) -> NDArray[np.float64]:
        return spread * rng.uniform(-1, 1, (count, *shape))

    drawn = np.zeros(count, cube_dynamics(cell))
    drawn["place"][:, :2] = cell.object.in_area(rng.uniform(-1, 1, (count, 2)))
    drawn["place"][:, 2] = rng.uniform(-np.pi, np.pi, count)
    drawn["joints"] = cell.home + 0.015 * around(len(cell.home))
    drawn["half_size_m"] = cell.object.size_m / 2 * (1 + SIZE_SHARE * around(3))
    volume = 8 * drawn["half_size_m"].prod(axis=1)
    drawn["mass_kg"] = cell.object.density_kg_m3 * volume * 2.5 ** around()
    drawn["table_friction"] = 0.5 + 0.25 * around()
    drawn["pad_friction"] = 0.75 + 0.25 * around()
    drawn["acceleration_rad_s2"] = cell.arm.acceleration_rad_s2 * 3.0 ** around()
    drawn["command_delay"] = np.rint(spread + 1.49 * around())
    drawn["finger_speed_m_s"] = cell.gripper.speed_m_s * (1 + 0.2 * around())
    return drawn


def box_inertia(drawn: np.void) -> NDArray[np.float64]:
    """The cube's principal moments (kg m²), (3,), for one record of `cube_dynamics`."""
    half = drawn["half_size_m"]
    return np.asarray(drawn["mass_kg"] / 3 * (half @ half - half**2))
