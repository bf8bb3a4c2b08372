"""The lift task, for a batch of worlds: actions in; observations, rewards and endings out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.actions import ActionLayout
from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.cell import Cell
from grasp_core.iiwa import CABINET_CYCLE_S
from grasp_core.kinematics import tool_poses
from grasp_core.observation import Observation, View, observe
from grasp_core.robotiq import STROKE_M
from grasp_core.success import LIFT_HEIGHT_M, MAX_DECISIONS
from grasp_core.translation import MAX_SETTLE_S, Translator, settled
from grasp_sim import scene
from grasp_sim.dynamics import draw_dynamics
from grasp_sim.looks import Look, load_look
from grasp_sim.render.camera import Cameras
from grasp_sim.threads import cores, in_slices
from grasp_sim.world import Worlds


class Outcome(NamedTuple):
    """One decision's result in each stepped world."""

    reward: Floats
    lifted: Bools
    halted: Bools
    cut_short: Bools  # out of decisions, or the physics went unstable

    @property
    def over(self) -> Bools:
        return self.lifted | self.halted | self.cut_short


class Lift:
    """Methods take `worlds`, indices into the batch; `all` is every index.

    Nothing resets by itself. Results depend on `rng` and the calls made, not on `threads`.
    """

    def __init__(
        self,
        cell: Cell,
        count: int,
        *,
        layout: ActionLayout | None = None,
        view: View | None = None,
        look: str | Path | Look = "random",
        engine: str = "mujoco",
        threads: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        look, threads = load_look(look), threads or cores()
        self.cell, self.layout, self.view = cell, layout or ActionLayout(), view or View.of(cell)
        self.rng = rng or np.random.default_rng()
        self.all = np.arange(count)
        self.limits = cell.limits()
        self.worlds = Worlds(cell, count, engine, threads, look.longest_delay_s(cell))
        self.lens = self.view.lens(cell.camera)
        self.cameras = Cameras(cell, look, self.lens, (self.view.size,) * 2, count, threads)
        self.decisions = np.zeros(count, int)
        self.control_periods = 0
        self.unstable_count = 0
        self._translator = Translator(self.limits, self.layout, count)
        self._progress, self._threads = np.zeros(count), threads
        self._cycles = round(cell.control_period_s / CABINET_CYCLE_S)

    def reset(self, worlds: Ints) -> None:
        if not len(worlds):
            return
        self.worlds.reset(worlds, draw_dynamics(self.cell, self.rng, len(worlds)))
        self.cameras.restyle(worlds, self.rng)
        self.decisions[worlds] = 0
        self._translator.grip_height_m[worlds] = np.nan
        self._progress[worlds] = sum(self.progress(worlds).values())

    def step(self, worlds: Ints, actions: Floats) -> Outcome:
        """Carry out one decision in each world."""
        changes, close = self.layout.decode(actions)
        self._translator.aim(worlds, self.worlds.arm.joints[worlds], changes)
        self.worlds.fingers.command(worlds, np.where(close, 0.0, STROKE_M))
        self._move(worlds)
        self.decisions[worlds] += 1

        unstable = self.worlds.unstable[worlds]
        self.unstable_count += int(unstable.sum())
        lifted, halted = self.worlds.lifted[worlds] & ~unstable, self.worlds.halt[worlds] > 0
        progress = sum(self.progress(worlds).values())
        reward = progress - self._progress[worlds] + lifted - halted
        self._progress[worlds] = progress
        timed_out = (self.decisions[worlds] >= MAX_DECISIONS) & ~lifted & ~halted
        return Outcome(reward, lifted, halted, timed_out | unstable)

    def observe(self, worlds: Ints, camera: bool = True) -> Observation:
        """What the real cell would measure: a late image, fresh joints and the gripper's status."""
        images = np.empty((len(worlds), 0, 0, 3), np.uint8)
        if camera:
            sizes = self.worlds.dynamics["half_size_m"][worlds]
            images = self.cameras.draw(worlds, self.pictured(worlds), sizes, self.rng)
        gripper = self.worlds.fingers.read(worlds)
        return observe(images, self.worlds.arm.joints[worlds], gripper, self.limits.tool)

    def pictured(self, worlds: Ints) -> Floats:
        """The scenes that the newest images show; a settled arm waits out the capture."""
        streaming = self.layout.step_mode == "stream"
        return self.worlds.scenes_ago(worlds, self.cameras.styles["delay_s"][worlds] * streaming)

    def progress(self, worlds: Ints) -> dict[str, Floats]:
        """Named terms from 0 to 1. A reward is their gain, +1 for a lift and -1 for a halt."""
        scenes = self.worlds.scenes[worlds]
        grip_points = tool_poses(self.worlds.arm.joints[worlds], self.limits.tool)[:, :3, 3]
        distance = np.linalg.norm(scenes[:, scene.OBJECT_POSITION] - grip_points, axis=1)
        gripped = self.worlds.gripped[worlds]
        return {
            "reach": 1 - np.tanh(10 * distance),
            "grasp": gripped * 1.0,
            "lift": gripped * (self.worlds.rise_m[worlds] / LIFT_HEIGHT_M).clip(0, 1),
        }

    def _targets(self, worlds: Ints, joints: Floats) -> Floats:
        targets = np.empty_like(joints)

        def work(_: int, rows: slice) -> None:
            gripper = self.worlds.fingers.read(worlds[rows])
            targets[rows] = self._translator.step(worlds[rows], joints[rows], gripper)

        in_slices(work, len(worlds), self._threads)
        return targets

    def _move(self, worlds: Ints) -> None:
        state, settle = self.worlds, self.layout.step_mode == "settle"
        for _ in range(round(MAX_SETTLE_S / self.cell.control_period_s) if settle else 1):
            if not len(worlds):
                return
            before = state.arm.joints[worlds]
            targets = self._targets(worlds, before)
            state.advance(worlds, targets, self._cycles)
            self.control_periods += len(worlds)
            if settle:
                done = settled(targets, state.arm.joints[worlds], before)
                done &= ~state.fingers.read(worlds).moving
                worlds = worlds[~(done | state.unstable[worlds] | (state.halt[worlds] > 0))]
