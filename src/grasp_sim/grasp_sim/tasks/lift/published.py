"""The lift task under the published rules: a fast, compliant arm, and episodes of full length."""

from typing import Any

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_core.control.limits import Limits
from grasp_core.tasks import published
from grasp_sim.tasks.base import Outcome
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene


class PublishedLift(Lift):
    """A decision takes one control period. Halts are noted in `worlds`, and end nothing."""

    published = True

    def __init__(self, cell: Cell, count: int, joint_7_rad: float, **options: Any) -> None:
        published.require_published_robot(cell, "a run by the published rules")
        self._joint_7_rad, self._succeeded = joint_7_rad, np.zeros(count, bool)
        super().__init__(cell, count, **options)

    def reset(self, worlds: Ints) -> None:
        super().reset(worlds)
        self._succeeded[worlds] = False

    def _limits(self) -> Limits:
        return published.published_limits(self.stated, self._joint_7_rad)

    def _draw_dynamics(self, count: int) -> Records:
        drawn = super()._draw_dynamics(count)
        drawn["joints"] = self.rng.normal(self.cell.home, published.JOINT_NOISE_RAD, (count, 7))
        drawn["mass_kg"] = self.cell.object.density_kg_m3 * 8 * drawn["half_size_m"].prod(axis=1)
        drawn["table_friction"] = drawn["pad_friction"] = published.FRICTION
        drawn["finger_speed_m_s"] = self.limits.stroke_m / published.CLOSING_S
        return drawn

    def _advance(self, worlds: Ints, targets: Floats) -> None:
        joints = self.worlds.joints[worlds]
        shares = np.arange(1, self._cycles + 1)[:, None] / self._cycles
        path = joints[:, None] + shares * (targets - joints)[:, None]
        self.worlds.sweep(worlds, path, self.runner.asked[worlds])

    def _outcome(self, worlds: Ints) -> Outcome:
        terms, unstable = self.progress(worlds), self.worlds.unstable[worlds]
        height_m = self.worlds.scenes[worlds, scene.OBJECT_HEIGHT] - self.cell.table.height_m
        success = published.published_success(self.worlds.gripped[worlds], height_m) & ~unstable
        self._succeeded[worlds] |= success
        reward = published.published_reward(success, terms["reach"], terms["grasp"])
        never, out_of_time = np.zeros(len(worlds), bool), self.decisions[worlds] >= self.horizon
        return Outcome(reward, self._succeeded[worlds], never, never, out_of_time | unstable, terms)
