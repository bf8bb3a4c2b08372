"""The bin task: any one object out of a tray, with a sparse reward."""

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_sim.tasks.base import Task
from grasp_sim.tasks.bin.worlds import TrayWorlds

STEP_PENALTY = 0.05


class Bin(Task):
    """The simulated bin task."""

    worlds: TrayWorlds

    def _rewards(
        self,
        worlds: Ints,
        terms: dict[str, Floats],
        lifted: Bools,
        halted: Bools,
        terminated: Bools,
    ) -> Floats:
        return np.where(terminated, lifted, -STEP_PENALTY)


TASK = Bin
