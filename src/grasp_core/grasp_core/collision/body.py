"""The robot as points on its surface. `grasp_description.surfaces` makes them from its meshes."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, Ints, compiled
from grasp_core.robot.kinematics import Chain, link_frames

#: The most between neighbouring points.
GRIPPER_SPACING_M, ARM_SPACING_M = 0.006, 0.02


class Hand(NamedTuple):
    """A gripper's surface at evenly spaced openings, from shut to wide open."""

    stroke_m: float
    #: (openings, n, 3), the furthest along z first. The origin is between the closed fingertips.
    points_m: Floats


class Body(NamedTuple):
    """An arm and its gripper."""

    chain: Chain  # to the closed fingertips
    hand: Hand
    arm_points_m: Floats  # (n, 3), each in its link's frame
    arm_links: Ints  # (n,), rows of `link_frames`
    #: What a camera sees of it with the gripper wide open: points, their normals and their links.
    skin_m: Floats
    skin_normals: Floats
    skin_links: Ints

    def points(self, joints: Floats, opening_m: float) -> Floats:
        """All of arm and hand in the base frame, (n, 3)."""
        frames = link_frames(joints, self.chain)
        hand_m = hand_points(self.hand, opening_m) @ frames[-1, :3, :3].T + frames[-1, :3, 3]
        return np.vstack([_placed(self.arm_points_m, frames[self.arm_links], 1), hand_m])

    def skin(self, joints: Floats) -> tuple[Floats, Floats]:
        """Its points and normals in the base frame."""
        frames = link_frames(joints, self.chain)[self.skin_links]
        return _placed(self.skin_m, frames, 1), _placed(self.skin_normals, frames, 0)


@compiled
def hand_points(hand: Hand, opening_m: float) -> Floats:
    """At any opening, (n, 3)."""
    last = len(hand.points_m) - 1
    place = min(max(opening_m / hand.stroke_m, 0.0), 1.0) * last
    row = min(int(place), last - 1)
    points_m: Floats = (row + 1 - place) * hand.points_m[row] + (place - row) * hand.points_m[
        row + 1
    ]
    return points_m


def ball(radius_m: float) -> Floats:
    """Points all through a ball around the origin, (n, 3), as far apart as the arm's."""
    along_m = np.linspace(-radius_m, radius_m, 2 * int(radius_m / ARM_SPACING_M) + 3)
    points_m = np.stack(np.meshgrid(along_m, along_m, along_m), axis=-1).reshape(-1, 3)
    return np.asarray(points_m[np.linalg.norm(points_m, axis=1) <= radius_m + ARM_SPACING_M / 2])


def _placed(vectors: Floats, frames: Floats, weight: int) -> Floats:
    return np.asarray(
        np.einsum("nij,nj->ni", frames[:, :3, :3], vectors) + weight * frames[:, :3, 3]
    )
