"""A grid over the tray, seen from above: rows along the pick area's x, and columns along its y.

A camera that is off its calibration shows the tray a little shifted, turned and stretched. Its
extrinsic error E, (2, 3), says so: what lies at p from the centre appears at
p + E · (p / REACH_M, 1).
"""

from typing import Any, TypeVar

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.sensors.observation import View, project

STEP_M = 0.01
REACH_M = 0.15
#: Headings of the gripper, evenly over half a turn from the pick area's own.
ANGLES = 12
_BEYOND_RIM_M = 0.025
_PLANE_M = 0.015  # over the floor: the middle of a typical object
_Array = TypeVar("_Array", bound=Any)


def with_extrinsic_error(points_m: _Array, extrinsic_errors: _Array) -> _Array:
    """Where points (..., k, 2) appear under errors (..., 2, 3); arrays or tensors."""
    stretches = points_m @ extrinsic_errors[..., :2].swapaxes(-1, -2) / REACH_M
    shown: _Array = points_m + stretches + extrinsic_errors[..., None, :, 2]
    return shown


def grasp_scores(grip: _Array, landing: _Array) -> _Array:
    """From the chances of a good grip and of landing on something, which stops the arm."""
    scores: _Array = grip * ((1 - landing) ** 2) ** 2  # squares are much faster than a power
    return scores


class TrayGrid:
    """The grid on which the bin networks map a tray."""

    def __init__(self, cell: Cell, shape: tuple[int, int] | None = None) -> None:
        """By default it has just enough rows and columns to reach beyond the rim."""
        assert cell.tray
        self.cell, self.yaw_rad = cell, float(np.radians(cell.object.area_yaw_deg))
        sides_m = np.array(cell.object.area_size_m) + 2 * (cell.tray.wall_lean_m + _BEYOND_RIM_M)
        rows, columns = (4 * np.ceil(sides_m / (4 * STEP_M) - 1e-6)).astype(int).tolist()
        self.shape = shape or (rows, columns)
        self.half_m = np.array(self.shape) * STEP_M / 2
        self.headings = self.yaw_rad + np.arange(ANGLES) * np.pi / ANGLES

    def centres(self, finer: int = 1) -> Floats:
        """Of the cells, from the tray's centre, (rows, columns, 2); or of a finer grid's."""
        steps = np.moveaxis(np.indices([finer * side for side in self.shape]), 0, -1)
        return np.asarray((steps + 0.5) * STEP_M / finer - self.half_m)

    def to_base(self, points_m: Floats) -> Floats:
        """Base-frame x and y, (..., 2), of points given from the tray's centre."""
        return self.cell.object.in_area(2 * points_m / self.cell.object.area_size_m)

    def pixels(self, points_m: Floats, camera_to_base: Floats, lens: Floats) -> Floats:
        """Where a camera shows those points, as `project` gives it."""
        heights = np.full((*points_m.shape[:-1], 1), self.cell.floor_height_m + _PLANE_M)
        return project(np.concatenate([self.to_base(points_m), heights], -1), camera_to_base, lens)

    def extrinsic_errors(self, view: View, cameras: Floats, zooms: Floats) -> Floats:
        """(n, 2, 3), for true camera poses (n, 4, 4) and zooms (n,)."""
        shares = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1], [0, 0]])
        lens, calibrated = view.lens(self.cell.camera), self.cell.camera.to_base
        lenses = lens * np.column_stack([zooms, zooms, np.ones((len(zooms), 2))])
        pixels = self.pixels(REACH_M * shares, cameras[:, None], lenses[:, None])
        ways = np.dstack([(pixels - lens[2:]) / lens[:2], np.ones(pixels.shape[:2])])
        ways = ways @ calibrated[:3, :3].T
        down_m = self.cell.floor_height_m + _PLANE_M - calibrated[2, 3]
        seen = self.cell.object.from_centre(
            calibrated[:2, 3] + ways[..., :2] * down_m / ways[..., 2:]
        )
        fit = np.linalg.pinv(np.column_stack([shares, np.ones(len(shares))]))
        return np.asarray((fit @ (seen - REACH_M * shares)).transpose(0, 2, 1), np.float32)
