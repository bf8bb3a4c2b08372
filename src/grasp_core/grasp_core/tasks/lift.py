"""The lift task: one cube from anywhere in the pick area of a table."""

from typing import TYPE_CHECKING

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.control.actions import ActionLayout
from grasp_core.tasks.spec import Colour, TaskSpec
from grasp_core.tasks.success import LIFT_HEIGHT_M, SIZE_SHARE

if TYPE_CHECKING:
    from grasp_core.cell import Cell

_LIFT_MARGIN_M = 0.008
_UNDER_THE_TOP_M = 0.003  # the limits let the arm come no nearer in good time
_TRAVEL_MARGIN_M = 0.005
_BEYOND_PADS_M, _VIEW_HEIGHT_M = 0.0175, 0.14
#: How far the height floor may differ from the trained one, of the part that the pads reach.
_GRIP_SHARE = 0.2


class LiftSpec(TaskSpec):
    """The task of a cell without a tray."""

    name, shipped_cell, setting = "lift", "iiwa14", "without a tray"
    action, image_size, network_kinds = ActionLayout(), 84, ("keypoints", "published")
    stepping_recipe = "lift"
    protocols = "random", "grid"
    horizon, patience = 200, 15
    places_object = True

    @property
    def object_count(self) -> int:
        return 1

    @property
    def object_colour(self) -> Colour:
        return self.cell.object.colour

    @property
    def view_m(self) -> tuple[float, float]:
        return self.cell.robot.gripper.stroke_m / 2 + _BEYOND_PADS_M, _VIEW_HEIGHT_M

    def check_keys(self) -> None:
        for key in ("size_m", "colour"):
            if key not in self.cell.object.model_fields_set:
                raise ValueError(f"object.{key}: is missing")

    def check_action(self, action: ActionLayout) -> None:
        if action.terminate:
            raise ValueError("only the bin task has a terminate action")

    def fits(self, other: "Cell", network_kind: str) -> dict[str, bool]:
        old, new, trained_m = self.cell.object, other.object, self.cell.lowest_tips_m
        most_m = max(_GRIP_SHARE * (old.size_m - trained_m), 0.0)
        origin, *ends = old.in_area(np.array([[0.0, 0], [1, 0], [0, 1]]), margin_m=0.001)
        shares = np.linalg.solve(np.transpose(ends - origin), (new.corners() - origin).T)
        is_near = np.abs(new.corners() - old.corners()).max() <= 0.01
        return {
            "workspace.floor_margin_m and min_m": abs(other.lowest_tips_m - trained_m)
            <= most_m + 1e-9,
            "object.size_m": abs(new.size_m / old.size_m - 1) <= SIZE_SHARE,
            "object.colour": np.allclose(new.colour, old.colour, atol=0.15),
            "the object's pick area": is_near or np.abs(shares).max() <= 1,
        }

    def max_decisions(self, speed_scale: float = 1.0) -> int:
        """A slow arm gets as many more short steps as it needs to cover the same ground."""
        return round(self.horizon * self.slowness(speed_scale))

    def lift_height_m(self, grip_height_m: Floats) -> Floats:
        """With a margin for slip, as far as the workspace has room for one."""
        highest_m = self.cell.workspace.max_m[2] - self.cell.robot.tip_m - _UNDER_THE_TOP_M
        least_m = grip_height_m + LIFT_HEIGHT_M
        return np.asarray(np.clip(highest_m, least_m + 0.001, least_m + _LIFT_MARGIN_M))

    def still_holds(self, gripped_m: Floats, regripped_m: Floats) -> Bools:
        return regripped_m >= gripped_m / 2

    @property
    def carry_height_m(self) -> float:
        return self.floor_height_m + self.cell.lowest_tips_m + LIFT_HEIGHT_M

    @property
    def travel_height_m(self) -> float:
        return self.cell.limits().slow_below_m + _TRAVEL_MARGIN_M

    @property
    def release_height_m(self) -> float:
        return self.cell.limits().floor_m + self.cell.object.size_m * (1 + SIZE_SHARE)
