"""From the scans of a survey to the cell that they show."""

from collections.abc import Sequence

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Camera, Cell
from grasp_core.collision.body import Body
from grasp_core.collision.registration import Sighting
from grasp_core.errors import GraspError
from grasp_core.findings import Finding
from grasp_core.robot.kinematics import tool_pose
from grasp_core.sensors.lens import Rectifier
from grasp_core.sensors.observation import View
from grasp_core.setup import scene
from grasp_core.setup.folder import Touch
from grasp_core.setup.layout import around_area, around_bin, rounded
from grasp_core.setup.scans import Cloud, Scan
from grasp_core.setup.tool import measure_tool, tool_by_touch
from grasp_core.tasks.bin import BinSpec
from grasp_core.twin.perception import find_bin

_MOST_APART_M = 0.006


def needs_touch(camera: Camera) -> bool:
    """A wrist camera is too near the fingers to measure their length, and stereo too coarse."""
    return camera.on_wrist or camera.depth_kind == "stereo"


def measure_cell(
    draft: Cell, task: str, body: Body, scans: Sequence[Scan], start: Floats, touch: Touch | None
) -> Cell:
    """`draft` has the devices and the calibrated camera, and `start` the joints of the survey."""
    clouds, cell = [Cloud.of(scan, draft) for scan in scans], draft
    if not draft.camera.on_wrist:
        tool = measure_tool(draft, body, clouds, np.array([scan.joints for scan in scans]))
        cell = draft.model_copy(update={"tool": tool})

    def touching(table_m: float) -> Cell:
        if not touch:
            return cell
        tool = tool_by_touch(cell, np.array(touch.joints_rad), touch.opening_m, table_m)
        return cell.model_copy(update={"tool": tool})

    tips_m = tool_pose(start, cell.robot.to_grip_point)[:3, 3] - (0, 0, cell.robot.tip_m)
    below = Cloud.joined([scene.under(cloud, tips_m) for cloud in clouds])
    if task == "bin":
        model = scene.find_bin(below, tips_m[:2])
        return around_bin(touching(model.table_m), model, below.points_m)
    table = scene.find_table(below)
    cell = touching(table.height_m)
    centre_m, size_m = scene.find_cube(below, table, tips_m[:2])
    cube = cell.object.model_copy(update={"size_m": rounded(size_m)})
    yaw_rad = float(np.arctan2(centre_m[1], centre_m[0]))
    cell = around_area(cell.model_copy(update={"object": cube}), centre_m, yaw_rad, table.height_m)
    View.of(cell)
    return cell


def check_registration(cell: Cell, body: Body, scans: Sequence[Scan]) -> Finding:
    """Whether the twin, which fits the camera and the bin before each run, agrees with the cell."""
    rectifier = Rectifier(View.for_heightmaps(cell), cell.camera, cell.camera)
    sightings = [Sighting(rectifier.depth(each.depth_m), *body.skin(each.joints)) for each in scans]
    fix = "look at the picture; if the camera or the bin has moved meanwhile, set up anew"
    try:
        found = find_bin(cell, sightings).model
    except GraspError as error:
        return Finding("registration", "fail", f"the camera: {error}", fix)
    apart_m = np.linalg.norm(found.corners() - BinSpec(cell).model.corners(), axis=1).max()
    words = f"the twin finds the bin {1000 * apart_m:.1f} mm from where it was measured"
    return Finding.of("registration", words, words if apart_m > _MOST_APART_M else "", fix)
