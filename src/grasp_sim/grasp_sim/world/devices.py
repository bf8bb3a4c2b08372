"""What `Worlds` needs of its simulated arms and grippers, and the ones that training has."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.cell import Cell
from grasp_core.robot.gripper import GripperModel, GripperReading
from grasp_core.robot.joint_interpolator import JointInterpolator
from grasp_core.robot.trajectory_filter import FilteredArms
from grasp_sim.engines import Trace
from grasp_sim.world.fingers import Fingers


class Halt(IntEnum):
    """What would have stopped the real arm."""

    NONE = 0
    JOINT_LIMIT = 1
    TABLE = 2
    OBJECT = 3
    TRAY = 4  # it or its divider


class Arms(Protocol):
    """The controllers of a batch of arms, as `JointInterpolator` describes them."""

    joints: Floats
    speeds: Floats

    def reset(
        self, arms: Ints, joints: Floats, acceleration_rad_s2: Floats, delay: Ints
    ) -> None: ...

    def stop(self, arms: Ints) -> None: ...

    def follow(self, arms: Ints, targets: Floats, cycles: int) -> Floats: ...


class Grippers(Protocol):
    """The drives of a batch of grippers, as `Fingers` describes them."""

    gripper: GripperModel
    target_m: Floats
    speed_m_s: Floats
    counts: Ints
    detection: Ints

    def reset(self, worlds: Ints, speed_m_s: Floats) -> None: ...

    def command(self, worlds: Ints, target_m: Floats, again: bool = False) -> None: ...

    def stop(self, worlds: Ints) -> None: ...

    def drive(self, worlds: Ints, cycles: int) -> Floats: ...

    def sense(self, worlds: Ints, openings_m: Floats) -> None: ...

    def holding(self, worlds: Ints) -> Bools: ...

    def read(self, worlds: Ints) -> GripperReading: ...


class Devices(NamedTuple):
    """An engine's models of the devices."""

    arms: Callable[[Cell, int, Floats], Arms]  # from their count and top speeds
    grippers: Callable[[GripperModel, int], Grippers]
    #: Each world's `Halt` after a step, given whether its gripper reports an object.
    halts: Callable[[Cell, Trace, Bools], Ints]


def strict_halts(cell: Cell, trace: Trace, holding: Bools) -> Ints:
    """Besides too much force, any touch of the table and any grip on the tray is one."""
    halts = np.where(trace.force_n > cell.arm.collision_force_n, Halt.OBJECT.value, 0)
    halts[trace.on_tray & holding] = Halt.TRAY.value
    halts[trace.hit_table] = Halt.TABLE.value
    return halts


def arms_of_driver(cell: Cell, count: int, top_speeds_rad_s: Floats) -> Arms:
    if cell.arm.driver == "ros2_control":
        return FilteredArms(count, top_speeds_rad_s, cell.arm, cell.control_period_s)
    return JointInterpolator(count, top_speeds_rad_s)


DEVICES = Devices(arms_of_driver, Fingers, strict_halts)
