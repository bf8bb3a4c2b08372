"""The robot's painted shapes and where its links are, for the URDF, the renderers and the page."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.robot.kinematics import Chain, link_frames
from grasp_core.robot.links import UNPAINTED, Link, Shape, Vector, translation
from grasp_core.robot.matrices import compose
from grasp_core.robot.robot_model import RobotModel

#: How many colours of a robot training varies, each on its own.
PAINTS = 5
_ADAPTER_COLOUR = (0.1, 0.1, 0.1)
_EXTENSION_WIDTH_M, _ADAPTER_WIDTH_M = 0.095, 0.075


class Part(NamedTuple):
    """A shape of the robot."""

    link: int  # an index into `links`
    shape: Shape
    paint: int  # a row of `palette`


class Mechanism(NamedTuple):
    """What `link_poses` needs of a robot."""

    to_gripper: Chain
    openings_m: Floats  # as in `Linkage`
    finger_poses: Floats


@cache
def links(robot: RobotModel) -> tuple[Link, ...]:
    """The arm's links, the last with all that the cell adds, and then the gripper's."""
    *arm, last = robot.arm.links
    base, *fingers = robot.gripper.links
    flange, shapes = robot.arm.flange, list(last.shapes)
    start_m, whole_m = 0.0, float((np.linalg.inv(flange) @ robot.mount)[2, 3])
    for end_m, width_m, colour in (
        (robot.extension_m, _EXTENSION_WIDTH_M, shapes[0].colour if shapes else UNPAINTED),
        (whole_m, _ADAPTER_WIDTH_M, _ADAPTER_COLOUR),
    ):
        if end_m > start_m + 1e-6:
            pose = flange @ translation((0, 0, (start_m + end_m) / 2))
            shapes.append(Shape("cylinder", pose, (width_m, width_m, end_m - start_m), colour))
        start_m = end_m
    mounted = base._replace(parent=last.name, origin=robot.mount)
    return *arm, last._replace(shapes=(*shapes, *robot.attachments)), mounted, *fingers


@cache
def parts(robot: RobotModel) -> list[Part]:
    """Everything that a camera sees of the robot."""
    paints = palette(robot)
    return [
        Part(number, shape, int(np.linalg.norm(paints - shape.colour, axis=1).argmin()))
        for number, link in enumerate(links(robot))
        for shape in link.shapes
    ]


@cache
def palette(robot: RobotModel) -> Floats:
    """The robot's colours from the base on, (PAINTS, 3). Of too many, the most alike become one."""
    colours: list[Vector] = list({s.colour: None for link in links(robot) for s in link.shapes})
    while len(colours) > PAINTS:
        pairs = combinations(colours, 2)
        colours.remove(min(pairs, key=lambda pair: np.linalg.norm(np.subtract(*pair)))[1])
    return np.resize(colours, (PAINTS, 3))


def mechanism(robot: RobotModel) -> Mechanism:
    linkage = robot.gripper.linkage
    return Mechanism(robot.to_gripper, linkage.openings_m, linkage.poses)


@compiled
def link_poses(joints: Floats, opening_m: float, robot: Mechanism) -> Floats:
    """The base-frame poses of `links`, (links, 4, 4)."""
    arm, openings_m, table = (
        link_frames(joints, robot.to_gripper),
        robot.openings_m,
        robot.finger_poses,
    )
    poses, local = np.empty((len(arm) + table.shape[1], 4, 4)), np.empty((4, 4))
    poses[: len(arm)] = arm
    row = min(max(int(np.searchsorted(openings_m, opening_m)), 1), len(openings_m) - 1)
    share = (opening_m - openings_m[row - 1]) / (openings_m[row] - openings_m[row - 1])
    for link in range(table.shape[1]):
        for i, j in np.ndindex(4, 4):
            local[i, j] = (1 - share) * table[row - 1, link, i, j] + share * table[row, link, i, j]
        poses[len(arm) + link] = compose(arm[-1], local)
    return poses
