"""The motions that are made before anything is known of the table or the bin.

The user jogs the gripper over the objects, and vouches for the space around and above it. The
survey cell has a table that makes that pose the lowest to which the twin takes a calibration board.
"""

from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats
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
_STATIONS = (0.2, True), (0.0, True), (-0.2, True), (-0.24, False)  # m across, and if it tilts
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


def plan_scans(survey: Cell, camera: Camera) -> Floats:
    """Grip-point poses, (n, 4, 4), that uncover the scene and show the camera the gripper's side.

    The last is upright and to one side.
    """
    limits, joints = survey.limits(), survey.home
    start, eye_m = tool_pose(joints, limits.chain), camera.to_base[:3, 3]
    across = rotation(0.0, 0.0, float(np.arctan2(start[1, 3], start[0, 3])))[:3, 1]
    lowest_m = survey.table.height_m + BOARD_CLEARANCE_M

    def view(pose: Floats) -> float:
        """Greatest where the camera looks square on at the plane of the open fingers."""
        pixel = project(pose[:3, 3], camera.to_base, full_lens(camera))
        in_frame = ((pixel > 0) & (pixel < (camera.width, camera.height))).all()
        sight = (eye_m - pose[:3, 3]) / np.linalg.norm(eye_m - pose[:3, 3])
        return float(in_frame + abs(sight @ pose[:3, 0]))

    poses = []
    for station_m, tilts in _STATIONS:
        move_m, candidates = station_m * across + (0, 0, _RAISED_M), []
        for way_deg, yaw_deg in product(range(0, 360, 45), (0, 40, -40)):
            axis = np.array([np.cos(np.radians(way_deg)), np.sin(np.radians(way_deg)), 0])
            turn = Rotation.from_rotvec(_TILT_DEG * axis, degrees=True)
            turn *= Rotation.from_euler("z", yaw_deg, degrees=True)
            candidates.append(displace(start, np.concatenate([move_m, turn.as_rotvec()])))
        upright = displace(start, np.concatenate([move_m, np.zeros(3)]))
        for pose in [*sorted(candidates if tilts else (), key=view, reverse=True), upright]:
            path = plan_path(joints, [pose], limits.chain, limits.inside_joint_limits(0.05))
            if path and lowest_point(pose, limits) > lowest_m + 0.002:
                poses.append(pose)
                joints = path.joints[-1]
                break
    if len(poses) < 2:
        raise GraspError("the arm cannot move aside from this pose; jog it to where it has room")
    return np.array(poses)
