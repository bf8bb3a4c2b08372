"""Where the arm stands so that a camera on its wrist sees the bin or the drop zone."""

from itertools import product
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.bin_model import BinModel
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import (
    heading,
    pointing_down,
    solve_along_line,
    tool_pose,
)
from grasp_core.sensors.observation import full_lens, project
from grasp_core.tasks.bin import BinSpec

_TILINGS = sorted(product((1, 2, 3), repeat=2), key=np.prod)  # the fewest views first
_OVER_M = 0.04  # between the fingertips and the highest thing that the cell file allows
_BEYOND_M = 0.015  # of the rim's inner edge, that is in view too
_STEP_M, _INSET_M, _JOINT_ROOM_RAD = 0.01, 0.005, 0.05
_SURVEY_SHARE = 0.4  # of the way from the bin's middle to its ends
_SIGNS = np.array([*product((-1, 1), repeat=2)])


class Viewpoints(NamedTuple):
    """Joints (rad) at which the tool points straight down, over all that the cell file allows."""

    #: Together they see the whole bin, from over its floor so that the walls hide none of it.
    bin: list[Floats]
    #: Two more of the bin, with the wrist turned, which tells the hand-eye error from a moved bin.
    turned: list[Floats]
    drop_zone: Floats


def plan_viewpoints(cell: Cell, model: BinModel) -> Viewpoints:
    """As few as see the bin, as low as they can, since depth is noisier from further away."""
    space, top_m = cell.workspace, BinSpec(cell).top_m
    down = pointing_down(0.0)
    camera_over_m = (down @ _in_grip_frame(cell))[2, 3]
    lowest_m = top_m + max(_OVER_M + cell.robot.tip_m, cell.camera.least_range_m - camera_over_m)
    if lowest_m > space.max_m[2] - _INSET_M:
        raise GraspError(
            "workspace.max_m leaves the wrist camera no room to look from, over the rim and "
            f"workspace.slow_height_m; raise its z to {lowest_m + 2 * _INSET_M:.2f} or more"
        )
    heights_m = np.arange(lowest_m, space.max_m[2] - _INSET_M + 1e-9, _STEP_M)
    home_rad = float(heading(tool_pose(cell.home, cell.robot.to_grip_point)))
    quarters = np.rint((home_rad - model.yaw_rad) / (np.pi / 2)) + np.array([0, 1, -1, 2])
    for counts, height_m, quarter in product(_TILINGS, heights_m, quarters):
        yaw_rad = model.yaw_rad + quarter * np.pi / 2
        if found := _at(cell, model, counts, height_m, yaw_rad):
            return found
    raise GraspError(
        "the arm reaches no poses from which the wrist camera sees the whole bin; check "
        "camera.position_m and camera.rotation, or raise and widen the workspace"
    )


def _at(
    cell: Cell, model: BinModel, counts: tuple[int, ...], height_m: float, yaw_rad: float
) -> Viewpoints | None:
    """With `counts` views along the bin's x and y, and the grip point at that height and yaw."""
    half_m, centre_m = model.half_m + model.lean_m + _BEYOND_M, np.array(model[:2])
    poses = []
    for tile in np.ndindex(counts):
        middle_m = half_m * ((2 * np.array(tile) + 1) / counts - 1)
        poses.append(_aimed(cell, centre_m + model.axes @ middle_m, height_m, yaw_rad))
        corners_m = centre_m + (middle_m + _SIGNS * half_m / counts) @ model.axes.T
        points_m = np.array([(*at, z) for at in corners_m for z in (model.floor_m, model.rim_m)])
        pixels = project(points_m, poses[-1] @ _in_grip_frame(cell), full_lens(cell.camera))
        if not ((pixels >= 0) & (pixels <= (cell.camera.width, cell.camera.height))).all():
            return None
    longer = int(model.half_m.argmax())
    aside_m = _SURVEY_SHARE * model.half_m[longer] * model.axes[:, longer]
    turned = [
        _reach(cell, _aimed(cell, centre_m + sign * aside_m, height_m, yaw_rad + sign * np.pi / 2))
        for sign in (1, -1)
    ]
    zone_m = np.array(BinSpec(cell).tray.drop_zone_m)
    over_zone = _reach(cell, _aimed(cell, zone_m, height_m, yaw_rad))
    over_bin = [joints for pose in poses if (joints := _reach(cell, pose)) is not None]
    reached = [joints for joints in turned if joints is not None]
    if over_zone is None or len(over_bin) < len(poses) or len(reached) < len(turned):
        return None
    return Viewpoints(over_bin, reached, over_zone)


def aimed_at(cell: Cell, target_m: Floats, turned: Floats, height_m: float) -> Floats:
    """The grip point's pose, at a height and `turned` so, whose camera looks at a point, (3,)."""
    pose = turned.copy()
    pose[:3, 3] = 0.0, 0.0, height_m
    eye_m, way = (pose @ _in_grip_frame(cell))[:3, [3, 2]].T
    pose[:2, 3] = (target_m - eye_m - way * (target_m[2] - eye_m[2]) / min(way[2], -1e-3))[:2]
    return pose


def _aimed(cell: Cell, place_m: Floats, height_m: float, yaw_rad: float) -> Floats:
    """At some x and y on the floor, as nearly as the workspace allows."""
    target_m, space = np.append(place_m, cell.floor_height_m), cell.workspace
    pose = aimed_at(cell, target_m, pointing_down(yaw_rad), height_m)
    pose[:3, 3] = pose[:3, 3].clip(np.add(space.min_m, _INSET_M), np.add(space.max_m, -_INSET_M))
    return pose


def _in_grip_frame(cell: Cell) -> Floats:
    """The camera's optical frame in the grip point's, (4, 4)."""
    flange, grip = cell.robot.to_flange.origins[-1], cell.robot.to_grip_point.origins[-1]
    return np.asarray(np.linalg.inv(grip) @ flange @ cell.camera.to_mount)


def _reach(cell: Cell, pose: Floats) -> Floats | None:
    limits = cell.limits(mapped=True).inside_joint_limits(_JOINT_ROOM_RAD)
    joints, found = solve_along_line(cell.home, pose, limits.chain)
    return joints if found and not limits.broken_by(joints) else None
