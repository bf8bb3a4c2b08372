"""The bin task: any one of five objects out of a tray, with a sparse reward."""

from typing import Any

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.cell import Cell
from grasp_core.control.action_controller import fingertip_heights
from grasp_core.errors import GraspError
from grasp_core.tasks.episodes import lift_counts
from grasp_core.tasks.success import LIFT_HOLD_S
from grasp_sim.tasks.base import Outcome, Task
from grasp_sim.world.objects import for_objects
from grasp_sim.world.worlds import TrayWorlds

STEP_PENALTY = 0.05
_MOST_REGRIP_PERIODS = 50


class Bin(Task):
    """A lift is confirmed as the twin does it: hold still at height, then grip again.

    That is also how a policy with a terminate action learns of a drop before it ends the episode.
    """

    worlds: TrayWorlds

    def __init__(self, cell: Cell, count: int, objects: str = "train", **options: Any) -> None:
        super().__init__(for_objects(cell, objects), count, **options)
        if self.layout.step_mode != "settle":
            raise GraspError("the bin task's decisions settle; set step_mode to settle")
        self.worlds.objects = objects

    def _begin(self, worlds: Ints) -> None:
        self.worlds.come_to_rest(worlds)

    def _outcome(self, worlds: Ints, actions: Floats) -> Outcome:
        state, ends = self.worlds, self.layout.ends(actions)
        out_of_time = self.decisions[worlds] >= self.horizon
        asked = lift_counts(self.layout.terminate, ends, out_of_time)
        confirming = self._carried_high(worlds) & (state.halt[worlds] == 0)
        self._confirm(worlds[confirming])
        unstable, halted = state.unstable[worlds], state.halt[worlds] > 0
        lifted = asked & confirming & state.lifted[worlds] & ~unstable
        terminated = lifted | halted | ends
        reward = np.where(terminated, lifted, -STEP_PENALTY)
        return Outcome(reward, lifted, halted, terminated, (out_of_time & ~terminated) | unstable)

    def _carried_high(self, worlds: Ints) -> Bools:
        heights_m = fingertip_heights(self.worlds.joints[worlds], self.limits)
        high_m = self.spec.lift_height_m(np.nan)  # wherever it was gripped
        return np.asarray(self.worlds.fingers.read(worlds).holding & (heights_m >= high_m))

    def _confirm(self, worlds: Ints) -> None:
        state = self.worlds
        for _ in range(round(LIFT_HOLD_S / self.cell.control_period_s)):
            self._wait(worlds)
        state.fingers.command(worlds, state.fingers.target_m[worlds], again=True)
        for _ in range(_MOST_REGRIP_PERIODS):
            self._wait(worlds := worlds[state.fingers.read(worlds).moving])

    def _wait(self, worlds: Ints) -> None:
        if len(worlds):
            self.worlds.advance(worlds, self.worlds.arm.joints[worlds], self._cycles)
            self.control_periods += len(worlds)
