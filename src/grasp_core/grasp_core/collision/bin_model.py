"""The shape and place of a bin that stands on the table, and the margins that are kept in it."""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, compiled

_FAR_M = 10.0


class Margins(NamedTuple):
    """How far the robot keeps from things (m)."""

    error_m: float  # from whatever is measured, and from the walls
    floor_m: float  # between the floor and the fingertips
    unseen_m: float  # how high over the floor something may stand where nothing is seen


class BinModel(NamedTuple):
    """A rectangular floor with the same wall along each side. Heights are in the base frame (m).

    A point's `beyond` is how far it lies outside the floor's edge; it is negative over the floor.
    """

    x_m: float
    y_m: float
    yaw_rad: float
    half_x_m: float
    half_y_m: float
    floor_m: float
    table_m: float
    rim_m: float
    lean_m: float = 0.0
    thickness_m: float = 0.0

    @classmethod
    def bare(cls, corners_m: Floats, floor_m: float) -> Self:
        """With no walls, from the least and the greatest x and y, (2, 2)."""
        (x, y), (half_x, half_y) = corners_m.mean(axis=0), (corners_m[1] - corners_m[0]) / 2
        return cls(x, y, 0.0, half_x, half_y, floor_m, floor_m, floor_m)

    @property
    def axes(self) -> Floats:
        """Its own x and y in the base frame, as columns, (2, 2)."""
        cos, sin = np.cos(self.yaw_rad), np.sin(self.yaw_rad)
        return np.array([[cos, -sin], [sin, cos]])

    @property
    def half_m(self) -> Floats:
        return np.array([self.half_x_m, self.half_y_m])

    @property
    def section(self) -> Floats:
        """`beyond` and height at each corner of a cut from the floor to the table, (6, 2)."""
        outside_m = self.lean_m + self.thickness_m
        beyond_m = -_FAR_M, 0.0, self.lean_m, outside_m, outside_m, _FAR_M
        return np.column_stack([beyond_m, np.repeat([self.floor_m, self.rim_m, self.table_m], 2)])

    def local(self, points_m: Floats) -> Floats:
        """Base-frame x and y, (..., 2), along its own axes and from its centre."""
        return np.asarray((points_m - (self.x_m, self.y_m)) @ self.axes)

    def beyond(self, points_m: Floats) -> Floats:
        """For base-frame x and y, (..., 2)."""
        outside_m = np.abs(self.local(points_m)) - self.half_m
        return np.asarray(np.maximum(outside_m[..., 0], outside_m[..., 1]))

    def corners(self, margin_m: float = 0.0) -> Floats:
        """Of the walls' outside, and a margin further out, (4, 2)."""
        half_m = self.half_m + self.lean_m + self.thickness_m + margin_m
        signs = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
        return np.asarray((signs * half_m) @ self.axes.T + (self.x_m, self.y_m))

    def heights(self, points_m: Floats) -> Floats:
        """Of floor, wall or table at base-frame x and y, (..., 2)."""
        return np.asarray(np.interp(self.beyond(points_m), *self.section.T))


@compiled
def nearest_on_section(
    beyond_m: Floats, heights_m: Floats, section: Floats
) -> tuple[Floats, Floats, Floats]:
    """For n points: the distance to the section, the unit way from it (n, 2), and which edge."""
    count = len(beyond_m)
    distances, ways, edges = np.full(count, np.inf), np.zeros((count, 2)), np.zeros(count)
    for i in range(count):
        for edge in range(len(section) - 1):
            run, rise = (
                section[edge + 1, 0] - section[edge, 0],
                section[edge + 1, 1] - section[edge, 1],
            )
            out, up = beyond_m[i] - section[edge, 0], heights_m[i] - section[edge, 1]
            share = min(max((out * run + up * rise) / (run**2 + rise**2 + 1e-18), 0.0), 1.0)
            out, up = out - share * run, up - share * rise
            distance = np.sqrt(out**2 + up**2) + 1e-12
            if distance < distances[i]:
                distances[i], edges[i] = distance, edge
                ways[i, 0], ways[i, 1] = out / distance, up / distance
    return distances, ways, edges
