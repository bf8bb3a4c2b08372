"""What a task shows besides the robot and the room, as the rasteriser needs it."""

from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_sim.tasks import task_part

if TYPE_CHECKING:
    from grasp_sim.randomization.visual import Dice
    from grasp_sim.render.textures import Textures

#: The classes of a mask. A tray counts as table.
CLASSES = ("object", "table", "divider", "arm", "background")
OBJECT, TABLE, DIVIDER, ARM, BACKGROUND = range(5)
#: The shape that comes before a task's own: a cube from -1 to 1.
BOX = 0
#: Vertices, (v, 3), and faces, (f, 3).
Mesh = tuple[Floats, Ints]


class Things(ABC):
    """A task's loose objects, and whatever holds them."""

    #: How many textured surfaces there are: the table, the wall, the floor, and any of its own.
    surfaces: ClassVar[int] = 3
    #: Whether flat scraps may lie in the pick area, or would be taken for objects there.
    allows_scraps: ClassVar[bool] = True

    def __init__(self, cell: Cell) -> None:
        self.cell = cell

    @property
    def count(self) -> int:
        """Of the things in a scene."""
        return self.cell.task.object_count

    def meshes(self) -> list[Mesh]:
        """The shapes that come after `BOX`."""
        return []

    def paint(self, appearances: Records, textures: "Textures", dice: "Dice") -> None:
        """Draw the colours of whatever holds the objects."""
        return

    @abstractmethod
    def place(self, scenes: Floats, props: Floats, appearances: Records) -> Records:
        """Records of `raster.THING`, (n, count), with the objects last."""


@cache
def things_of(cell: Cell) -> Things:
    things: Things = task_part(cell.task.name, "things")(cell)
    return things


def welded(triangles: Floats) -> Mesh:
    points, index = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    return points, index.reshape(-1, 3)
