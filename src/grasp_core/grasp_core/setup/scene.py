"""Finds the table, and the bin or the cube on it, in measured points. Nothing is stated first.

Seen from above, upright walls give almost no depth. So a bin is measured by the flat top of its
rim, and by how far its floor reaches toward that.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import minimize_scalar

from grasp_core.arrays import Bools, Floats
from grasp_core.collision.bin_model import BinModel
from grasp_core.errors import GraspError
from grasp_core.setup.scans import Cloud

#: How far from the gripper the scene is searched: to the side, and downward.
_RADIUS_M, _DEPTH_M = 0.5, 0.6
_UNDER_GRIPPER_M = 0.02
_RAISED_M, _GRID_M, _BRIDGED_CELLS = 0.012, 0.004, 5
_LEAST_POINTS = 100
_LEAST_BAND_M = 0.003
_MOST_TILT_DEG = 1.0
_EDGE_SHARE = 0.01  # of a strip's points, which may lie beyond its edge
_BESIDE_RIM_M, _AROUND_BIN_M = 0.012, 0.15
_LEAST_LEAN_M = 0.005  # a floor's last millimetres are often lost in the wall's shadow
_MOST_LOST_M = 0.004
_CUBE_REACH_M = 0.1
_NO_BIN = (
    "no bin was found under the gripper: its walls must be over 2 cm high, with a flat rim that "
    "the camera sees on all four sides, and nothing else within 3 cm"
)


class Level(NamedTuple):
    """A horizontal surface: its height, and how far from that its measured points lie (m)."""

    height_m: float
    band_m: float

    def holds(self, cloud: Cloud) -> Bools:
        return np.asarray(np.abs(cloud.heights_m - self.height_m) < self.band_m)


def under(cloud: Cloud, tips_m: Floats) -> Cloud:
    """The points around and below fingertips, (3,), that the arm never went lower than."""
    offsets_m = cloud.points_m - tips_m
    below = (offsets_m[:, 2] < -_UNDER_GRIPPER_M) & (offsets_m[:, 2] > -_DEPTH_M)
    return cloud.where(below & (np.hypot(offsets_m[:, 0], offsets_m[:, 1]) < _RADIUS_M))


def find_table(cloud: Cloud) -> Level:
    """The largest horizontal surface. Raises `GraspError` if it slopes."""
    table = _level(cloud.heights_m, "the table")
    near_m = cloud.points_m[np.abs(cloud.heights_m - table.height_m) < _RAISED_M]
    plane = np.linalg.lstsq(np.insert(near_m[:, :2], 2, 1, axis=1), near_m[:, 2], rcond=None)[0]
    if (tilt_deg := np.degrees(np.arctan(np.hypot(*plane[:2])))) > _MOST_TILT_DEG:
        raise GraspError(
            f"the table slopes by {tilt_deg:.1f}° in the robot's frame, and grasp needs it within "
            f"{_MOST_TILT_DEG:g}°; level it, or calibrate again if the camera has moved"
        )
    return table


def find_bin(cloud: Cloud, inside_m: Floats) -> BinModel:
    """The bin whose walls surround that x and y. A few objects may lie in it."""
    ground = _level(cloud.heights_m, "the table")  # or the bin's floor, if more of that is seen
    walls = _walls_around(cloud.where(cloud.heights_m > ground.height_m + _RAISED_M), inside_m)
    top_m = np.quantile(walls.heights_m, 0.9)
    rim = _level(walls.heights_m[walls.heights_m > top_m - _RAISED_M], "the bin's rim")
    outline = _outline(walls.where(rim.holds(walls)).points_m[:, :2])

    outline = _fit_rim(cloud, rim, outline)
    beyond_m = outline.beyond(cloud.points_m[:, :2])
    outside_m = beyond_m - outline.thickness_m
    table = find_table(cloud.where((outside_m > _BESIDE_RIM_M) & (outside_m < _AROUND_BIN_M)))
    inner = cloud.where((beyond_m < 0) & (cloud.heights_m < rim.height_m - _RAISED_M))
    floor = _level(inner.heights_m, "the bin's floor")
    local_m = outline.local(inner.where(floor.holds(inner)).points_m[:, :2])
    # The wall that faces the camera hides nothing, so the floor comes nearest to that one.
    gaps_m = outline.half_m - np.abs(np.quantile(local_m, (0.001, 0.999), axis=0))
    lean_m = float(gaps_m.min()) if gaps_m.min() > _LEAST_LEAN_M else 0.0
    # On a leaning wall, the points of both bands reach a little way along it.
    height_m = rim.height_m - floor.height_m
    slope = lean_m / max(height_m - rim.band_m - floor.band_m, _RAISED_M)
    half_x_m, half_y_m = outline.half_m + slope * (rim.band_m - height_m)
    return outline._replace(
        half_x_m=float(half_x_m),
        half_y_m=float(half_y_m),
        floor_m=max(floor.height_m, table.height_m),
        table_m=table.height_m,
        rim_m=rim.height_m,
        lean_m=slope * height_m,
        thickness_m=max(outline.thickness_m - slope * rim.band_m, 0.001),
    )


def find_cube(cloud: Cloud, table: Level, near_m: Floats) -> tuple[Floats, float]:
    """The x and y of the one thing that stands near that place, and its height (m)."""
    near = np.linalg.norm(cloud.points_m[:, :2] - near_m, axis=1) < _CUBE_REACH_M
    raised = cloud.where(near & (cloud.heights_m > table.height_m + _RAISED_M))
    top = _level(raised.heights_m, f"a cube within {100 * _CUBE_REACH_M:.0f} cm of the gripper")
    centre_m = np.median(raised.points_m[top.holds(raised), :2], axis=0)
    return centre_m, top.height_m - table.height_m


def _level(heights_m: Floats, what: str) -> Level:
    """The commonest height."""
    if len(heights_m) < _LEAST_POINTS:
        raise GraspError(f"the depth does not show {what}")
    lowest_m = heights_m.min()
    counts = np.bincount(((heights_m - lowest_m) / 0.001).astype(int)).astype(float)
    peak_m = lowest_m + 0.001 * (
        ndimage.gaussian_filter1d(counts, 2, mode="constant").argmax() + 0.5
    )
    near_m = heights_m[np.abs(heights_m - peak_m) < _RAISED_M]
    band_m = max(4 * float(np.median(np.abs(near_m - np.median(near_m)))), _LEAST_BAND_M)
    if band_m > _RAISED_M:
        raise GraspError(f"the depth of {what} is too noisy to measure; bring the camera nearer")
    return Level(float(np.median(near_m[np.abs(near_m - peak_m) < band_m])), band_m)


def _walls_around(raised: Cloud, inside_m: Floats) -> Cloud:
    """The largest group of neighbouring points that surrounds a place."""
    side = int(4 * _RADIUS_M / _GRID_M) + 1
    cells = tuple(((raised.points_m[:, :2] - inside_m) / _GRID_M + side / 2).astype(int).T)
    counts = np.zeros((side, side))
    np.add.at(counts, cells, 1)
    bridged = ndimage.maximum_filter(counts > 2, _BRIDGED_CELLS)  # over holes in the depth
    labels, count = ndimage.label(bridged)
    around = {}
    for label in range(1, count + 1):
        hull = cv2.convexHull(np.argwhere(labels == label).astype(np.float32))
        if cv2.pointPolygonTest(hull, (side / 2, side / 2), True) > _BRIDGED_CELLS:
            around[label] = cv2.contourArea(hull)
    if not around:
        raise GraspError(_NO_BIN)
    # An object under the gripper surrounds the place as well, and is smaller than the walls.
    return raised.where(
        (labels[cells] == max(around, key=around.__getitem__)) & (counts[cells] > 2)
    )


def _outline(rim_m: Floats) -> BinModel:
    """The rectangle around a rim's points, (n, 2), with a yaw of under 45°."""
    _, _, rough_deg = cv2.minAreaRect(rim_m.astype(np.float32))
    some_m, origin = rim_m[:: len(rim_m) // 20_000 + 1], BinModel.bare(np.zeros((2, 2)), 0.0)

    def bounds_m(yaw_rad: float) -> Floats:
        local_m = origin._replace(yaw_rad=yaw_rad).local(some_m)
        return np.asarray(np.quantile(local_m, (_EDGE_SHARE / 2, 1 - _EDGE_SHARE / 2), axis=0))

    rough_rad = np.radians((rough_deg + 45) % 90 - 45)
    yaw_rad = minimize_scalar(
        lambda yaw_rad: np.ptp(bounds_m(yaw_rad), axis=0).sum(),
        bounds=(rough_rad - 0.1, rough_rad + 0.1),
        method="bounded",
    ).x
    box = BinModel.bare(bounds_m(yaw_rad), 0.0)._replace(yaw_rad=float(yaw_rad))
    x_m, y_m = box.axes @ (box.x_m, box.y_m)
    return box._replace(x_m=float(x_m), y_m=float(y_m))


def _fit_rim(cloud: Cloud, rim: Level, outline: BinModel) -> BinModel:
    """From the outline of the rim's outside to its inside, with its thickness.

    A camera loses the pixels on an edge. The true edge is midway between the last points on the
    rim and the first rays that pass it.
    """
    on_rim_m = outline.local(cloud.where(rim.holds(cloud)).points_m[:, :2])
    lower = cloud.where(cloud.heights_m < rim.height_m - rim.band_m)
    passing_m = outline.local(lower.crossings(rim.height_m))
    # By axis and side: the inner edge, and the outer.
    edges_m, lost_m = np.empty((2, 2, 2)), np.full((2, 2, 2), np.inf)
    for axis, side in np.ndindex(2, 2):
        outer_m = outline.half_m[axis]
        strip_m = _across(on_rim_m, outline, axis, side)
        strip_m = strip_m[np.abs(strip_m - outer_m + 0.025) < 0.03]
        if len(strip_m) < _LEAST_POINTS:
            raise GraspError(_NO_BIN)
        ends_m = np.quantile(strip_m, (_EDGE_SHARE, 1 - _EDGE_SHARE))
        rays_m = _across(passing_m, outline, axis, side)
        for end, way in enumerate((-1, 1)):
            gaps_m = way * (rays_m[way * (rays_m - ends_m.mean()) > 0] - ends_m[end])
            gaps_m = gaps_m[gaps_m < _BESIDE_RIM_M]
            if len(gaps_m) > _LEAST_POINTS:
                lost_m[axis, side, end] = max(np.quantile(gaps_m, _EDGE_SHARE), 0.0)
        edges_m[axis, side] = ends_m
    # A wider gap than the usual one is a shadow.
    grown_m = lost_m.clip(max=min(np.median(lost_m), _MOST_LOST_M)) / 2
    inner_m, outer_m = edges_m[..., 0] - grown_m[..., 0], edges_m[..., 1] + grown_m[..., 1]
    x_m, y_m = (outline.x_m, outline.y_m) + outline.axes @ np.diff(inner_m + outer_m)[:, 0] / 4
    half_x_m, half_y_m = inner_m.mean(axis=1).tolist()
    return outline._replace(
        x_m=float(x_m),
        y_m=float(y_m),
        half_x_m=half_x_m,
        half_y_m=half_y_m,
        thickness_m=float((outer_m - inner_m).mean(axis=1).max()),
    )


def _across(local_m: Floats, outline: BinModel, axis: int, side: int) -> Floats:
    """How far out toward one wall the points are that lie along it, clear of the corners."""
    half_m = outline.half_m[1 - axis]
    along = np.abs(local_m[:, 1 - axis]) < max(half_m - 0.06, half_m / 3)
    return np.asarray(local_m[along, axis] * (2 * side - 1))
