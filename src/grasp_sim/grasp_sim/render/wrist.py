"""Any engine's cameras, carried by the arm's flange."""

from typing import Protocol

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, Records
from grasp_core.cell import Cell
from grasp_core.robot.kinematics import tool_pose, tool_poses
from grasp_sim.world import scene


class Movable(Protocol):
    """A `CameraBatch` that samples its poses with the arm at home, and can be moved from there."""

    appearances: Records

    def resample(self, worlds: Ints, rng: np.random.Generator) -> None: ...

    def move(self, worlds: Ints, poses: Floats) -> None:
        """Put these worlds' optical frames at poses in the base frame, (n, 4, 4)."""

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels: ...

    def render_depth(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats: ...


class WristCameras:
    """A `CameraBatch` in which the error of each sampled pose is a hand-eye error."""

    def __init__(self, cameras: Movable, cell: Cell) -> None:
        self._cameras, self._cell, self.appearances = cameras, cell, cameras.appearances
        self._to_flange = np.zeros((len(self.appearances), 4, 4))

    def resample(self, worlds: Ints, rng: np.random.Generator) -> None:
        self._cameras.resample(worlds, rng)
        at_home = tool_pose(self._cell.home, self._cell.robot.to_flange)
        self._to_flange[worlds] = np.linalg.inv(at_home) @ self.appearances["camera"][worlds]

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels:
        self._follow(worlds, scenes)
        return self._cameras.render(worlds, scenes, props, rng)

    def render_depth(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats:
        self._follow(worlds, scenes)
        depths_m = self._cameras.render_depth(worlds, scenes, props, rng)
        depths_m[depths_m < self._cell.camera.least_range_m] = np.nan
        return depths_m

    def _follow(self, worlds: Ints, scenes: Floats) -> None:
        joints = np.ascontiguousarray(scenes[:, scene.joints(self._cell)])
        flanges = tool_poses(joints, self._cell.robot.to_flange)
        self._cameras.move(worlds, flanges @ self._to_flange[worlds])
