"""The table of a cell."""

from grasp_core.cell import Cell
from grasp_core.robot.links import Shape, translation

TABLE_COLOUR = (0.8, 0.8, 0.78)
_THICKNESS_M = 0.05


def table_top(cell: Cell) -> Shape:
    """A box in the base frame."""
    (x0, y0), (x1, y1) = cell.table.min_m, cell.table.max_m
    centre = ((x0 + x1) / 2, (y0 + y1) / 2, cell.table.height_m - _THICKNESS_M / 2)
    return Shape("box", translation(centre), (x1 - x0, y1 - y0, _THICKNESS_M), TABLE_COLOUR)
