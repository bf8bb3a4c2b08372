"""What each task is. The simulator, the twin and the scorers all ask this one description."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import BIN_CELL, DEFAULT_CELL, Cell
from grasp_core.control.actions import BIN_ACTION, ActionLayout
from grasp_core.tasks.success import CARRY_HEIGHT_M, LIFT_HEIGHT_M, SIZE_SHARE

_USUAL_SPEED_FRACTION = 0.2  # of the arm, at which the shipped policies and the horizons were made
_LIFT_MARGIN_M = 0.008
_TRAVEL_MARGIN_M = 0.005
_RELEASE_MARGIN_M = 0.02


class TaskSpec(ABC):
    """A task in one cell. Heights are those of the closed fingertips, in the base frame (m)."""

    #: Also the name of its shipped recipe and policy.
    name: ClassVar[str]
    shipped_cell: ClassVar[Path]
    #: The default action, image size and kind of network.
    action: ClassVar[ActionLayout]
    image_size: ClassVar[int]
    network_kind: ClassVar[str]
    #: The most decisions in an episode, at the usual speed.
    horizon: ClassVar[int]
    #: So many decisions in a row with no object in sight end an episode.
    patience: ClassVar[int]
    #: Whether the scene is one object of a known size, at a chosen place. The arm can then fetch
    #: it without looking, and the fingers' gap confirms a grip. Otherwise objects are poured in.
    places_object: ClassVar[bool]

    def __init__(self, cell: Cell) -> None:
        self.cell = cell

    def slowness(self, speed_scale: float = 1.0) -> float:
        """How many times longer than usual a motion takes; never under 1."""
        return 1 / (speed_scale * min(self.cell.arm.speed_fraction / _USUAL_SPEED_FRACTION, 1.0))

    def max_decisions(self, speed_scale: float = 1.0) -> int:
        return self.horizon

    def may_release_at(self, point_m: Floats) -> bool:
        """Whether an object may be let go over that x and y."""
        area = self.cell.object
        return bool(
            (2 * np.abs(area.from_centre(point_m)) <= np.add(area.area_size_m, 0.002)).all()
        )

    @abstractmethod
    def lift_height_m(self, grip_height_m: float) -> float:
        """Where a lift is confirmed, for an object that was gripped at that height."""

    @property
    @abstractmethod
    def travel_height_m(self) -> float:
        """Where the gripper, and what it holds, can move sideways over everything."""

    @property
    @abstractmethod
    def release_height_m(self) -> float:
        """The least at which closed fingers clear whatever may lie under them."""


class LiftSpec(TaskSpec):
    """Lift one cube from anywhere in the pick area of a table."""

    name, shipped_cell = "lift", DEFAULT_CELL
    action, image_size, network_kind = ActionLayout(), 84, "keypoints"
    horizon, patience = 200, 15
    places_object = True

    def max_decisions(self, speed_scale: float = 1.0) -> int:
        """A slow arm gets as many more short steps as it needs to cover the same ground."""
        return round(self.horizon * self.slowness(speed_scale))

    def lift_height_m(self, grip_height_m: float) -> float:
        return grip_height_m + LIFT_HEIGHT_M + _LIFT_MARGIN_M

    @property
    def travel_height_m(self) -> float:
        return self.cell.limits().slow_below_m + _TRAVEL_MARGIN_M

    @property
    def release_height_m(self) -> float:
        return self.cell.limits().floor_m + self.cell.object.size_m * (1 + SIZE_SHARE)


class BinSpec(TaskSpec):
    """Lift any one of several unknown objects out of a tray."""

    name, shipped_cell = "bin", BIN_CELL
    action, image_size, network_kind = BIN_ACTION, 120, "maps"
    horizon, patience = 20, 3
    places_object = False

    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        assert cell.tray
        self._tray = cell.tray

    def may_release_at(self, point_m: Floats) -> bool:
        return super().may_release_at(point_m) or np.allclose(point_m, self._tray.drop_zone_m)

    def lift_height_m(self, grip_height_m: float) -> float:
        return self.cell.floor_height_m + CARRY_HEIGHT_M

    @property
    def travel_height_m(self) -> float:
        return self.cell.floor_height_m + CARRY_HEIGHT_M + self._tray.wall_height_m

    @property
    def release_height_m(self) -> float:
        return self.cell.limits().slow_below_m + _RELEASE_MARGIN_M


TASKS: dict[str, type[TaskSpec]] = {each.name: each for each in (LiftSpec, BinSpec)}


def task_spec(cell: Cell) -> TaskSpec:
    """The task of a cell: `bin` if it has a tray, else `lift`."""
    return BinSpec(cell) if cell.tray else LiftSpec(cell)
