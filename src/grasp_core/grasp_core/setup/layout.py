"""Proposes the home pose, the workspace and the drop zone around a measured bin or pick area."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell, check_cell
from grasp_core.collision.bin_model import BinModel
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.robot.kinematics import heading, pointing_down, solve_along_line, tool_pose
from grasp_core.sensors.observation import View
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import DROP_ZONE_HALF_M
from grasp_core.tasks.success import CARRY_HEIGHT_M

_SOURCE = "the proposed cell"
_AROUND_AREA_M, _AROUND_BIN_M, _AROUND_ZONE_M = 0.12, 0.02, 0.03
_LIFT_TOP_M, _OVER_CARRY_M, _UNDER_TABLE_M = 0.3, 0.09, 0.1
_LEAST_SLOW_M, _OVER_SLOW_M, _OVER_RIM_M = 0.06, 0.01, 0.1
_ZONE_BEYOND_WALL_M = 0.13
_TO_LOOK_M = 0.05  # a wrist camera needs more room, to the sides and upward
_PATCH_M, _FLAT_M, _LEAST_FLAT_SHARE = 0.02, 0.015, 0.7


def changed(cell: Cell, changes: Mapping[str, Any]) -> Cell:
    """The cell with some plain values replaced, if the arm can work in it."""
    return check_cell(merged(cell.model_dump(), changes, _SOURCE), _SOURCE)


def rounded(values: Any, digits: int = 4) -> Any:
    """Plain numbers for a cell file."""
    return (np.round(values, digits) + 0.0).tolist()


def around_area(cell: Cell, centre_m: Floats, yaw_rad: float, table_m: float) -> Cell:
    """The cell with no tray, and its pick area at that place on a table of that height."""
    area = {"area_centre_m": rounded(centre_m), "area_yaw_deg": rounded(np.degrees(yaw_rad), 2)}
    corners_m = cell.object.model_copy(update=area).corners(_AROUND_AREA_M)
    slow_m = max(_LEAST_SLOW_M, 1.5 * cell.object.size_m)
    return changed(
        cell,
        {
            "arm": {"home_rad": _home(cell, centre_m, table_m + slow_m + _OVER_SLOW_M)},
            "table": table_around(cell, corners_m, table_m),
            "workspace": box_around(cell, corners_m, table_m, table_m + _LIFT_TOP_M)
            | {"slow_height_m": rounded(slow_m)},
            "object": area,
            "tray": None,
        },
    )


def around_bin(cell: Cell, model: BinModel, seen_m: Floats | None = None) -> Cell:
    """The cell with that bin. Its drop zone is where the points `seen_m`, (n, 3), are table."""
    refusals = []
    for zone_m in _drop_zones(model, seen_m):
        try:
            View.for_heightmaps(proposed := _with_bin(cell, model, zone_m))
            if cell.camera.on_wrist:
                plan_viewpoints(proposed, model)
            return proposed
        except GraspError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]
    raise GraspError(
        f"there is no room for a drop zone: clear {200 * DROP_ZONE_HALF_M:.0f} cm square of table "
        "beside the bin, where the camera sees it"
    )


def box_around(cell: Cell, points_m: Floats, table_m: float, top_m: float) -> dict[str, Any]:
    """The corners of a workspace around points, (n, 2), less what is too near the arm's base."""
    low_m, high_m = points_m.min(axis=0), points_m.max(axis=0)
    clear_m = cell.robot.arm.file.base_radius_m + cell.robot.gripper.radius_m + 0.005
    if np.linalg.norm(np.zeros(2).clip(low_m, high_m)) < clear_m:
        axis = np.abs(low_m + high_m).argmax()
        if low_m[axis] + high_m[axis] > 0:
            low_m[axis] = clear_m
        else:
            high_m[axis] = -clear_m
    return {
        "min_m": rounded([*low_m, table_m - _UNDER_TABLE_M], 3),
        "max_m": rounded([*high_m, top_m], 3),
    }


def table_around(cell: Cell, points_m: Floats, height_m: float) -> dict[str, Any]:
    """A camera seldom sees a table's edges, so they only move out to hold those points, (n, 2)."""
    points_m = np.vstack([points_m, cell.table.min_m, cell.table.max_m])
    low_m, high_m = rounded([points_m.min(axis=0), points_m.max(axis=0)], 3)
    return {"height_m": rounded(height_m), "min_m": low_m, "max_m": high_m}


def _with_bin(cell: Cell, model: BinModel, zone_m: Floats) -> Cell:
    centre_m, wall_m = np.array([model.x_m, model.y_m]), model.rim_m - model.floor_m
    to_look_m = _TO_LOOK_M if cell.camera.on_wrist else 0.0
    inside_m = model.corners(_AROUND_BIN_M + to_look_m - model.thickness_m)
    reached_m = np.vstack([inside_m, zone_m - _AROUND_ZONE_M, zone_m + _AROUND_ZONE_M])
    covered_m = np.vstack([model.corners(), zone_m - DROP_ZONE_HALF_M, zone_m + DROP_ZONE_HALF_M])
    top_m = model.rim_m + CARRY_HEIGHT_M + _OVER_CARRY_M + to_look_m
    return changed(
        cell,
        {
            "arm": {"home_rad": _home(cell, centre_m, model.rim_m + _OVER_RIM_M)},
            "table": table_around(cell, covered_m, model.table_m),
            "workspace": box_around(cell, reached_m, model.table_m, top_m)
            | {"slow_height_m": rounded(max(wall_m + 0.005, _LEAST_SLOW_M), 3)},
            "object": {
                "area_centre_m": rounded(centre_m),
                "area_size_m": rounded(2 * model.half_m),
                "area_yaw_deg": rounded(np.degrees(model.yaw_rad), 2),
            },
            "tray": {
                "floor_m": rounded(model.floor_m - model.table_m),
                "wall_height_m": rounded(wall_m),
                "wall_lean_m": rounded(model.lean_m),
                "wall_thickness_m": rounded(model.thickness_m),
                "divider_height_m": 0.0,
                "drop_zone_m": rounded(zone_m, 3),
            },
        },
    )


def _drop_zones(model: BinModel, seen_m: Floats | None) -> Iterator[Floats]:
    """Beside each wall. The arm swings sideways fastest, and hides least from there."""
    centre_m = np.array([model.x_m, model.y_m])
    out_m = model.half_m + model.lean_m + model.thickness_m + _ZONE_BEYOND_WALL_M
    zones_m = centre_m + np.vstack([np.diag(out_m), -np.diag(out_m)]) @ model.axes.T
    aside = np.abs((zones_m - centre_m) @ centre_m) / np.tile(out_m, 2)
    for zone_m in zones_m[np.lexsort((np.linalg.norm(zones_m, axis=1), aside.round(6)))]:
        if seen_m is None or _is_bare(zone_m, model.table_m, seen_m):
            yield zone_m


def _is_bare(zone_m: Floats, table_m: float, seen_m: Floats) -> bool:
    """Whether most patches of a drop zone are seen, with their points at the table's height."""
    bounds_m = np.add.outer(zone_m, (-DROP_ZONE_HALF_M, DROP_ZONE_HALF_M))
    grid = {"bins": round(2 * DROP_ZONE_HALF_M / _PATCH_M), "range": bounds_m}
    is_flat = np.abs(seen_m[:, 2] - table_m) < _FLAT_M
    flat, other = (np.histogram2d(*seen_m[rows, :2].T, **grid)[0] for rows in (is_flat, ~is_flat))  # type: ignore[call-overload]
    return bool((flat > other).mean() > _LEAST_FLAT_SHARE)


def _home(cell: Cell, over_m: Floats, tips_m: float) -> list[float]:
    """Joints that point the tool down over a place, with the posture and the wrist of its home."""
    chain = cell.robot.to_grip_point
    old = tool_pose(cell.home, chain)
    swing_rad = np.arctan2(over_m[1], over_m[0]) - np.arctan2(old[1, 3], old[0, 3])
    goal = pointing_down(float(heading(old) + swing_rad))
    goal[:3, 3] = *over_m, tips_m + cell.robot.tip_m
    joints, found = solve_along_line(cell.home, goal, chain)
    if not found:
        raise GraspError(
            f"the arm cannot point down at ({over_m[0]:.2f}, {over_m[1]:.2f}, {tips_m:.2f}); "
            "move the objects to where it reaches easily"
        )
    return list(rounded(joints))
