"""The motions that are made before anything is known of the table or the bin.

The user jogs the gripper over the objects, and vouches for the space around and above it. The
survey cell has a table that makes that pose the lowest to which the twin takes a calibration board.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats
from grasp_core.calibration.tour import STOPS
from grasp_core.cell import Camera, Cell
from grasp_core.control.limits import BOARD_CLEARANCE_M, lowest_point
from grasp_core.control.paths import plan_path
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import displace, rotation, tool_pose
from grasp_core.sensors.observation import full_lens, project
from grasp_core.setup.layout import box_around, changed, rounded, table_around

#: How far the grip point goes from where it was jogged to: along the arm, across it, and up.
ALONG_M, ACROSS_M, UP_M = 0.14, 0.28, 0.22
_MOST_START_TILT_DEG = 10.0
_FIRST_RISE_M = 0.01  # the twin lets a visit sag by this much
_TILT_DEG, _MOST_TILT_DEG = 35.0, 42.0
_RAISED_M = 0.06  # a gripper that is turned otherwise than stated dips further as it tilts
_SIDE_VIEWS_M, _ASIDE_M = (0.2, 0.0, -0.2), -0.24  # across
_UPRIGHT, _JOINT_ROOM_RAD = Rotation.identity(), 0.05
#: For a wrist camera: the scans' places along and across, and their rise (m).
_OVERHEAD_M = ((0.09, 0.22), (-0.09, 0.22), (-0.09, 0), (0.09, 0), (0.09, -0.22), (-0.09, -0.22))
_OVERHEAD_RISE_M = 0.1
_BOARD_TILT_DEG, _BOARD_YAW_DEG, _BOARD_RISE_M = 18.0, 30.0, (0.03, 0.13)
_NOMINAL_RANGE_M, _PATIENT_CAPTURE_S = 1.0, 4.0


def survey_cell(draft: Cell, joints: Floats) -> Cell:
    """The cell in which the arm tours and scans, from the joints that it was jogged to.

    Its tray and its camera's pose are nominal: the graph takes depth only for a tray in view.
    """
    limits = draft.limits(mapped=True)
    start = tool_pose(joints, limits.chain)
    if (tilt_deg := np.degrees(np.arccos(-start[2, 2].clip(-1, 1)))) > _MOST_START_TILT_DEG:
        raise GraspError(
            f"the gripper leans by {tilt_deg:.0f}°; jog it to within "
            f"{_MOST_START_TILT_DEG:.0f}° of straight down"
        )
    table_m = lowest_point(start, limits) + _FIRST_RISE_M - BOARD_CLEARANCE_M
    centre_m, yaw_rad = start[:2, 3], float(np.arctan2(start[1, 3], start[0, 3]))
    axes = rotation(0.0, 0.0, yaw_rad)[:2, :2]
    corners_m = centre_m + np.array([*product((-ALONG_M, ALONG_M), (-ACROSS_M, ACROSS_M))]) @ axes.T
    changes = {
        "arm": {"home_rad": joints.tolist()},
        "table": table_around(draft, corners_m, table_m),
        "workspace": box_around(draft, corners_m, table_m, start[2, 3] + UP_M)
        | {"floor_margin_m": 0.025, "slow_height_m": 0.06, "max_tilt_deg": _MOST_TILT_DEG},
        "object": {
            "size_m": 0.04,
            "area_centre_m": rounded(centre_m),
            "area_size_m": (0.15, 0.36),
            "area_yaw_deg": rounded(np.degrees(yaw_rad)),
        },
        "tray": dict.fromkeys(("floor_m", "wall_height_m", "wall_lean_m", "divider_height_m"), 0.0)
        | {"drop_zone_m": rounded(centre_m + axes @ (0, ACROSS_M - 0.015))},
        "camera": {
            "mount": "fixed",
            "position_m": rounded([*(centre_m + axes @ (0, 0.07)), table_m + _NOMINAL_RANGE_M]),
            "rotation": np.diag([1.0, -1.0, -1.0]).tolist(),
            "capture_3d_s": max(draft.camera.capture_3d_s, _PATIENT_CAPTURE_S),
        },
    }
    try:
        return changed(draft, changes)
    except GraspError as error:
        raise GraspError(
            f"the arm has too little room around this pose; jog it to where it reaches easily, "
            f"or move the objects there ({error})"
        ) from None


def plan_wrist_tour(survey: Cell, board_m: float) -> Floats:
    """Grip-point poses, (n, 4, 4), for a wrist camera that sees the board from `board_m` at home.

    They turn about the board, so that it stays in view wherever on the flange the camera sits.
    """
    start = tool_pose(survey.home, survey.robot.to_grip_point)
    pivot_m = tool_pose(survey.home, survey.robot.to_flange)[:3, 3] - (0, 0, board_m)

    def stop(number: int, share: float) -> Floats:
        tilt_deg = share * _BOARD_TILT_DEG * (1.0, 0.6)[number % 2]
        yaw_deg = share * _BOARD_YAW_DEG * np.sin(6 * np.pi * number / STOPS)
        turn = _turn(360 * number / STOPS, tilt_deg, yaw_deg)
        move_m = pivot_m + turn.apply(start[:3, 3] - pivot_m) - start[:3, 3]
        move_m[2] = np.interp(np.cos(4 * np.pi * number / STOPS), (-1, 1), _BOARD_RISE_M)
        return displace(start, np.concatenate([move_m, turn.as_rotvec()]))

    return _reachable(survey, ([stop(n, 1.0), stop(n, 0.6)] for n in range(STOPS)))


def plan_scans(survey: Cell, camera: Camera) -> Floats:
    """Grip-point poses, (n, 4, 4), that uncover all of the scene. The last is upright.

    A fixed camera is also shown the gripper's side.
    """
    start = tool_pose(survey.home, survey.robot.to_grip_point)
    axes = rotation(0.0, 0.0, float(np.arctan2(start[1, 3], start[0, 3])))[:3, :3]

    def at(along_m: float, across_m: float, up_m: float, turn: Rotation = _UPRIGHT) -> Floats:
        return displace(start, np.concatenate([axes @ (along_m, across_m, up_m), turn.as_rotvec()]))

    def view(pose: Floats) -> float:
        """Greatest where the camera looks square on at the plane of the open fingers."""
        pixel = project(pose[:3, 3], camera.to_base, full_lens(camera))
        in_frame = ((pixel > 0) & (pixel < (camera.width, camera.height))).all()
        sight_m = camera.position_m - pose[:3, 3]
        return float(in_frame + abs(sight_m @ pose[:3, 0]) / np.linalg.norm(sight_m))

    if camera.on_wrist:
        rises_m = _OVERHEAD_RISE_M, _RAISED_M
        return _reachable(survey, ([at(x, y, z) for z in rises_m] for x, y in _OVERHEAD_M))
    turns = [_turn(way, _TILT_DEG, yaw) for way in range(0, 360, 45) for yaw in (0, 40, -40)]
    stations = []
    for across_m in _SIDE_VIEWS_M:
        tilted = [at(0, across_m, _RAISED_M, turn) for turn in turns]
        stations.append([*sorted(tilted, key=view, reverse=True), at(0, across_m, _RAISED_M)])
    return _reachable(survey, [*stations, [at(0, _ASIDE_M, _RAISED_M)]])


def _turn(way_deg: float, tilt_deg: float, yaw_deg: float) -> Rotation:
    """A yaw, and then a tilt about the level axis that points that way."""
    axis = np.array([np.cos(np.radians(way_deg)), np.sin(np.radians(way_deg)), 0])
    tilt = Rotation.from_rotvec(tilt_deg * axis, degrees=True)
    return tilt * Rotation.from_euler("z", yaw_deg, degrees=True)


def _reachable(survey: Cell, stations: Iterable[list[Floats]]) -> Floats:
    """Of each station's poses, the first that the arm can go straight on to, if there is one."""
    limits, joints, poses = survey.limits().inside_joint_limits(_JOINT_ROOM_RAD), survey.home, []
    lowest_m = survey.table.height_m + BOARD_CLEARANCE_M + 0.002
    for candidates in stations:
        for pose in candidates:
            path = plan_path(joints, [pose], limits.chain, limits)
            if path and lowest_point(pose, limits) > lowest_m:
                poses.append(pose)
                joints = path.joints[-1]
                break
    if len(poses) < 2:
        raise GraspError("the arm cannot move aside from this pose; jog it to where it has room")
    return np.array(poses)
