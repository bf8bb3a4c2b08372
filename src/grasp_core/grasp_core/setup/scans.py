"""Depth images of the cell as points in the base frame."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell
from grasp_core.sensors.lens import camera_matrix

_MOST_POINTS = 600_000  # of one scan


class Scan(NamedTuple):
    """A whole depth frame, and the joints (rad) at which it was taken."""

    depth_m: Floats  # (height, width), with NaN or 0 for holes
    joints: Floats


def averaged(depths_m: Sequence[Floats]) -> Floats:
    """Of depth frames of a still scene. A pixel that over half of them lack is NaN."""
    stack_m = np.nan_to_num(np.array(depths_m, np.float32), posinf=0.0).clip(0)
    counts = np.count_nonzero(stack_m, axis=0)
    mean_m = stack_m.sum(axis=0) / np.where(2 * counts >= len(stack_m), counts, np.nan)
    return np.asarray(mean_m, np.float32)


class Cloud(NamedTuple):
    """Measured points, (n, 3) in the base frame, each with the place that it was seen from."""

    points_m: Floats
    eyes_m: Floats

    @classmethod
    def of(cls, scan: Scan, cell: Cell) -> Self:
        """A sample of the scan's pixels, through the cell's camera."""
        rows, columns = np.nonzero(np.isfinite(scan.depth_m) & (scan.depth_m > 0))
        some = np.random.default_rng(0).random(len(rows)) * len(rows) < _MOST_POINTS
        rows, columns = rows[some], columns[some]
        camera, pose = cell.camera, cell.camera_pose(scan.joints)
        if not len(rows):
            return cls(np.empty((0, 3)), np.empty((0, 3)))
        pixels = np.column_stack([columns, rows]).astype(float)[:, None]
        ideal = cv2.undistortPoints(pixels, camera_matrix(camera), np.array(camera.distortion))
        rays = np.column_stack([ideal[:, 0], np.ones(len(rows))])
        points_m = (rays * scan.depth_m[rows, columns, None]) @ pose[:3, :3].T + pose[:3, 3]
        return cls(points_m, np.broadcast_to(pose[:3, 3], points_m.shape))

    @classmethod
    def joined(cls, clouds: Sequence[Self]) -> Self:
        return cls(*(np.vstack(parts) for parts in zip(*clouds, strict=True)))

    @property
    def heights_m(self) -> Floats:
        return self.points_m[:, 2]

    def where(self, chosen: Bools) -> Self:
        return type(self)(self.points_m[chosen], self.eyes_m[chosen])

    def crossings(self, height_m: float) -> Floats:
        """The x and y, (n, 2), at which each point's ray passes through that height."""
        ways_m = self.points_m - self.eyes_m
        shares = (height_m - self.eyes_m[:, 2:]) / ways_m[:, 2:]
        return np.asarray(self.eyes_m[:, :2] + shares * ways_m[:, :2])
