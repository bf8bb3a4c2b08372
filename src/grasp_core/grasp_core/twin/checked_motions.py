"""The motions of a policy that moves in steps in a tray and has depth: each target is checked."""

from collections.abc import Iterator

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.control.actions import ActionLayout
from grasp_core.twin.pick_motions import PickMotions
from grasp_core.twin.policy_motions import PolicyMotions
from grasp_core.twin.robot import Robot
from grasp_core.twin.scripted_motions import ARM


class CheckedMotions(PolicyMotions):
    """The arm hides what is under it, so the tray is mapped from aside before each episode."""

    def __init__(
        self, cell: Cell, layout: ActionLayout, speed_scale: float, robot: Robot, body: Body
    ) -> None:
        super().__init__(cell, layout, cell.camera.capture_3d_s, speed_scale, robot, body)
        self._survey = PickMotions(cell, speed_scale, robot, body)

    @property
    def capturing(self) -> bool:
        return self._survey.capturing

    def prepare(self) -> Iterator[None]:
        yield from self._survey.find_bin(stay=False)
        yield from self.home()

    def _next_target(self) -> Floats:
        """A move ends where it would go deeper into the margin of anything that was seen."""
        target, paths, robot = super()._next_target(), self._survey.paths, self._robot
        assert paths
        depths_m = paths.depths_m(np.linspace(robot.joints, target, 4), robot.gripper.opening_m)
        if depths_m.max() <= depths_m[0] + 1e-4:
            return target
        self._controller.aim(ARM, robot.joints[None], np.zeros((1, 6)))
        return super()._next_target()

    def _in_the_way(self, target: Floats, measured: Floats) -> str:
        return self._survey.seen_at(target) or super()._in_the_way(target, measured)
