"""Corrects the camera's calibration and the bin's place by depth images.

A turn of 1° moves what a camera sees at 1.2 m by 21 mm, which is more than the room beside a part.
The floor gives the camera's tilt and height, the robot in the image gives the rest, and the walls
then give the bin's place. A wrist camera does not see the robot: its error turns with the wrist
from one image to the next, while the bin stays.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from grasp_core.arrays import Floats
from grasp_core.collision.bin_model import BinModel, nearest_on_section
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import displace

MOST_SHIFT_M = 0.06
#: In each round of ICP, a point that is further than this from its surface counts for nothing.
_REACHES_M = (*np.geomspace(0.05, 0.004, 16), *[0.004] * 4)
_ROUGH_M = 0.012  # while the reach is longer, objects would pass for the floor
_RAISED_M, _SAMPLES = 0.025, 2500
_LEAST_POINTS = 100
_NOISE_M = 0.003
_LEAST_TURN = 0.5  # of an element of the flange's rotation matrix
# The unknowns: the camera's move and turn, its zoom, the bin's move and turn, the table's height.
_POSE, _ZOOM, _BIN, _TABLE = slice(0, 6), 6, slice(7, 10), 10
_PRIOR = np.array([0.02] * 3 + [0.02] * 3 + [0.01] + [0.01, 0.01, 0.03] + [0.002])
_INNER_EDGE, _OUTER_EDGE, _TABLE_EDGE = 1, 3, 4  # of the bin's section


class Pinhole(NamedTuple):
    """A depth camera with no distortion."""

    to_base: Floats  # (4, 4), of the optical frame
    lens: Floats  # fx, fy, cx, cy, in pixels from the image's corner


class Sighting(NamedTuple):
    """A depth image, and the robot's surface at that moment: (n, 3) in the base frame."""

    depth_m: Floats
    skin_m: Floats = np.empty((0, 3))
    normals: Floats = np.empty((0, 3))


def register(
    sightings: Sequence[Sighting],
    camera: Pinhole,
    stated: BinModel,
    flanges: Floats | None = None,
) -> tuple[Pinhole, BinModel]:
    """The camera and the bin that best explain the depth, by robust point-to-plane ICP.

    If too little of the robot shows, a bin with walls is taken to stand where it was stated.
    For a wrist camera, `flanges` has the flange's pose at each sighting, (n, 4, 4), and the poses
    of `camera` and of the result are in the flange's frame.
    """
    mounts = np.tile(np.eye(4), (len(sightings), 1, 1)) if flanges is None else flanges
    has_turned = np.ptp(mounts[:, :3, :3], axis=0).max() > _LEAST_TURN
    samples = [
        _sampled(each.depth_m, Pinhole(mount @ camera.to_base, camera.lens), stated)
        for each, mount in zip(sightings, mounts, strict=True)
    ]
    seen_m, skin_m = np.vstack(samples), np.vstack([each.skin_m for each in sightings])
    normals = np.vstack([each.normals for each in sightings])
    facing = np.einsum("ij,ij->i", camera.to_base[:3, 3] - skin_m, normals) > 0
    # A fourth coordinate keeps each image's points to the robot of that image.
    numbers = np.arange(len(sightings))
    images = numbers.repeat([len(each) for each in samples])
    poses = numbers.repeat([len(each.skin_m) for each in sightings])
    robot, normals = KDTree(np.column_stack([skin_m, poses])[facing]), normals[facing]
    axes, origins_m = mounts[images, :3, :3], mounts[images, :3, 3]
    pose, found, total = camera.to_base, stated, np.zeros(len(_PRIOR))
    for reach_m in _REACHES_M:
        across_m = (seen_m * (1, 1, 0)) @ pose[:3, :3].T
        offsets_m = seen_m @ pose[:3, :3].T + total[_ZOOM] * across_m
        points_m = np.einsum("nij,nj->ni", axes, offsets_m + pose[:3, 3]) + origins_m
        gaps_m, ways, on_table = _to_bin(points_m, found, (mounts @ pose)[images, :2, 3])
        if reach_m > _ROUGH_M and found.rim_m > found.floor_m:
            gaps_m[found.beyond(points_m[:, :2]) < -reach_m] = np.inf
        apart_m, nearest = robot.query(
            np.column_stack([points_m, images]), distance_upper_bound=reach_m + 0.006
        )
        on_robot = apart_m < gaps_m
        ways[on_robot] = normals[nearest[on_robot]]
        from_skin_m = points_m[on_robot] - robot.data[nearest[on_robot], :3]
        gaps_m[on_robot] = np.einsum("ij,ij->i", from_skin_m, ways[on_robot])
        weights = (1 - (gaps_m / reach_m).clip(-1, 1) ** 2) ** 2  # Tukey's
        is_tied = has_turned or weights[on_robot].sum() > _LEAST_POINTS

        slopes = np.zeros((len(points_m), len(_PRIOR)))
        mount_ways = np.einsum("nji,nj->ni", axes, ways)
        slopes[:, _POSE] = np.hstack([mount_ways, np.cross(offsets_m, mount_ways)])
        slopes[:, _ZOOM] = np.einsum("ij,ij->i", across_m, mount_ways)
        if has_turned and reach_m > _ROUGH_M:  # a zoom would fit one wall and its opposite's rim
            slopes[:, _ZOOM] = 0.0
        slopes[:, _TABLE] = -ways[:, 2] * (on_table & ~on_robot)
        if is_tied:
            x, y = (points_m[:, :2] - (found.x_m, found.y_m)).T
            turning = x * ways[:, 1] - y * ways[:, 0]
            slopes[~on_robot, _BIN] = -np.column_stack([ways[:, :2], turning])[~on_robot]
        weighted, stiffness = slopes.T * weights, (_NOISE_M / _PRIOR) ** 2
        step = -np.linalg.solve(
            weighted @ slopes + np.diag(stiffness),
            weighted @ gaps_m.clip(-reach_m, reach_m) + stiffness * total,
        )
        pose, total = displace(pose, step[_POSE]), total + step
        x_m, y_m, yaw_rad = (stated[:3] + total[_BIN]).tolist()
        table_m = stated.table_m + float(total[_TABLE])
        found = stated._replace(x_m=x_m, y_m=y_m, yaw_rad=yaw_rad, table_m=table_m)

    stated_pose, found_pose = mounts[0] @ camera.to_base, mounts[0] @ pose
    _require_plausible(stated_pose, found_pose, stated, found, weights[~on_robot], is_tied)
    lens = camera.lens / np.array([1 + total[_ZOOM]] * 2 + [1, 1])
    return Pinhole(pose, lens), found


def _sampled(depth_m: Floats, camera: Pinhole, stated: BinModel) -> Floats:
    """Points in the optical frame, (n, 3). Walls and robot are small, so they get a set share."""
    rng, (fx, fy, cx, cy) = np.random.default_rng(0), camera.lens
    rows, columns = np.nonzero(np.isfinite(depth_m))
    some = rng.choice(len(rows), min(len(rows), 20 * _SAMPLES), replace=False)
    rows, columns = rows[some], columns[some]
    rays = np.column_stack([(columns + 0.5 - cx) / fx, (rows + 0.5 - cy) / fy, np.ones(len(rows))])
    seen_m = rays * depth_m[rows, columns, None]
    heights_m = seen_m @ camera.to_base[2, :3] + camera.to_base[2, 3]
    bands = np.digitize(heights_m, (stated.floor_m + _RAISED_M, stated.rim_m + _RAISED_M + 1e-6))
    return np.vstack([seen_m[bands == band][:_SAMPLES] for band in range(3)])


def _to_bin(points_m: Floats, model: BinModel, eyes_m: Floats) -> tuple[Floats, Floats, Floats]:
    """Each point's distance from bin and table, the unit way from there, and if it is the table.

    `eyes_m`, (n, 2), are where each was seen from. A wall's far face does not count, or else
    a bin that has moved by more than a wall's thickness may fit with its faces swapped.
    """
    local_m = model.local(points_m[:, :2])
    outside_m = np.abs(local_m) - model.half_m
    outward = (np.eye(2)[outside_m.argmax(axis=1)] * np.sign(local_m)) @ model.axes.T
    places_m, section = (outside_m.max(axis=1), points_m[:, 2].copy()), model.section
    to_each = [nearest_on_section(*places_m, section[i : i + 2]) for i in range(len(section) - 1)]
    gaps_m, ways, _ = (np.array(each) for each in zip(*to_each, strict=True))
    eye_beyond_m = places_m[0] + np.einsum("ij,ij->i", eyes_m - points_m[:, :2], outward)
    gaps_m[_OUTER_EDGE, eye_beyond_m < model.lean_m + model.thickness_m] = np.inf
    gaps_m[_INNER_EDGE, eye_beyond_m > model.lean_m + model.thickness_m] = np.inf
    edges, rows = gaps_m.argmin(axis=0), np.arange(len(points_m))
    gaps_m, ways = gaps_m[edges, rows], ways[edges, rows]
    return gaps_m, np.hstack([outward * ways[:, :1], ways[:, 1:]]), edges == _TABLE_EDGE


def _require_plausible(
    stated_pose: Floats,
    pose: Floats,
    stated: BinModel,
    found: BinModel,
    weights: Floats,
    is_tied: bool,
) -> None:
    if weights.sum() < _LEAST_POINTS:
        raise GraspError(
            "its depth does not show the table and the tray where the cell file has them"
        )
    if not is_tied and stated.rim_m <= stated.floor_m:
        raise GraspError("it sees neither walls nor the arm at home, so its pose cannot be checked")
    corners_m = np.column_stack([stated.corners(), np.full(4, stated.floor_m), np.ones(4)])
    moved_m = corners_m @ (pose @ np.linalg.inv(stated_pose)).T - corners_m
    for what, shifts_m in (
        ("pose", moved_m),
        ("view of the tray", found.corners() - stated.corners()),
    ):
        if (most_m := np.linalg.norm(shifts_m, axis=1).max()) > MOST_SHIFT_M:
            raise GraspError(f"its {what} is {1000 * most_m:.0f} mm from what the cell file says")
