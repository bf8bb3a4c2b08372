"""The lift task, for a batch of worlds: actions in; observations, rewards and endings out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.actions import ActionLayout
from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.cell import Cell
from grasp_core.iiwa import CABINET_CYCLE_S
from grasp_core.kinematics import heading, tool_poses
from grasp_core.limits import Limits
from grasp_core.observation import Observation, View, observe
from grasp_core.success import LIFT_HEIGHT_M, MAX_DECISIONS
from grasp_core.translation import MAX_SETTLE_S, Translator, settled
from grasp_sim import scene
from grasp_sim.cameras import make_cameras
from grasp_sim.dynamics import Records, draw_dynamics
from grasp_sim.looks import Look, load_look
from grasp_sim.threads import cores, in_slices
from grasp_sim.world import Worlds

_QUARTER = np.pi / 2


class Outcome(NamedTuple):
    """One decision's result in each stepped world."""

    reward: Floats
    lifted: Bools
    halted: Bools
    terminal: Bools
    cut_short: Bools  # out of decisions, or the physics went unstable

    @property
    def over(self) -> Bools:
        """Whether the episode's result is known."""
        return self.lifted | self.halted | self.cut_short


class Lift:
    """Methods take `worlds`, indices into the batch; `all` is every index.

    Nothing resets by itself. Results depend on `rng` and the calls made, not on `threads`.
    """

    compliant = False

    def __init__(
        self,
        cell: Cell,
        count: int,
        *,
        layout: ActionLayout | None = None,
        view: View | None = None,
        look: str | Path | Look = "random",
        engine: str = "mujoco",
        horizon: int = MAX_DECISIONS,
        threads: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        look, threads = load_look(look), threads or cores()
        self.cell, self.layout, self.view = cell, layout or ActionLayout(), view or View.of(cell)
        self.rng = rng or np.random.default_rng()
        self.all, self.horizon = np.arange(count), horizon
        self.limits = self._limits()
        self.worlds = Worlds(
            cell, count, engine, threads, look.longest_delay_s(cell), self.compliant
        )
        self.lens = self.view.lens(cell.camera)
        self.cameras = make_cameras(
            engine, cell, look, self.lens, (self.view.size,) * 2, count, threads
        )
        self.decisions = np.zeros(count, int)
        self.control_periods = 0
        self.unstable_count = 0
        self._translator = Translator(self.limits, self.layout, count)
        self._progress, self._threads = np.zeros(count), threads
        self._cycles = round(cell.control_period_s / CABINET_CYCLE_S)

    def reset(self, worlds: Ints) -> None:
        if not len(worlds):
            return
        self.worlds.reset(worlds, self._draw_dynamics(len(worlds)))
        self.cameras.restyle(worlds, self.rng)
        self.decisions[worlds] = 0
        self._translator.reset(worlds)
        self._progress[worlds] = sum(self.progress(worlds).values())

    def step(self, worlds: Ints, actions: Floats) -> Outcome:
        """Carry out one decision in each world."""
        changes, close = self.layout.decode(actions)
        asked = self._translator.aim(worlds, self.worlds.joints[worlds], changes)
        self.worlds.fingers.command(worlds, self._translator.grip(worlds, close))
        self._move(worlds, asked)
        self.decisions[worlds] += 1
        self.unstable_count += int(self.worlds.unstable[worlds].sum())
        return self._judge(worlds)

    def observe(self, worlds: Ints, camera: bool = True) -> Observation:
        """What the real cell would measure: a late image, fresh joints and the gripper's status."""
        images = np.empty((len(worlds), 0, 0, 3), np.uint8)
        if camera:
            images = self.picture(worlds, self.pictured(worlds))
        gripper = self.worlds.fingers.read(worlds)
        return observe(images, self.worlds.joints[worlds], gripper, self.limits.tool)

    def picture(self, worlds: Ints, scenes: Floats) -> Pixels:
        """Policy images of any scenes, through these worlds' cameras."""
        shot = worlds, scenes, self.worlds.dynamics["half_size_m"][worlds], self.rng
        images = self.cameras.draw(*shot)
        if self.view.sensor == "rgb":
            return images
        return self.view.with_depth(images, self.cameras.sound(*shot), self.cell)

    def pictured(self, worlds: Ints) -> Floats:
        """The scenes that the newest images show; a settled arm waits out the capture."""
        streaming = self.layout.step_mode == "stream"
        return self.worlds.scenes_ago(worlds, self.cameras.styles["delay_s"][worlds] * streaming)

    def restyle_some(self, share: float) -> None:
        """A policy has no memory, so a new look in mid-episode is simply more variety."""
        self.cameras.restyle(self.all[self.rng.random(len(self.all)) < share], self.rng)

    def misalignment(self, worlds: Ints) -> tuple[Floats, Floats]:
        """From the grip point to the cube's centre, (n, 3), and the turn (rad) to square up."""
        joints, scenes = self.worlds.joints[worlds], self.worlds.scenes[worlds]
        poses = tool_poses(joints, self.limits.tool)
        turn = (scene.cube_yaw(scenes) - heading(poses) + _QUARTER / 2) % _QUARTER - _QUARTER / 2
        wrist = joints[:, 6] - turn  # joint 7 points down
        turn += np.sign(wrist) * _QUARTER * (np.abs(wrist) > self.limits.joint_rad[6] - 0.1)
        return scenes[:, scene.OBJECT_POSITION] - poses[:, :3, 3], turn

    def progress(self, worlds: Ints) -> dict[str, Floats]:
        """Named terms from 0 to 1. A reward is their gain, +1 for a lift and -1 for a halt."""
        scenes = self.worlds.scenes[worlds]
        grip_points = tool_poses(self.worlds.joints[worlds], self.limits.tool)[:, :3, 3]
        distance = np.linalg.norm(scenes[:, scene.OBJECT_POSITION] - grip_points, axis=1)
        gripped = self.worlds.gripped[worlds]
        return {
            "reach": 1 - np.tanh(10 * distance),
            "grasp": gripped * 1.0,
            "lift": gripped * (self.worlds.rise_m[worlds] / LIFT_HEIGHT_M).clip(0, 1),
        }

    def _limits(self) -> Limits:
        return self.cell.limits()

    def _draw_dynamics(self, count: int) -> Records:
        return draw_dynamics(self.cell, self.rng, count)

    def _judge(self, worlds: Ints) -> Outcome:
        unstable = self.worlds.unstable[worlds]
        lifted, halted = self.worlds.lifted[worlds] & ~unstable, self.worlds.halt[worlds] > 0
        progress = sum(self.progress(worlds).values())
        reward = progress - self._progress[worlds] + lifted - halted
        self._progress[worlds] = progress
        timed_out = (self.decisions[worlds] >= self.horizon) & ~lifted & ~halted
        return Outcome(reward, lifted, halted, lifted | halted, timed_out | unstable)

    def _targets(self, worlds: Ints, joints: Floats) -> Floats:
        targets = np.empty_like(joints)

        def work(_: int, rows: slice) -> None:
            gripper = self.worlds.fingers.read(worlds[rows])
            targets[rows] = self._translator.step(worlds[rows], joints[rows], gripper)

        in_slices(work, len(worlds), self._threads)
        return targets

    def _move(self, worlds: Ints, asked: Floats) -> None:
        state, settle = self.worlds, self.layout.step_mode == "settle"
        for _ in range(round(MAX_SETTLE_S / self.cell.control_period_s) if settle else 1):
            if not len(worlds):
                return
            before = state.joints[worlds]
            targets = self._targets(worlds, before)
            state.advance(worlds, targets, self._cycles)
            self.control_periods += len(worlds)
            if settle:
                done = settled(targets, state.joints[worlds], before)
                done &= ~state.fingers.read(worlds).moving
                worlds = worlds[~(done | state.unstable[worlds] | (state.halt[worlds] > 0))]
