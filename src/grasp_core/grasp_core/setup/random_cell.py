"""Random cells for the emulator to play, and how far a measured cell is from one."""

from contextlib import suppress

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.calibration.hand_eye import apart
from grasp_core.cell import Cell
from grasp_core.collision.bin_model import BinModel
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import (
    displace,
    heading,
    pointing_down,
    rotation,
    solve_along_line,
    tool_pose,
)
from grasp_core.setup.layout import around_area, around_bin, changed, rounded
from grasp_core.setup.measurement import needs_touch
from grasp_core.setup.survey import survey_cell
from grasp_core.tasks.bin import BinSpec

_TRIES = 50
_PAPER_M = 0.0002
_D435 = {"width": 848, "height": 480, "fx": 610.0, "fy": 610.0, "cx": 423.5, "cy": 239.5}


def random_cell(draft: Cell, task: str, rng: np.random.Generator) -> Cell:
    """The draft's devices with another tool, table, bin and camera pose.

    Its home, where the emulated arm starts, is a pose that a user might have jogged to.
    """
    for _ in range(_TRIES - 1):
        with suppress(GraspError):  # out of reach
            return _drawn(draft, task, rng)
    return _drawn(draft, task, rng)


def touching_table(cell: Cell) -> Floats:
    """The joints at which a user would have the open fingertips on the table, to one side."""
    chain, gripper = cell.robot.to_gripper, cell.robot.gripper
    x_m, y_m = cell.tray.drop_zone_m if cell.tray else cell.object.corners()[0]
    pose = pointing_down(float(heading(tool_pose(cell.home, chain))))
    pose[:3, 3] = x_m, y_m, cell.floor_height_m + _PAPER_M + gripper.file.tip_m
    return solve_along_line(cell.home, pose, chain)[0]


def errors_mm(found: Cell, actual: Cell) -> dict[str, float]:
    """By name. The bin's is the worst of twelve corners: the floor's, and the rim's in and out."""
    tools = [each.robot.to_grip_point.origins[-1] for each in (found, actual)]
    errors_m = {
        "camera": apart(found.camera.to_mount, actual.camera.to_mount)[0],
        "table": abs(found.table.height_m - actual.table.height_m),
        "tool": apart(*tools)[0],
    }
    if found.tray and actual.tray:
        gaps_m = np.linalg.norm(_corners(found)[:, :, None] - _corners(actual)[:, None], axis=3)
        errors_m["bin"] = gaps_m.min(axis=2).max()
    return {name: round(1000 * float(each), 2) for name, each in errors_m.items()}


def _corners(cell: Cell) -> Floats:
    model = BinSpec(cell).model
    rings = (0.0, model.floor_m), (model.lean_m, model.rim_m)
    rings_m = (*rings, (model.lean_m + model.thickness_m, model.rim_m))
    return np.array([np.insert(cell.object.corners(out), 2, z, axis=1) for out, z in rings_m])


def _drawn(draft: Cell, task: str, rng: np.random.Generator) -> Cell:
    table_m, bearing_rad = rng.uniform(-0.08, 0.05), rng.uniform(-0.3, 0.3)
    distance_m = np.hypot(*draft.object.area_centre_m) - rng.uniform(0.02, 0.1)
    centre_m = distance_m * np.array([np.cos(bearing_rad), np.sin(bearing_rad)])
    tool = {"adapter_m": rounded(rng.uniform(0.0, 0.05))}
    if not draft.camera.on_wrist:  # only a fixed camera measures it
        tool["yaw_deg"] = rounded(draft.tool.yaw_deg + rng.uniform(-20, 20), 1)
    camera = _camera(draft, task, np.append(centre_m, table_m), rng)
    cell = draft.model_copy(
        update={
            "tool": draft.tool.model_copy(update=tool),
            "camera": draft.camera.model_validate(draft.camera.model_dump() | camera),
        }
    )
    if task == "bin":
        floor_m = table_m + rng.uniform(0.002, 0.008)
        if needs_touch(
            draft.camera
        ):  # the table that a simulated gripper touches is the bin's floor
            floor_m = table_m
        yaw_rad, top_m = bearing_rad + rng.uniform(-0.3, 0.3), floor_m + rng.uniform(0.07, 0.15)
        (x_m, y_m), (half_x_m, half_y_m) = centre_m, rng.uniform((0.1, 0.14), (0.14, 0.19))
        heights_m = floor_m, table_m, top_m
        model = BinModel(
            x_m, y_m, yaw_rad, half_x_m, half_y_m, *heights_m, 0.0, rng.uniform(0.008, 0.02)
        )
        cell = changed(around_bin(cell, model), {"tray": {"count": 1}})  # it is never empty
    else:
        cube = cell.object.model_copy(update={"size_m": rounded(rng.uniform(0.03, 0.05))})
        cell = around_area(cell.model_copy(update={"object": cube}), centre_m, bearing_rad, table_m)
        top_m = table_m + cube.size_m

    chain = cell.robot.to_grip_point
    pose = displace(tool_pose(cell.home, chain), rng.uniform(-0.03, 0.03, 6))
    pose[2, 3] = top_m + cell.robot.tip_m + rng.uniform(0.1, 0.13)
    joints = solve_along_line(cell.home, pose, chain)[0]
    survey_cell(draft, joints)
    return changed(cell, {"arm": {"home_rad": rounded(joints)}})


def _camera(
    draft: Cell, task: str, target_m: Floats, rng: np.random.Generator
) -> dict[str, object]:
    """Facing the arm: over a bin nearly straight down, and for a cube from the front."""
    if draft.camera.on_wrist:
        pose = displace(draft.camera.to_mount, rng.uniform(-1, 1, 6) * np.repeat([0.01, 0.05], 3))
        return {"position_m": rounded(pose[:3, 3]), "rotation": rounded(pose[:3, :3], 6)}
    lean_rad = rng.uniform(0.05, 0.2) if task == "bin" else rng.uniform(0.6, 0.9)
    bearing_rad = np.arctan2(target_m[1], target_m[0]) + rng.uniform(-0.3, 0.3)
    down = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
    axes = (rotation(0.0, 0.0, bearing_rad) @ rotation(0.0, lean_rad, 0.0))[:3, :3] @ down
    aimed_at_m = target_m + rng.uniform((-0.03, -0.03, 0.07), (0.03, 0.03, 0.13))
    position_m = aimed_at_m - rng.uniform(1.1, 1.3) * axes[:, 2]
    camera = draft.camera.model_dump(include=set(_D435))
    camera |= _D435 if draft.camera.stream_topic else {}
    zoom = rng.uniform(0.98, 1.02)
    camera |= {key: rounded(zoom * camera[key]) for key in ("fx", "fy")}
    return camera | {"position_m": rounded(position_m), "rotation": rounded(axes, 6)}
