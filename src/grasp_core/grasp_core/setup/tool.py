"""Measures how the gripper sits on the flange, from depth images of it or from a touch."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import rotation, tool_pose
from grasp_core.robot.settings import Tool
from grasp_core.setup.scans import Cloud

#: By how much the true tool may be longer than the stated one, in the steps that are searched.
_LONGER_M = np.arange(-0.06, 0.15, 0.005)
_TURNS_RAD = np.radians(np.arange(-90, 90, 7.5))  # a parallel gripper is the same half a turn round
_REACHES_M = np.geomspace(0.012, 0.003, 12)
_SPACING_M = 0.007  # about that of the skin's points
_SEARCHED_POINTS, _FITTED_POINTS, _LEAST_POINTS = 500, 8000, 200
_LEAST_EXPLAINED = 0.6  # of the points beside the gripper
_MOST_ASIDE_M = 0.006
_MOST_TOUCH_TILT_DEG = 3.0


def measure_tool(cell: Cell, body: Body, clouds: Sequence[Cloud], joints: Floats) -> Tool:
    """The cell's tool with its measured length and turn.

    Each cloud shows the wide open gripper at one row of `joints`, from the side if possible.
    """
    is_hand = body.skin_links == body.skin_links.max()
    skin, normals = KDTree(body.skin_m[is_hand]), body.skin_normals[is_hand]
    length_m, radius_m = cell.robot.gripper.closed_tip_m, cell.robot.gripper.radius_m + 0.02
    seen = []  # in the frame of the stated fingertips
    for cloud, row in zip(clouds, joints, strict=True):
        pose = tool_pose(row, body.chain)
        local_m = (cloud.points_m - pose[:3, 3]) @ pose[:3, :3]
        near = np.hypot(local_m[:, 0], local_m[:, 1]) < radius_m
        along = (local_m[:, 2] > _LONGER_M[0] - length_m) & (local_m[:, 2] < _LONGER_M[-1])
        seen.append(local_m[near & along])
    seen_m = np.random.default_rng(0).permutation(np.vstack(seen))[:_FITTED_POINTS]
    searched_m = seen_m[seen_m[:, 2] > -length_m][:_SEARCHED_POINTS]  # less of the wrist
    if len(searched_m) < _LEAST_POINTS:
        raise GraspError("the depth does not show the gripper, so the tool cannot be measured")

    def in_hand(points_m: Floats, shift_m: Floats, turn_rad: float) -> Floats:
        return np.asarray((points_m - shift_m) @ rotation(0.0, 0.0, turn_rad)[:3, :3])

    def misfit(guess: tuple[Floats, float]) -> float:
        points_m = in_hand(searched_m, *guess)
        apart_m = skin.query(points_m, distance_upper_bound=_REACHES_M[0])[0]
        return float(np.minimum(apart_m, _REACHES_M[0]).sum())

    guesses = ((np.array([0, 0, z]), float(turn)) for z in _LONGER_M for turn in _TURNS_RAD)
    shift_m, turn_rad = min(guesses, key=misfit)
    for reach_m in _REACHES_M:  # point-to-plane ICP
        points_m = in_hand(seen_m, shift_m, turn_rad)
        apart_m, nearest = skin.query(points_m)
        ways = normals[nearest]
        gaps_m = np.einsum("ij,ij->i", points_m - skin.data[nearest], ways)
        close = (apart_m < reach_m + _SPACING_M) & (points_m[:, 2] > -length_m - reach_m)
        weights = close * (1 - (gaps_m / reach_m).clip(-1, 1) ** 2)  # the root of Tukey's
        slopes = np.column_stack([ways, np.cross(points_m, ways)[:, 2]]) * weights[:, None]
        step = np.linalg.lstsq(slopes, gaps_m * weights, rcond=None)[0]
        shift_m = shift_m + rotation(0.0, 0.0, turn_rad)[:3, :3] @ step[:3]
        turn_rad += float(step[3])

    beside = points_m[:, 2] > -length_m
    if close[beside].sum() < max(_LEAST_EXPLAINED * beside.sum(), _LEAST_POINTS):
        raise GraspError(
            f"what the depth shows on the flange is not an open {cell.robot.gripper.title}; "
            "take the board off, and check gripper.model"
        )
    if (aside_m := np.hypot(*shift_m[:2])) > _MOST_ASIDE_M:
        raise GraspError(
            f"the gripper is seen {1000 * aside_m:.0f} mm to the side of the flange's axis; "
            "it must sit on that axis, and the camera must not have moved since the tour"
        )
    return _changed(cell, float(shift_m[2]), turn_rad)


def tool_by_touch(cell: Cell, joints: Floats, opening_m: float, table_m: float) -> Tool:
    """The cell's tool with the length at which its fingertips touch the table at those joints."""
    pose = tool_pose(joints, cell.robot.to_gripper)
    if -pose[2, 2] < np.cos(np.radians(_MOST_TOUCH_TILT_DEG)):
        raise GraspError(
            f"the gripper must point down to within {_MOST_TOUCH_TILT_DEG:g}° to touch the table"
        )
    gripper = cell.robot.gripper
    outer_m = gripper.file.pad_m[0] / 2, opening_m / 2 + gripper.file.pad_m[1]
    dip_m = float(np.abs(pose[2, :2]) @ outer_m)  # a leaning gripper touches with one corner
    tip_m = gripper.file.tip_m + gripper.reach_m(opening_m)
    longer_m = float((pose[2, 3] - dip_m - table_m) / -pose[2, 2] - tip_m)
    if not _LONGER_M[0] <= longer_m <= _LONGER_M[-1]:
        raise GraspError(
            f"by the stated tool the fingertips are {1000 * longer_m:.0f} mm over the table, "
            "so they cannot be touching it"
        )
    return _changed(cell, longer_m, 0.0)


def _changed(cell: Cell, longer_m: float, turn_rad: float) -> Tool:
    """Only the sum of flange and adapter shows, so the flange changes only if it has to."""
    tool = cell.tool
    flange_m, adapter_m = tool.flange_m, tool.adapter_m + longer_m
    if adapter_m < 0:
        flange_m, adapter_m = None, max(adapter_m + cell.robot.extension_m, 0.0)
    yaw_deg = (tool.yaw_deg + np.degrees(turn_rad) + 180) % 360 - 180
    values = {"adapter_m": round(adapter_m, 4), "yaw_deg": round(float(yaw_deg), 1)}
    return tool.model_copy(update=values | {"flange_m": flange_m})
