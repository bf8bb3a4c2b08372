"""Which task a cell and its rules make."""

from typing import Any

from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.tasks.spec import task_spec
from grasp_core.tasks.success import Rules
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.bin import Bin
from grasp_sim.tasks.lift import Lift
from grasp_sim.tasks.published import PublishedLift


def make_task(rules: Rules, cell: Cell, count: int, objects: str = "train", **options: Any) -> Task:
    """The bin task if the cell has a tray, else the lift task.

    `cell` is how the world is. Options are those of `Task`, such as `stated` for a cell file that
    says something else.
    """
    if task_spec(cell).name == "bin":
        if rules.name == "published":
            raise GraspError("the published rules are those of the cube; a tray has the cell's")
        return Bin(cell, count, objects, **options)
    if (layout := options.get("layout")) and layout.terminate:
        raise GraspError("only the bin task has a terminate action")
    if rules.name == "published":
        return PublishedLift(cell, count, rules.joint_7_rad, **options)
    return Lift(cell, count, **options)
