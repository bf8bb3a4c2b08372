"""Points on the robot's surface, for the twin's collision checks and for finding it in depth."""

from functools import cache
from itertools import product

import numpy as np
from scipy.interpolate import make_interp_spline

from grasp_core.arrays import Floats
from grasp_core.collision.body import ARM_SPACING_M, GRIPPER_SPACING_M, Body, Hand
from grasp_core.robot.gripper import Box, GripperModel
from grasp_core.robot.links import Link, translation
from grasp_core.robot.robot_model import RobotModel
from grasp_description.hulls import hull_triangles
from grasp_description.parts import links
from grasp_description.robot_meshes import Detail, triangles

_OPENINGS = 9
_SKIN_POINTS_M2 = 20_000


@cache
def hand_of(gripper: GripperModel) -> Hand:
    """From its meshes, and from the palm's and the knuckles' boxes of its `model.yaml`."""
    table, to_tips = gripper.linkage, translation((0, 0, -gripper.closed_tip_m))
    base, *fingers = (_corners(link, "coarse") for link in gripper.links)
    palm = _box(gripper.file.palm)
    clouds = [_covering(each, GRIPPER_SPACING_M) for each in (np.vstack([base, palm]), *fingers)]
    knuckle = _covering(_box(gripper.file.knuckle), GRIPPER_SPACING_M)
    rows, openings_m = [], np.linspace(0, gripper.stroke_m, _OPENINGS)
    for opening_m in openings_m:
        poses = make_interp_spline(table.openings_m, table.poses, k=1)(opening_m)
        frames = to_tips @ np.array([np.eye(4), *poses])
        parts = [c @ f[:3, :3].T + f[:3, 3] for c, f in zip(clouds, frames, strict=True)]
        inward_m, reach_m = (gripper.stroke_m - opening_m) / 2, gripper.reach_m(opening_m)
        left = knuckle + np.array([0, -inward_m, reach_m - gripper.closed_tip_m])
        rows.append(np.vstack([*parts, left, left * (1, -1, 1)]))
    points_m = np.array(rows)
    return Hand(gripper.stroke_m, np.ascontiguousarray(points_m[:, np.argsort(-points_m[0, :, 2])]))


@cache
def body_of(robot: RobotModel) -> Body:
    """The base and the first link, which stay over the arm's own foot, have no collision points."""
    gripper, count = robot.gripper, robot.joint_count
    arm, to_tips = links(robot)[: count + 1], translation((0, 0, -gripper.closed_tip_m))
    clouds = [_covering(_corners(link, "coarse"), ARM_SPACING_M) for link in arm[2:]]
    poses = to_tips @ np.array([np.eye(4), *gripper.linkage.poses[-1]])
    hand = [
        _corners(link, "fine") @ pose[:3, :3].T + pose[:3, 3]
        for link, pose in zip(gripper.links, poses, strict=True)
    ]
    surfaces = [*(_corners(link, "fine") for link in arm), np.vstack(hand)]
    skins = [_scattered(corners) for corners in surfaces]
    return Body(
        robot.arm.chain(robot.mount @ np.linalg.inv(to_tips)),
        hand_of(gripper),
        np.vstack(clouds),
        np.repeat(np.arange(2, count + 1), [len(cloud) for cloud in clouds]),
        np.vstack([points for points, _ in skins]),
        np.vstack([normals for _, normals in skins]),
        np.repeat(np.arange(count + 2), [len(points) for points, _ in skins]),
    )


def _corners(link: Link, detail: Detail) -> Floats:
    """Its triangles, (n, 3, 3)."""
    return np.vstack([np.empty((0, 3, 3)), *(triangles(shape, detail) for shape in link.shapes)])


def _box(box: Box) -> Floats:
    return hull_triangles(np.array([*product(*zip(box.min_m, box.max_m, strict=True))]))


def _covering(corners: Floats, spacing_m: float) -> Floats:
    """Points on triangles, about that far apart. Of those that are nearer, the outermost stays."""
    if not len(corners):
        return np.empty((0, 3))
    longest_m = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    steps, dense = np.ceil(3 * longest_m / spacing_m).astype(int).clip(1), []
    for count in np.unique(steps):
        a, b = np.tril_indices(count + 1)
        weights = np.column_stack([count - a, a - b, b]) / count
        dense.append((weights @ corners[steps == count]).reshape(-1, 3))
    points = np.vstack(dense)
    low, high = points.min(axis=0), points.max(axis=0)
    shares = (points - (low + high) / 2) / (high - low).clip(1e-6)
    points = points[np.argsort(-np.square(shares).sum(axis=1), kind="stable")]
    voxels = np.rint((points - low) / spacing_m).astype(int) @ (1, 1 << 12, 1 << 24)
    return np.asarray(points[np.unique(voxels, return_index=True)[1]])


def _scattered(corners: Floats) -> tuple[Floats, Floats]:
    """Points at random on triangles, and their normals. They are the same at each call."""
    rng = np.random.default_rng(0)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    chosen = np.repeat(np.arange(len(corners)), rng.poisson(_SKIN_POINTS_M2 * lengths / 2))
    weights = rng.dirichlet(np.ones(3), len(chosen))
    return np.einsum("nk,nkj->nj", weights, corners[chosen]), normals[chosen] / lengths[
        chosen, None
    ]
