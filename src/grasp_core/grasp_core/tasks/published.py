"""The published system's rules, which the `thesis-*` recipes follow. See docs/published.md."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from grasp_core.arrays import Bools, Floats
from grasp_core.control.limits import Limits
from grasp_core.errors import GraspError
from grasp_core.files.settings import Settings
from grasp_core.robot.arm import load_arm
from grasp_core.robot.gripper import load_gripper

if TYPE_CHECKING:
    from grasp_core.cell import Cell

FIELD_OF_VIEW_DEG = 36.0
JOINT_NOISE_RAD = 0.02  # σ of the start joints
CLOSING_S = 0.4  # for the whole stroke
FRICTION = 1.0
_SUCCESS_HEIGHT_M = 0.04


class Rules(Settings):
    """The cell's limits and what counts as lifted here, or the published task's."""

    name: Literal["cell", "published"] = "cell"
    joint_7_rad: float = Field(3.054, ge=0.5, le=3.055)  # its limit under the published rules


def published_limits(cell: "Cell", joint_7_rad: float) -> Limits:
    """Only the joints' ranges: no speed limit, workspace, slow zone or tilt."""
    most_rad = np.append(cell.robot.arm.range_rad[1, :6], joint_7_rad)
    return cell.limits()._replace(
        low_rad=-most_rad,
        high_rad=most_rad,
        step_rad=np.ones(7),
        box_min_m=np.full(3, -2.0),
        box_max_m=np.full(3, 2.0),
        floor_m=cell.table.height_m - 0.005,
        slow_below_m=-2.0,
        tilt_rad=np.pi,
    )


def published_success(gripped: ArrayLike, centre_height_m: ArrayLike) -> Bools:
    """Both pads touch the cube, and its centre is high enough over the table."""
    return np.asarray(np.logical_and(gripped, np.greater(centre_height_m, _SUCCESS_HEIGHT_M)))


def published_reward(success: Bools, reach: Floats, grasp: Floats) -> Floats:
    return np.where(success, 1.0, (reach + 0.25 * grasp) / 2.25)


def require_published_robot(cell: "Cell", needed_by: str) -> None:
    """robosuite's model and the masses in `osc` are those of one arm and one gripper."""
    arm, gripper = load_arm("iiwa14"), load_gripper("robotiq_2f85")
    if not (cell.robot.arm.moves_like(arm) and cell.robot.gripper.grips_like(gripper)):
        raise GraspError(f"{needed_by} works only with the {arm.title} and the {gripper.title}")
