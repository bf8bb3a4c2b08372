"""What a task is. The cell file's checks, the simulator, the twin and the scorers all ask it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.control.actions import ActionLayout
from grasp_core.control.limits import Walls

if TYPE_CHECKING:
    from grasp_core.cell import Cell

Colour = tuple[float, float, float]
_USUAL_SPEED_FRACTION = 0.2  # of the arm, at which the shipped policies and the horizons were made


class TaskSpec(ABC):
    """A task in one cell. Heights are those of the closed fingertips, in the base frame (m)."""

    #: Also the name of its shipped recipe and policy, and of its folder in `grasp_sim.tasks`.
    name: ClassVar[str]
    shipped_cell: ClassVar[str]
    #: The shipped recipe of a policy that moves in steps, and so is trained for one cell.
    stepping_recipe: ClassVar[str]
    #: What marks its cells, to follow "a cell" in a sentence.
    setting: ClassVar[str]
    #: The default action and image size, and the kinds of network that suit, the default first.
    action: ClassVar[ActionLayout]
    image_size: ClassVar[int]
    network_kinds: ClassVar[tuple[str, ...]]
    #: The protocols that a trial may follow.
    protocols: ClassVar[tuple[str, ...]]
    #: The most decisions in an episode, at the usual speed.
    horizon: ClassVar[int]
    #: So many decisions in a row with no object in sight end an episode.
    patience: ClassVar[int]
    #: Whether the scene is one object of a known size, at a chosen place. The arm can then fetch
    #: it without looking, and a drop ends the episode. Otherwise objects are poured in.
    places_object: ClassVar[bool]

    def __init__(self, cell: "Cell") -> None:
        self.cell = cell

    # The scene

    @property
    @abstractmethod
    def object_count(self) -> int: ...

    @property
    @abstractmethod
    def object_colour(self) -> Colour:
        """What backgrounds are kept unlike."""

    @property
    def floor_height_m(self) -> float:
        """Of what the objects lie on."""
        return self.cell.table.height_m

    @property
    def walls(self) -> Walls:
        """Around the pick area."""
        return Walls()

    @property
    @abstractmethod
    def view_m(self) -> tuple[float, float]:
        """How far beyond the pick area a policy must see, and how far above the table."""

    # Checks

    @abstractmethod
    def check_keys(self) -> None:
        """Raise `ValueError` for keys of the cell file that do not suit the task."""

    @abstractmethod
    def check_action(self, action: ActionLayout) -> None:
        """Raise `ValueError` for a policy's action that does not suit it."""

    @abstractmethod
    def fits(self, other: "Cell", network_kind: str) -> dict[str, bool]:
        """By name, whether each part of another cell's scene is as training here varied it."""

    # Motion

    def slowness(self, speed_scale: float = 1.0) -> float:
        """How many times longer than usual a motion takes; never under 1."""
        return 1 / (speed_scale * min(self.cell.arm.speed_fraction / _USUAL_SPEED_FRACTION, 1.0))

    def max_decisions(self, speed_scale: float = 1.0) -> int:
        return self.horizon

    @property
    def drop_zones(self) -> dict[str, tuple[float, float]]:
        """By their keys, the places outside the pick area where objects are let go."""
        return {}

    def may_release_at(self, point_m: Floats) -> bool:
        """Whether an object may be let go over that x and y."""
        area = self.cell.object
        inside = (2 * np.abs(area.from_centre(point_m)) <= np.add(area.area_size_m, 0.002)).all()
        return bool(inside) or any(np.allclose(point_m, zone) for zone in self.drop_zones.values())

    @abstractmethod
    def lift_height_m(self, grip_height_m: Floats) -> Floats | float:
        """Where lifts are confirmed, for objects that were gripped at those heights."""

    @abstractmethod
    def still_holds(self, gripped_m: Floats, regripped_m: Floats) -> Bools:
        """Whether fingers that stop again at those gaps have what they had before."""

    @property
    @abstractmethod
    def carry_height_m(self) -> float:
        """The least that a lift, and any way to a drop zone, takes the gripper up to."""

    @property
    @abstractmethod
    def travel_height_m(self) -> float:
        """Where the gripper, and what it holds, can move sideways over everything."""

    @property
    @abstractmethod
    def release_height_m(self) -> float:
        """The least at which closed fingers clear whatever may lie under them."""
