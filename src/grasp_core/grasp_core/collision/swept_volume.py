"""Whether the robot clears the cell's fixed obstacles and a heightmap, all along a motion."""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.cell import Cell
from grasp_core.collision.body import ARM_SPACING_M, Body, hand_points
from grasp_core.collision.heightmap import CELL_M, Heightmap, widened
from grasp_core.robot.kinematics import link_frames

_NO_MAP = np.empty((0, 0), np.float32)


class Obstacles(NamedTuple):
    """All that the robot must stay out of, with its margins."""

    table_m: float
    boxes_m: Floats  # (n, 2, 3), each a least and a greatest corner in the base frame
    x_m: float = 0.0  # as in `Heightmap`
    y_m: float = 0.0
    #: What the gripper must stay above, and what the arm must, whose points are further apart.
    for_hand_m: Floats = _NO_MAP
    for_arm_m: Floats = _NO_MAP
    top_m: float = -np.inf  # of both

    @classmethod
    def of(cls, cell: Cell) -> Self:
        """The table, and the cell file's obstacles."""
        boxes_m = np.reshape([(each.min_m, each.max_m) for each in cell.obstacles], (-1, 2, 3))
        # A box's corner may reach in between the robot's points.
        margin_m = cell.camera.error_m + ARM_SPACING_M / 2
        return cls(cell.table.height_m, boxes_m + margin_m * np.array([[-1.0], [1.0]]))

    def with_map(self, heightmap: Heightmap) -> Self:
        for_arm_m = widened(heightmap.clearance_m, ARM_SPACING_M / 2)
        return self._replace(
            x_m=heightmap.x_m,
            y_m=heightmap.y_m,
            for_hand_m=heightmap.clearance_m,
            for_arm_m=for_arm_m,
            top_m=float(for_arm_m.max()),
        )


class ObstacleCheck:
    """Keeps each joint target out of the cell file's obstacles, at any opening of the gripper."""

    def __init__(self, cell: Cell, body: Body | None) -> None:
        assert body or not cell.obstacles
        self._cell, self._body = cell, body
        self._boxes = Obstacles.of(cell)._replace(table_m=-np.inf)
        self.refusal(cell.home, cell.home)  # compiles now, not in mid-motion

    def refusal(self, target: Floats, measured: Floats) -> str:
        """Why an arm at `measured` must not go to a target, or "". It may back out of a margin."""
        if not self._cell.obstacles or not self._goes_deeper(target, measured, self._boxes):
            return ""
        for obstacle, box_m in zip(self._cell.obstacles, self._boxes.boxes_m, strict=True):
            if self._goes_deeper(target, measured, self._boxes._replace(boxes_m=box_m[None])):
                return f"too near the obstacle '{obstacle.name}'"
        return ""

    def _goes_deeper(self, target: Floats, measured: Floats, boxes: Obstacles) -> bool:
        assert self._body
        way, openings_m = np.linspace(measured, target, 4), (0.0, self._body.hand.stroke_m)
        depths_m = np.max([penetrations(way, each, self._body, boxes) for each in openings_m], 0)
        return bool(depths_m.max() > depths_m[0] + 1e-5)


@compiled
def penetrations(path: Floats, opening_m: float, body: Body, obstacles: Obstacles) -> Floats:
    """How deep (m) the robot is in an obstacle's margin at each row of joints; 0 if it is clear."""
    depths_m, hand_m = np.zeros(len(path)), hand_points(body.hand, opening_m)
    starts = np.searchsorted(body.arm_links, np.arange(path.shape[1] + 2))
    for row in range(len(path)):
        frames = link_frames(path[row], body.chain)
        depths_m[row] = penetration(hand_m, frames[-1], obstacles, obstacles.for_hand_m)
        for link in range(len(starts) - 1):
            points_m = body.arm_points_m[starts[link] : starts[link + 1]]
            depth_m = penetration(points_m, frames[link], obstacles, obstacles.for_arm_m)
            depths_m[row] = max(depths_m[row], depth_m)
    return depths_m


@compiled
def penetration(points_m: Floats, pose: Floats, obstacles: Obstacles, heights_m: Floats) -> float:
    """`penetrations` for points, (n, 3), that are fixed in a pose."""
    deepest_m, boxes, top_m = 0.0, obstacles.boxes_m, max(obstacles.top_m, obstacles.table_m)
    for i in range(len(points_m)):
        a, b, c = points_m[i, 0], points_m[i, 1], points_m[i, 2]
        z = pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3]
        if z > top_m and not len(boxes):
            continue
        x = pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * c + pose[0, 3]
        y = pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * c + pose[1, 3]
        row, column = (x - obstacles.x_m) / CELL_M, (y - obstacles.y_m) / CELL_M
        mapped = 0 <= row < heights_m.shape[0] and 0 <= column < heights_m.shape[1]
        under_m = heights_m[int(row), int(column)] if mapped else obstacles.table_m
        deepest_m = max(deepest_m, under_m - z)
        for box in range(len(boxes)):
            inside_m = min(x - boxes[box, 0, 0], y - boxes[box, 0, 1], z - boxes[box, 0, 2])
            inside_m = min(
                inside_m, boxes[box, 1, 0] - x, boxes[box, 1, 1] - y, boxes[box, 1, 2] - z
            )
            deepest_m = max(deepest_m, inside_m)
    return float(deepest_m)
