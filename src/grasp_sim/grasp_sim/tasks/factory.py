"""Which task a cell and its rules make."""

from typing import Any

from grasp_core.cell import Cell
from grasp_core.tasks.published import Rules
from grasp_sim.tasks import task_part
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.lift.published import PublishedLift


def make_task(rules: Rules, cell: Cell, count: int, objects: str = "train", **options: Any) -> Task:
    """The simulated task of a cell.

    `cell` is how the world is. Options are those of `Task`, such as `stated` for a cell file that
    says something else.
    """
    if rules.name == "published":
        cell.require_task("lift", "a run by the published rules")
        return PublishedLift(cell, count, rules.joint_7_rad, **options)
    task: Task = task_part(cell.task.name, "task")(cell, count, objects=objects, **options)
    return task
