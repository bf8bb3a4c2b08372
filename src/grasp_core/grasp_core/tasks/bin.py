"""The bin task: any one of several unknown objects out of a tray."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.collision.bin_model import BinModel, Margins
from grasp_core.control.actions import BIN_ACTION, ActionLayout
from grasp_core.control.limits import Walls
from grasp_core.robot.kinematics import Place, heading, tool_pose
from grasp_core.tasks.spec import Colour, TaskSpec
from grasp_core.tasks.success import CARRY_HEIGHT_M

if TYPE_CHECKING:
    from grasp_core.cell import Cell

#: So many attempts in a row without a lift end the clearing of a tray.
MOST_MISSES = 3
_DROP_CLEARANCE_M = 0.08  # between the rim and the drop zone
DROP_ZONE_HALF_M = 0.1
_MAPPED_M = 0.04  # beyond the walls
_RELEASE_MARGIN_M = 0.02
_BEYOND_RIM_M = 0.01
#: How far the height floor may differ from the trained one: a network has learnt what holds there.
_FLOOR_SHIFT_M = {"maps": 0.005, "q": 0.002}


class BinSpec(TaskSpec):
    """The task of a cell with a tray."""

    name, shipped_cell, setting = "bin", "tray", "with a tray"
    action, image_size, network_kinds = BIN_ACTION, 120, ("maps", "q", "ranker")
    stepping_recipe = "bin-maps"
    protocols = "random", "clear"
    horizon, patience = 20, 3
    places_object = False

    def __init__(self, cell: "Cell") -> None:
        super().__init__(cell)
        assert cell.tray
        self.tray = cell.tray

    @property
    def object_count(self) -> int:
        return self.tray.count

    @property
    def object_colour(self) -> Colour:
        """Grey, which is no hue."""
        return 0.5, 0.5, 0.5

    @property
    def floor_height_m(self) -> float:
        return self.cell.table.height_m + self.tray.floor_m

    @property
    def rim_m(self) -> Floats:
        """Half of the rim's sides, (2,)."""
        return np.asarray(np.divide(self.cell.object.area_size_m, 2) + self.tray.wall_lean_m)

    @property
    def walls(self) -> Walls:
        # A steep wall counts as a slope down from its rim, so that the limit has no step.
        height_m, area = self.tray.wall_height_m, self.cell.object
        if not height_m:
            return Walls()
        run_m, yaw_rad = max(self.tray.wall_lean_m, height_m / 2), np.radians(area.area_yaw_deg)
        turn, foot_m = (float(np.cos(yaw_rad)), float(np.sin(yaw_rad))), self.rim_m - run_m
        return Walls(height_m, height_m / run_m, *area.area_centre_m, *turn, *foot_m.tolist())

    @property
    def view_m(self) -> tuple[float, float]:
        return self.tray.wall_lean_m + _BEYOND_RIM_M, self.tray.wall_height_m

    @property
    def model(self) -> BinModel:
        """The tray as the cell file states it."""
        area, tray, floor_m = self.cell.object, self.tray, self.floor_height_m
        place = *area.area_centre_m, float(np.radians(area.area_yaw_deg))
        heights_m = floor_m, self.cell.table.height_m, floor_m + tray.wall_height_m
        half_m = area.area_size_m[0] / 2, area.area_size_m[1] / 2
        return BinModel(*place, *half_m, *heights_m, tray.wall_lean_m, tray.wall_thickness_m)

    @property
    def top_m(self) -> float:
        """The height in the base frame that neither the walls nor any heap exceeds."""
        over_floor_m = max(self.tray.wall_height_m, self.cell.workspace.slow_height_m)
        return self.floor_height_m + over_floor_m

    @property
    def mapped_m(self) -> Floats:
        """The corners of what a heightmap covers: the tray, and then the drop zone, (8, 2)."""
        zone_m = self.tray.drop_zone_m + DROP_ZONE_HALF_M * np.array([*product((-1, 1), repeat=2)])
        return np.vstack([self.model.corners(_MAPPED_M), zone_m])

    @property
    def margins(self) -> Margins:
        space = self.cell.workspace
        return Margins(self.cell.camera.error_m, space.floor_margin_m, space.slow_height_m)

    def is_inside(self, points_m: Floats) -> Bools:
        """Whether points, (..., 2) in the base frame, are within the rim."""
        return np.asarray(
            (np.abs(self.cell.object.from_centre(points_m)) < self.rim_m).all(axis=-1)
        )

    def check_keys(self) -> None:
        area, space, drop = self.cell.object, self.cell.workspace, np.array(self.tray.drop_zone_m)
        if not all(0.15 <= side <= 0.6 for side in area.area_size_m):
            raise ValueError("object.area_size_m is the tray's floor; its sides are 0.15 to 0.6 m")
        if not ((space.min_m[:2] < drop) & (drop < space.max_m[:2])).all():
            raise ValueError("tray.drop_zone_m is outside the workspace")
        if (np.abs(area.from_centre(drop)) < self.rim_m + _DROP_CLEARANCE_M).all():
            raise ValueError(f"tray.drop_zone_m must be {_DROP_CLEARANCE_M} m beyond the rim")
        if space.max_m[2] < (least_m := self.carry_height_m + 0.04):
            raise ValueError(f"workspace.max_m must reach {least_m:.3f} m to carry over the rim")
        if space.slow_height_m < self.tray.divider_height_m:
            raise ValueError("workspace.slow_height_m must be at least tray.divider_height_m")

    def check_action(self, action: ActionLayout) -> None:
        if (action.axes, action.step_mode, action.grip_steps) != (4, "settle", 1):
            raise ValueError("a tray needs action.axes 4, step_mode settle and grip_steps 1")

    def fits(self, other: "Cell", network_kind: str) -> dict[str, bool]:
        """A policy finds its bearings by the tray."""
        old, new = self.tray, BinSpec(other).tray
        sizes = [(each.floor_m, each.wall_height_m, each.wall_lean_m) for each in (old, new)]
        moved_m = np.abs(other.object.corners() - self.cell.object.corners()).max()
        shift_m = abs(other.lowest_tips_m - self.cell.lowest_tips_m)
        return {
            "workspace.floor_margin_m and min_m": shift_m <= _FLOOR_SHIFT_M[network_kind] + 1e-9,
            "the tray's sizes": np.allclose(sizes[0], sizes[1], atol=0.003),
            "the object's pick area": moved_m <= 0.003,
            "tray.divider_height_m": new.divider_height_m - old.divider_height_m <= 0.003,
        }

    @property
    def drop_zones(self) -> dict[str, tuple[float, float]]:
        return {"tray.drop_zone_m": self.tray.drop_zone_m}

    @property
    def drop_place(self) -> Place:
        """The drop zone, with the yaw at which the wrist stands as it does at home."""
        home, (x, y) = (
            tool_pose(self.cell.home, self.cell.robot.to_grip_point),
            self.tray.drop_zone_m,
        )
        return x, y, float(heading(home) + np.arctan2(y, x) - np.arctan2(home[1, 3], home[0, 3]))

    def lift_height_m(self, grip_height_m: Floats) -> float:
        return self.floor_height_m + CARRY_HEIGHT_M

    def still_holds(self, gripped_m: Floats, regripped_m: Floats) -> Bools:
        """An odd shape may turn in the grip, so the gap says nothing."""
        return np.ones(np.shape(regripped_m), bool)

    @property
    def carry_height_m(self) -> float:
        return self.floor_height_m + CARRY_HEIGHT_M + self.tray.wall_height_m

    @property
    def travel_height_m(self) -> float:
        return self.carry_height_m

    @property
    def release_height_m(self) -> float:
        return self.cell.limits().slow_below_m + _RELEASE_MARGIN_M


def is_done_with(objects_left: int, outcome: str, misses: int, faulted: bool) -> bool:
    """Whether the clearing of a tray ends after an attempt, `misses` in a row having failed."""
    return not objects_left or outcome == "no_object" or misses >= MOST_MISSES or faulted
