"""A heightmap as the gripper sees it when it comes in at a lean."""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, Ints, compiled
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.robot.kinematics import rotation

_BORDER_M = 0.03  # beyond the walls; the twin checks what stands further out
_NOTHING_M = -1.0


class LeaningMap(NamedTuple):
    """A heightmap in a frame whose z is against the approach, so every grasp in it is top-down."""

    to_base: Floats  # (4, 4); the origin is the first cell's outer corner
    surface_m: Floats
    clearance_m: Floats
    sources: Ints  # for each cell, the flat index of the heightmap's cell that it shows

    @classmethod
    def of(cls, heightmap: Heightmap, lean_rad: Floats) -> Self:
        """`lean_rad`, (2,), is along the x and y toward which the gripper's base leans."""
        corners_m, pose = heightmap.bin.corners(_BORDER_M), rotation(-lean_rad[1], lean_rad[0], 0.0)
        rows, columns = heightmap.cells(np.array([corners_m.min(axis=0), corners_m.max(axis=0)]))
        window = np.array([rows[0], rows[1] + 1, columns[0], columns[1] + 1])
        top_m = float(heightmap.clearance_m[slice(*window[:2]), slice(*window[2:])].max())
        ends_m = heightmap.places(rows, columns) + CELL_M * np.array([[-0.5], [0.5]])
        box_m = np.array(np.meshgrid(*ends_m.T, (heightmap.bin.floor_m, top_m))).reshape(3, -1)
        turned_m = pose[:3, :2].T @ box_m
        pose[:3, 3] = pose[:3, :2] @ turned_m.min(axis=1)
        shape = tuple(np.ceil(np.ptp(turned_m, axis=1) / CELL_M - 1e-6).astype(int).tolist())
        placed = window, np.array(heightmap[:2]), np.linalg.inv(pose), shape
        surface_m, sources = _turned(heightmap.surface_m, *placed)
        return cls(pose, surface_m, _turned(heightmap.clearance_m, *placed)[0], sources)


@compiled
def _turned(
    heights_m: Floats, window: Ints, corner_m: Floats, to_map: Floats, shape: tuple[int, ...]
) -> tuple[Floats, Ints]:
    """Each cell is a column. Its side is drawn down to its lowest neighbour."""
    turned_m, sources = np.full(shape, _NOTHING_M, np.float32), np.zeros(shape, np.int32)
    step_m = 0.7 * CELL_M / max(np.hypot(to_map[0, 2], to_map[1, 2]), 1e-6)
    last_row, last_column = heights_m.shape[0] - 1, heights_m.shape[1] - 1
    for row in range(window[0], window[1]):
        for column in range(window[2], window[3]):
            x, y = corner_m[0] + (row + 0.5) * CELL_M, corner_m[1] + (column + 0.5) * CELL_M
            z = heights_m[row, column]
            foot = min(
                heights_m[max(row - 1, 0), column], heights_m[min(row + 1, last_row), column]
            )
            foot = min(
                foot,
                heights_m[row, max(column - 1, 0)],
                heights_m[row, min(column + 1, last_column)],
                z,
            )
            while z >= foot:
                i = int(
                    (to_map[0, 0] * x + to_map[0, 1] * y + to_map[0, 2] * z + to_map[0, 3]) / CELL_M
                )
                j = int(
                    (to_map[1, 0] * x + to_map[1, 1] * y + to_map[1, 2] * z + to_map[1, 3]) / CELL_M
                )
                up = to_map[2, 0] * x + to_map[2, 1] * y + to_map[2, 2] * z + to_map[2, 3]
                if 0 <= i < shape[0] and 0 <= j < shape[1] and up > turned_m[i, j]:
                    turned_m[i, j], sources[i, j] = up, row * heights_m.shape[1] + column
                z -= step_m
    for i in range(1, shape[0] - 1):  # rounding skips a cell now and then
        for j in range(1, shape[1] - 1):
            if turned_m[i, j] == _NOTHING_M and turned_m[i + 1, j] > _NOTHING_M:
                turned_m[i, j], sources[i, j] = turned_m[i + 1, j], sources[i + 1, j]
    return turned_m, sources
