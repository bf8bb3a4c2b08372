"""Heightmaps of saved captures, whatever camera took them."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from grasp_core.arrays import Bools, Floats, Pixels
from grasp_core.collision.bin_model import BinModel, Margins
from grasp_core.collision.heightmap import Heightmap, widened
from grasp_core.collision.mapping import Mapper
from grasp_core.collision.registration import Pinhole
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import rotation
from grasp_core.sensors.observation import project, rays

_AROUND_M = 0.12  # the region, within which the gripper may meet something
_PIXEL_M, _MOST_PIXELS = 0.0014, 1500
_LEAST_POINTS = 100
_OVERHEAD_M = 3.0  # of the camera that stands in for a cloud's own
# A plane is the floor if so many points are that near to it, and it is that near to the stated one.
_LEAST_FLOOR, _FLOOR_BAND_M = 0.25, 0.006
_MOST_UNDER_M, _MOST_OVER_M, _MOST_SLOPE = 0.025, 0.05, 0.12
_HIGHEST_PILE_M = 0.4  # unless a bin is deeper


class SavedCapture(NamedTuple):
    """Images of one size, (height, width), and the camera that took them."""

    camera: Pinhole
    depth_m: Floats  # with NaN holes
    colour: Pixels
    wanted: Bools

    @classmethod
    def of_cloud(cls, points_m: Floats, to_base: Floats | None, model: BinModel) -> Self:
        """Points in a camera's optical frame; or, with no pose, in the base frame."""
        if to_base is None:
            to_base = np.diag([1.0, -1.0, -1.0, 1.0])
            to_base[:3, 3] = model.x_m, model.y_m, model.floor_m + _OVERHEAD_M
        elif np.median(points_m[:, 2]) <= 0:
            raise GraspError(
                "the cloud lies behind the camera; an optical frame has z forward and y down"
            )
        else:
            points_m = points_m @ to_base[:3, :3].T + to_base[:3, 3]
        points_m = points_m[model.beyond(points_m[:, :2]) < 2 * _AROUND_M]
        ways = project(points_m, to_base, np.array([1.0, 1.0, 0.0, 0.0]))
        points_m, ways = (each[np.isfinite(ways[:, 0])] for each in (points_m, ways))
        if len(ways) < _LEAST_POINTS:
            raise GraspError(
                "the cloud has no points in the region; check it, the camera's pose and the unit"
            )
        some = ways[:: max(len(ways) // 2000, 1)]
        spacing = np.median(KDTree(ways).query(some, 5)[0][:, -1])
        focal = 1 / max(spacing, np.ptp(ways, axis=0).max() / _MOST_PIXELS, 1e-9)
        columns, rows = ((ways - ways.min(axis=0)) * focal).astype(int).T
        depth_m = np.full((rows.max() + 1, columns.max() + 1), np.nan, np.float32)
        np.fmin.at(depth_m, (rows, columns), (points_m - to_base[:3, 3]) @ to_base[:3, 2])
        camera = Pinhole(to_base, np.array([focal, focal, *(-focal * ways.min(axis=0))]))
        colour = np.zeros((*depth_m.shape, 3), np.uint8)
        return cls(camera, depth_m, colour, np.ones(depth_m.shape, bool))

    def levelling(self, model: BinModel) -> Floats:
        """The motion, (4, 4), that brings the measured floor onto the stated one.

        Few calibrations get a floor flat to a millimetre. If too little of it shows, this is none.
        """
        points_m = self._around(model).points_m().reshape(-1, 3)
        points_m = points_m[model.beyond(points_m[:, :2]) < 0]
        if len(points_m) < _LEAST_POINTS:
            raise GraspError(
                "the depth shows nothing of the region; check it, the camera's pose and the unit"
            )
        centre_m = np.array([model.x_m, model.y_m, model.floor_m])
        x, y, z = (points_m[:: len(points_m) // 5000 + 1] - centre_m).T
        terms, weights = np.column_stack([x, y, np.ones_like(x)]), np.ones_like(x)
        for step in range(40):  # a low quantile's plane, since objects lie above; then the mean's
            plane = np.linalg.lstsq(terms.T * weights @ terms, terms.T * weights @ z, rcond=None)[0]
            over_m = z - terms @ plane
            weights = np.where(over_m > 0, 0.1, 0.9) / np.maximum(np.abs(over_m), 0.001)
            if step >= 36:
                weights = 1.0 * (np.abs(over_m) < _FLOOR_BAND_M)
        if not -_MOST_UNDER_M <= plane[2] <= max(model.rim_m - model.floor_m, _HIGHEST_PILE_M):
            raise GraspError(
                f"the depth shows a floor at {model.floor_m + plane[2]:.3f} m, not "
                f"{model.floor_m:.3f}; check its height, the camera's pose and the depth's unit"
            )
        if (
            weights.mean() < _LEAST_FLOOR
            or np.hypot(*plane[:2]) > _MOST_SLOPE
            or plane[2] > _MOST_OVER_M
        ):
            return np.eye(4)
        motion = rotation(-plane[1], plane[0], 0.0)
        motion[:3, 3] = centre_m - motion[:3, :3] @ (centre_m + np.array([0, 0, plane[2]]))
        return motion

    def moved(self, motion: Floats) -> Self:
        return self._replace(camera=self.camera._replace(to_base=motion @ self.camera.to_base))

    def heightmap(
        self, model: BinModel, margins: Margins, divider_m: float = 0.0
    ) -> tuple[Heightmap, Bools]:
        """Also which of its cells are those of wanted objects."""
        corners_m = model.corners(_AROUND_M)
        part = self._around(model)
        bounds_m = np.array([corners_m.min(axis=0), corners_m.max(axis=0)])
        mapper = Mapper(part.camera, part.depth_m.shape, model, bounds_m, margins, divider_m)
        heightmap = mapper.build(part.depth_m, part.colour)
        if self.wanted.all():
            return heightmap, heightmap.objects
        points_m, marked = part.points_m(), np.zeros(heightmap.kinds.shape, np.float32)
        marked[heightmap.cells(points_m[part.wanted & np.isfinite(part.depth_m)][:, :2])] = 1
        return heightmap, heightmap.objects & (widened(marked, 0.001) > 0)

    def points_m(self) -> Floats:
        """In the base frame, (height, width, 3)."""
        ways = np.moveaxis(rays(*self.camera, self.depth_m.shape), 0, -1)
        return np.asarray(ways * self.depth_m[..., None] + self.camera.to_base[:3, 3])

    def _around(self, model: BinModel) -> "SavedCapture":
        """The part that shows a bin, with pixels of about a heightmap's cell."""
        (pose, lens), frame = self.camera, self.depth_m.shape[::-1]
        heights_m = model.floor_m, max(model.rim_m, model.floor_m + 0.2)
        box_m = np.array([(*at, z) for at in model.corners(_AROUND_M) for z in heights_m])
        pixels = project(box_m, pose, lens)
        if np.isnan(pixels).any():  # some of it is behind the camera
            pixels = np.array([(0, 0), frame])
        start, end = np.array([pixels.min(axis=0), pixels.max(axis=0)]).clip(0, frame).astype(int)
        if (end - start).min() < 8:
            raise GraspError("the camera does not look at the region; check it and the pose")
        range_m = np.linalg.norm(pose[:3, 3] - (model.x_m, model.y_m, model.floor_m))
        scale = min(range_m / lens[0] / _PIXEL_M, _MOST_PIXELS / (end - start).max())
        size = np.rint((end - start) * scale).clip(8).astype(int)
        depth_m, colour, wanted = (
            cv2.resize(
                each[start[1] : end[1], start[0] : end[0]],
                size.tolist(),
                interpolation=cv2.INTER_NEAREST_EXACT,
            )
            for each in (self.depth_m, self.colour, self.wanted.view(np.uint8))
        )
        lens = (lens - np.array([0, 0, *start])) * np.tile(size / (end - start), 2)
        images = (
            np.asarray(depth_m, np.float32),
            np.asarray(colour, np.uint8),
            np.asarray(wanted > 0),
        )
        return SavedCapture(Pinhole(pose, lens), *images)
