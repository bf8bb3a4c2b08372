"""The walls and the divider of a cell's tray."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell

TRAY_COLOUR = (0.45, 0.5, 0.58)
_DIVIDER_M, _SUNK_M = 0.01, 0.02


def tray_walls(cell: Cell) -> list[Floats]:
    """The 8 corners of each of the four walls, in the base frame; none without a tray."""
    if not (tray := cell.tray):
        return []
    height_m = tray.wall_height_m or -_SUNK_M  # an engine needs some shape; it lies in the table
    rings = [
        np.column_stack([cell.object.corners(out_m), np.full(4, level_m)])
        for lean_m, level_m in (
            (0.0, cell.floor_height_m + min(height_m, 0.0) / 2),
            (tray.wall_lean_m, cell.floor_height_m + height_m),
        )
        for out_m in (lean_m, lean_m + tray.wall_thickness_m)
    ]
    return [np.array([ring[i] for ring in rings for i in (side - 1, side)]) for side in range(4)]


def divider_half_size_m(cell: Cell) -> Floats:
    """It spans the tray along the pick area's x, and its ends sink into the walls."""
    assert cell.tray
    across_m = cell.object.area_size_m[0] + cell.tray.wall_lean_m
    return np.array([across_m / 2, _DIVIDER_M / 2, max(cell.tray.divider_height_m / 2, 1e-4)])
