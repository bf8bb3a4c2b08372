"""What rviz2 and the operator page draw over the arm: lines, and the coming step."""

from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.control.limits import Limits
from grasp_core.robot.kinematics import Chain, difference, link_frames, tool_pose

COLOURS = {
    "workspace": (0.2, 0.6, 1.0),
    "target": (0.1, 0.75, 0.35),
    "action": (0.9, 0.1, 0.7),
    "next_move": (1.0, 0.7, 0.0),
    "grasp": (0.0, 0.8, 0.8),
    "next_grip": (0.5, 0.2, 0.9),
}
ACTION_MAGNIFICATION = 10
_SHORTEST_ARROW_M = 0.1  # a step of a few millimetres would hide between the fingers
_LEAST_MOVE_M, _LEAST_TURN_DEG = 5e-5, 0.05  # less than these is shown as none


class NextStep(NamedTuple):
    """What the operator's Step will do."""

    joints: Floats  # rad: where the arm will go
    grip: str  # open, close, or empty for nothing


def lines(
    limits: Limits,
    joints: Floats,
    target: Floats | None,
    move_m: Floats | None,
    step: NextStep | None,
) -> dict[str, Floats]:
    """Segments, (n, 2, 3) in the base frame, under each name of COLOURS."""
    found = dict.fromkeys(COLOURS, np.empty((0, 2, 3)))
    found["workspace"] = _workspace(limits)
    grip_point = tool_pose(joints, limits.chain)[:3, 3]
    if target is not None:
        found["target"] = _skeleton(target, limits.chain)
    if move_m is not None and move_m.any():
        found["action"] = _arrow(grip_point, ACTION_MAGNIFICATION * move_m)
    if step is not None:
        goal = tool_pose(step.joints, limits.chain)
        found["next_move"] = _skeleton(step.joints, limits.chain)
        way = goal[:3, 3] - grip_point
        if (length_m := float(np.linalg.norm(way))) >= _LEAST_MOVE_M:
            arrow = _arrow(grip_point, way * max(1.0, _SHORTEST_ARROW_M / length_m))
            found["next_move"] = np.concatenate([found["next_move"], arrow])
        if step.grip:
            found["next_grip"] = _grip_arrows(goal, closing=step.grip == "close")
    return found


def describe(step: NextStep, joints: Floats, chain: Chain) -> str:
    """The step in words, from where the arm stands, along and about the base's axes."""
    change = difference(tool_pose(joints, chain), tool_pose(step.joints, chain))
    move_m, turn_deg = change[:3], np.degrees(change[3:])
    move = "none"
    if np.abs(move_m).max() >= _LEAST_MOVE_M:
        move = ", ".join(
            f"{axis} {1000 * metres:+z.1f}" for axis, metres in zip("xyz", move_m, strict=True)
        )
        move += " mm"
        if abs(move_m[2]) >= _LEAST_MOVE_M:
            move += " (up)" if move_m[2] > 0 else " (down)"
    turn = ", ".join(
        f"{degrees:+.1f}° about {axis}"
        for axis, degrees in zip("xyz", turn_deg, strict=True)
        if abs(degrees) >= _LEAST_TURN_DEG
    )
    return f"Next move: {move}\nTurn: {turn or 'none'}\nGripper: {step.grip or 'no change'}"


def _workspace(limits: Limits) -> Floats:
    """The box's edges above the floor, and the rim of any tray."""
    low = np.maximum(limits.box_min_m, [-np.inf, -np.inf, limits.floor_m])
    corners = np.array(list(product(*zip(low, limits.box_max_m, strict=True))))
    edges = [pair for pair in combinations(corners, 2) if (pair[0] != pair[1]).sum() == 1]
    if (walls := limits.walls).height_m:
        half = np.array([walls.half_x_m, walls.half_y_m]) + walls.height_m / walls.slope
        turned = (
            half
            * [[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]]
            @ [[walls.cos, walls.sin], [-walls.sin, walls.cos]]
        )
        rim = np.column_stack(
            [turned + np.array([walls.x_m, walls.y_m]), np.full(5, limits.table_m + walls.height_m)]
        )
        edges += pairwise(rim)
    return np.array(edges)


def _skeleton(joints: Floats, chain: Chain) -> Floats:
    """The arm as a chain of lines, with a cross at the grip point."""
    pose = tool_pose(joints, chain)
    points = link_frames(joints, chain)[:, :3, 3]
    bones = [pair for pair in pairwise(points) if not np.allclose(*pair)]
    cross = [pose[:3, 3] + np.outer([-0.06, 0.06], pose[:3, axis]) for axis in (0, 1)]
    return np.array([*bones, *cross])


def _arrow(start: Floats, shaft: Floats) -> Floats:
    """Three segments from the tip: to the start, and to the ends of two barbs."""
    side = np.cross(shaft, np.eye(3)[np.abs(shaft).argmin()]) * 0.12
    ends = [start, start + 0.8 * shaft + side, start + 0.8 * shaft - side]
    return np.array([(start + shaft, end) for end in ends])


def _grip_arrows(pose: Floats, closing: bool) -> Floats:
    """An arrow outside each finger, the way it will go. The fingers move along the tool's y."""
    start_m, end_m = (0.14, 0.07) if closing else (0.07, 0.14)
    return np.concatenate(
        [
            _arrow(pose[:3, 3] + start_m * outward, (end_m - start_m) * outward)
            for outward in (pose[:3, 1], -pose[:3, 1])
        ]
    )
