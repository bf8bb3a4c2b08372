"""The published system's rules, which the `thesis-*` recipes follow. See docs/published.md."""

from typing import TYPE_CHECKING

from grasp_core.errors import GraspError
from grasp_core.robot.arm import load_arm
from grasp_core.robot.gripper import load_gripper

if TYPE_CHECKING:
    from grasp_core.cell import Cell


def require_published_robot(cell: "Cell", needed_by: str) -> None:
    """robosuite's model and the masses in `osc` are those of one arm and one gripper."""
    arm, gripper = load_arm("iiwa14"), load_gripper("robotiq_2f85")
    if not (cell.robot.arm.moves_like(arm) and cell.robot.gripper.grips_like(gripper)):
        raise GraspError(f"{needed_by} works only with the {arm.title} and the {gripper.title}")
