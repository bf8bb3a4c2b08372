"""Simulated cells with a tray."""

from functools import cached_property

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.control.action_controller import fingertip_heights
from grasp_core.control.limits import Limits
from grasp_core.robot.kinematics import Place
from grasp_core.tasks.success import CARRY_HEIGHT_M
from grasp_sim.randomization.dynamics import Records
from grasp_sim.tasks.bin.objects import as_rows, fill_trays, for_objects, library, tray_dynamics
from grasp_sim.world import scene
from grasp_sim.world.worlds import Worlds

_REST_CYCLES, _MOST_RESTS = 10, 15
_AT_REST = 0.005  # the most that a position (m) or a quaternion changes in those cycles


class TrayWorlds(Worlds):
    """A batch of simulated cells, each with a tray into which its objects fall after a reset."""

    props_field = "contents"
    _record = staticmethod(tray_dynamics)
    with_objects = staticmethod(for_objects)

    @property
    def props(self) -> Floats:
        return as_rows(self.dynamics["contents"])

    @property
    def gripped(self) -> Bools:
        """An odd shape may as well hang from a pad's edge, so any touch counts."""
        return np.asarray(self.touches.any(axis=1))

    def sample_dynamics(
        self, rng: np.random.Generator, count: int, place: Place | None = None
    ) -> Records:
        return fill_trays(self.cell, self.objects, rng, count)

    def come_to_rest(self, worlds: Ints) -> None:
        for _ in range(_MOST_RESTS):
            before = self.scenes[worlds, scene.OBJECTS]
            self.advance(worlds, _REST_CYCLES)
            moved = np.abs(self.scenes[worlds, scene.OBJECTS] - before).max(axis=1)
            if not len(worlds := worlds[moved > _AT_REST]):
                break

    def fallen(self) -> Floats:
        """Every object is poured in again."""
        return scene.make_scenes(
            self.joints, self.scenes[:, scene.OPENING], self._poses(self.dynamics)
        )

    @cached_property
    def _limits(self) -> Limits:
        return self.cell.limits()

    def _is_carried_high(self, worlds: Ints) -> Bools:
        """The fingertips must be at the height at which any object clears the others."""
        heights_m = fingertip_heights(self.joints[worlds], self._limits) - self._limits.table_m
        return np.asarray(heights_m >= CARRY_HEIGHT_M)

    def _rises_m(self) -> Floats:
        """The least that each object's lowest point can be above the tray's floor."""
        contents = self.dynamics["contents"]
        radii = library(self.cell).shapes["radius"][contents["shapes"].astype(int)]
        lowest = scene.object_poses(self.scenes)[..., 2] - radii * contents["lengths_m"]
        return np.asarray(lowest - self._limits.table_m)

    def _poses(self, dynamics: Records) -> Floats:
        return np.asarray(dynamics["poses"].reshape(len(dynamics), -1))


WORLDS = TrayWorlds
