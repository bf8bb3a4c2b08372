"""The lift task: one cube on a table, and a shaped reward."""

from functools import cached_property

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Records
from grasp_core.robot.kinematics import heading
from grasp_core.tasks.success import LIFT_HEIGHT_M
from grasp_sim.tasks.base import Task
from grasp_sim.world import scene

#: Of the cell file's size.
ODD_SIZES = 0.8, 1.4
_LEAST_SPARE_M = 0.025  # of the stroke
_QUARTER = np.pi / 2


class Lift(Task):
    """The simulated lift task."""

    #: The share of the cubes whose size is anywhere in `ODD_SIZES`.
    odd_size_share = 0.0

    @property
    def largest_size_m(self) -> float:
        """Of any cube that an episode may have, but for the usual few percent."""
        size_m, most_m = self.cell.object.size_m, self.limits.stroke_m - _LEAST_SPARE_M
        return max(min(size_m * ODD_SIZES[1], most_m), size_m) if self.odd_size_share else size_m

    def misalignment(self, worlds: Ints) -> tuple[Floats, Floats]:
        """From the grip point to the cube's centre, (n, 3), and the turn (rad) to square up."""
        joints, scenes = self.worlds.joints[worlds], self.worlds.scenes[worlds]
        poses = self.grip_poses(worlds)
        turn = (scene.cube_yaw(scenes) - heading(poses) + _QUARTER / 2) % _QUARTER - _QUARTER / 2
        wrist = self.limits.wrist_rad(joints) - turn  # the gripper points down
        turn += np.sign(wrist) * _QUARTER * (np.abs(wrist) > self.limits.wrist_room_rad - 0.1)
        return scenes[:, scene.OBJECT_POSITION] - poses[:, :3, 3], turn

    def progress(self, worlds: Ints) -> dict[str, Floats]:
        """Named terms from 0 to 1. A reward is their gain, +1 for a lift and -1 for a halt."""
        centres = self.worlds.scenes[worlds, scene.OBJECT_POSITION]
        distance = np.linalg.norm(centres - self.grip_poses(worlds)[:, :3, 3], axis=1)
        gripped = self.worlds.gripped[worlds]
        return {
            "reach": 1 - np.tanh(10 * distance),
            "grasp": gripped * 1.0,
            "lift": gripped * (self.worlds.rise_m[worlds] / LIFT_HEIGHT_M).clip(0, 1),
        }

    @cached_property
    def _progress(self) -> Floats:
        return np.zeros(len(self.all))

    def reset(self, worlds: Ints) -> None:
        if len(worlds):
            super().reset(worlds)
            self._progress[worlds] = sum(self.progress(worlds).values())

    def _draw_dynamics(self, count: int) -> Records:
        drawn = super()._draw_dynamics(count)
        if self.odd_size_share:
            scales = self.rng.uniform(
                ODD_SIZES[0], self.largest_size_m / self.cell.object.size_m, count
            )
            scales[self.rng.random(count) > self.odd_size_share] = 1.0
            drawn["half_size_m"] *= scales[:, None]
            drawn["mass_kg"] *= scales**3
        return drawn

    def _rewards(
        self,
        worlds: Ints,
        terms: dict[str, Floats],
        lifted: Bools,
        halted: Bools,
        terminated: Bools,
    ) -> Floats:
        before = self._progress[worlds]
        self._progress[worlds] = sum(terms.values())
        return np.asarray(self._progress[worlds] - before + lifted - halted)


TASK = Lift
