"""The lift task under the published rules: a fast, compliant arm, and episodes of full length."""

from typing import Any

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.control.limits import Limits
from grasp_core.tasks.success import PUBLISHED_HEIGHT_M
from grasp_sim.randomization.dynamics import Records
from grasp_sim.tasks.base import Outcome
from grasp_sim.tasks.lift import Lift
from grasp_sim.world import scene

_JOINT_NOISE_RAD = 0.02
_CLOSING_S = 0.4


class PublishedLift(Lift):
    """A decision takes one control period. Halts are noted in `worlds`, and end nothing."""

    compliant = True

    def __init__(self, cell: Cell, count: int, joint_7_rad: float, **options: Any) -> None:
        self._joint_7_rad, self._succeeded = joint_7_rad, np.zeros(count, bool)
        super().__init__(cell, count, **options)

    def reset(self, worlds: Ints) -> None:
        super().reset(worlds)
        self._succeeded[worlds] = False

    def _limits(self) -> Limits:
        most_rad = np.append(self.stated.robot.arm.range_rad[1, :6], self._joint_7_rad)
        return self.stated.limits()._replace(
            low_rad=-most_rad,
            high_rad=most_rad,
            step_rad=np.ones(7),
            box_min_m=np.full(3, -2.0),
            box_max_m=np.full(3, 2.0),
            floor_m=self.stated.table.height_m - 0.005,
            slow_below_m=-2.0,
            tilt_rad=np.pi,
        )

    def _draw_dynamics(self, count: int) -> Records:
        drawn = super()._draw_dynamics(count)
        drawn["joints"] = self.rng.normal(self.cell.home, _JOINT_NOISE_RAD, (count, 7))
        drawn["mass_kg"] = self.cell.object.density_kg_m3 * 8 * drawn["half_size_m"].prod(axis=1)
        drawn["table_friction"] = drawn["pad_friction"] = 1.0
        drawn["finger_speed_m_s"] = self.limits.stroke_m / _CLOSING_S
        return drawn

    def _move(self, worlds: Ints, asked: Floats) -> None:
        joints = self.worlds.joints[worlds]
        shares = np.arange(1, self._cycles + 1)[:, None] / self._cycles
        path = joints[:, None] + shares * (self._targets(worlds, joints) - joints)[:, None]
        self.worlds.sweep(worlds, path, asked)
        self.control_periods += len(worlds)

    def _outcome(self, worlds: Ints, actions: Floats) -> Outcome:
        terms, unstable = self.progress(worlds), self.worlds.unstable[worlds]
        height_m = self.worlds.scenes[worlds, scene.OBJECT_HEIGHT] - self.cell.table.height_m
        success = self.worlds.gripped[worlds] & (height_m > PUBLISHED_HEIGHT_M) & ~unstable
        self._succeeded[worlds] |= success
        reward = np.where(success, 1.0, (terms["reach"] + 0.25 * terms["grasp"]) / 2.25)
        never, out_of_time = np.zeros(len(worlds), bool), self.decisions[worlds] >= self.horizon
        return Outcome(reward, self._succeeded[worlds], never, never, out_of_time | unstable)
