"""The lines that rviz2 and the operator page draw over the arm."""

from itertools import combinations, pairwise, product

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.kinematics import link_frames, tool_pose
from grasp_core.limits import Limits

COLOURS = {"workspace": (0.2, 0.6, 1.0), "target": (0.1, 0.75, 0.35), "action": (0.9, 0.1, 0.7)}
ACTION_MAGNIFICATION = 10


def lines(
    limits: Limits, joints: Floats, target: Floats | None, move_m: Floats | None
) -> dict[str, Floats]:
    """Segments, (n, 2, 3) in the base frame, under each name of COLOURS."""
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
    found = {
        "workspace": np.array(edges),
        "target": np.empty((0, 2, 3)),
        "action": np.empty((0, 2, 3)),
    }
    if target is not None:
        pose = tool_pose(target, limits.tool)
        chain = np.array([*link_frames(target)[::2, :3, 3], pose[:3, 3]])
        cross = [pose[:3, 3] + np.outer([-0.06, 0.06], pose[:3, axis]) for axis in (0, 1)]
        found["target"] = np.array([*pairwise(chain), *cross])
    if move_m is not None and move_m.any():
        start, shaft = tool_pose(joints, limits.tool)[:3, 3], ACTION_MAGNIFICATION * move_m
        side = np.cross(shaft, (0.05, 0.0, 0.1))
        ends = [start, start + 0.8 * shaft + side, start + 0.8 * shaft - side]
        found["action"] = np.array([(start + shaft, end) for end in ends])
    return found
