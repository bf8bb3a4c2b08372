"""The poses that the arm visits with a board, or a camera, on its flange."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control.limits import BOARD_CLEARANCE_M, Limits, lowest_point
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import displace, solve_along_line, tool_pose
from grasp_core.sensors.viewpoints import aimed_at
from grasp_core.tasks.bin import BinSpec

STOPS = 20
_CANDIDATES = 256
_REACH_M = (0.12, 0.18, 0.15)  # either way from the pick area's centre, and upward
_TILT_DEG, _YAW_DEG = 20.0, 28.0
_INSET_M = 0.01
# For a wrist camera: the grip point's heights over the table, and how far its aim strays.
_LOOKING_M, _AIM_M, _OVER_TRAY_M = (0.28, 0.42), 0.03, 0.04


def plan_tour(cell: Cell) -> Floats:
    """Grip-point poses, (STOPS, 4, 4), in a short order.

    The board faces a fixed camera at home. For a wrist camera it lies on the pick area's centre.
    """
    limits, thing = cell.limits(), cell.object
    home, lowest_m = tool_pose(cell.home, limits.chain), cell.table.height_m + BOARD_CLEARANCE_M
    centre = np.array([*thing.area_centre_m, lowest_m + 0.03])
    low = np.maximum(centre - np.multiply(_REACH_M, (1, 1, 0)), limits.box_min_m + _INSET_M)
    high = np.minimum(centre + _REACH_M, limits.box_max_m - _INSET_M)
    if cell.camera.on_wrist:
        heights_m = np.add(_LOOKING_M, cell.table.height_m)
        low[2], high[2] = heights_m - max(heights_m[1] - limits.box_max_m[2] + _INSET_M, 0.0)
        if cell.tray:  # it should have been taken away, but may still stand there
            lowest_m = max(lowest_m, BinSpec(cell).top_m + _OVER_TRAY_M)
    tilt_deg = min(_TILT_DEG, cell.workspace.max_tilt_deg - 3)
    stops: list[tuple[Floats, Floats]] = []
    for *shares, way, lean, yaw in qmc.Halton(6, seed=0).random(_CANDIDATES):
        axis = np.array([np.cos(2 * np.pi * way), np.sin(2 * np.pi * way), 0])
        turn = Rotation.from_rotvec(axis * tilt_deg * (0.5 + 0.5 * lean), degrees=True)
        turn *= Rotation.from_euler("z", _YAW_DEG * (2 * yaw - 1), degrees=True)
        change = np.concatenate([low + shares * (high - low) - home[:3, 3], turn.as_rotvec()])
        pose = displace(home, change)
        if cell.camera.on_wrist:
            aim_m = centre[:2] + _AIM_M * (2 * np.array(shares[:2]) - 1)
            pose = aimed_at(cell, np.append(aim_m, cell.table.height_m), pose, pose[2, 3])
        joints = _reach(cell.home, pose, limits)
        if joints is not None and lowest_point(pose, limits) > lowest_m + 0.002:
            stops.append((pose, joints))
        if len(stops) == STOPS:
            return _in_short_order(stops, cell.home, limits.step_rad)
    raise GraspError(
        f"the workspace has no room for calibration: the fingertips must stay "
        f"{100 * (lowest_m - cell.table.height_m):.0f} cm over the table; raise workspace.max_m, "
        "and keep workspace.max_tilt_deg at 15 or more"
    )


def _reach(joints: Floats, goal: Floats, limits: Limits) -> Floats | None:
    """The joints at the end of the straight way there, if they keep every limit."""
    joints, found = solve_along_line(joints, goal, limits.chain)
    return joints if found and not limits.inside_joint_limits(0.05).broken_by(joints) else None


def _in_short_order(stops: list[tuple[Floats, Floats]], joints: Floats, step_rad: Floats) -> Floats:
    poses = []
    while stops:
        periods = [(np.abs(there - joints) / step_rad).max() for _, there in stops]
        pose, joints = stops.pop(int(np.argmin(periods)))
        poses.append(pose)
    return np.array(poses)
