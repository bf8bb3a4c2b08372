"""Simulated cells with a cube."""

import numpy as np

from grasp_core.arrays import Bools, Floats, Records
from grasp_core.robot.kinematics import Place
from grasp_sim.randomization.dynamics import cube_dynamics, draw_dynamics
from grasp_sim.world import scene
from grasp_sim.world.worlds import Worlds


class CubeWorlds(Worlds):
    """A batch of simulated cells, each with a cube on its table, unless `objects` is `none`."""

    props_field = "half_size_m"
    _record = staticmethod(cube_dynamics)

    @property
    def props(self) -> Floats:
        return self.dynamics["half_size_m"]

    @property
    def gripped(self) -> Bools:
        """Both pads' inner faces must touch it."""
        return np.asarray(self.touches[:, :2].all(axis=1))

    def sample_dynamics(
        self, rng: np.random.Generator, count: int, place: Place | None = None
    ) -> Records:
        drawn = draw_dynamics(self.cell, rng, count)
        if place is not None:
            drawn["place"] = place
        if self.objects == "none":
            drawn["place"][:, 1] = scene.ABSENT_M
        return drawn

    def fallen(self) -> Floats:
        """Each cube goes straight down until a corner touches the table."""
        scenes = self.scenes.copy()
        w, x, y, z = scenes[:, scene.OBJECT_QUATERNION].T
        upward = np.column_stack(
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)]
        )
        under_centre_m = (np.abs(upward) * self.dynamics["half_size_m"]).sum(axis=1)
        scenes[:, scene.OBJECT_HEIGHT] = self.cell.table.height_m + under_centre_m
        return scenes

    def _rises_m(self) -> Floats:
        rest_m = self.cell.table.height_m + self.dynamics["half_size_m"][:, 2:]
        return np.asarray(self.scenes[:, scene.OBJECT_HEIGHT, None] - rest_m)

    def _poses(self, dynamics: Records) -> Floats:
        x, y, yaw = dynamics["place"].T
        z = self.cell.table.height_m + dynamics["half_size_m"][:, 2]
        return np.column_stack([x, y, z, np.cos(yaw / 2), 0 * yaw, 0 * yaw, np.sin(yaw / 2)])


WORLDS = CubeWorlds
