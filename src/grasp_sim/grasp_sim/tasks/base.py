"""What all tasks do with a batch of worlds: actions in; observations, rewards and endings out."""

from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.cell import Cell
from grasp_core.control.action_controller import MAX_SETTLE_S, ActionController, settled
from grasp_core.control.actions import ActionLayout
from grasp_core.control.limits import Limits
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import tool_poses
from grasp_core.sensors.observation import Observation, View, observe
from grasp_core.tasks.published import require_published_robot
from grasp_core.tasks.spec import task_spec
from grasp_sim.randomization.dynamics import Records
from grasp_sim.randomization.looks import Look, load_look
from grasp_sim.render.cameras import make_cameras
from grasp_sim.threads import by_rows, cores
from grasp_sim.world.worlds import worlds_of

_AIMING_US = {"direct": 0.4, "osc": 10.0}


class Outcome(NamedTuple):
    """One decision's result in each stepped world."""

    reward: Floats
    lifted: Bools
    halted: Bools
    terminated: Bools
    truncated: Bools  # out of decisions, or the physics went unstable

    @property
    def over(self) -> Bools:
        """Whether the episode's result is known."""
        return self.lifted | self.terminated | self.truncated


class Task(ABC):
    """A task's episodes in a batch of simulated worlds. `spec` says what the task is.

    Methods take `worlds`, indices into the batch; `all` is every index.

    Nothing resets by itself. Results depend on `rng` and the calls made, not on `threads`.

    `cell` is how the world is. `stated` is what the cell file says, by default the same. It gives
    all that the graph takes from that file: limits, home, the control period, the tool pose in the
    state, the lens that frames are rectified to, and the camera pose that turns depth into height.
    """

    compliant = False

    def __init__(
        self,
        cell: Cell,
        count: int,
        *,
        stated: Cell | None = None,
        layout: ActionLayout | None = None,
        view: View | None = None,
        look: str | Path | Look = "random",
        engine: str = "mujoco",
        horizon: int | None = None,
        threads: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        look, threads = load_look(look), threads or cores()
        self.stated = stated = stated or cell
        self.cell = cell = _as_commanded(cell, stated)
        self.spec = spec = task_spec(stated)
        self.layout = layout or spec.action
        if self.compliant or self.layout.response == "osc":
            require_published_robot(stated, "the published controller")
        self.view = view or View.of(stated, spec.image_size)
        self.rng = rng or np.random.default_rng()
        self.all, self.horizon = np.arange(count), horizon or spec.max_decisions()
        self.limits = self._limits()
        memory_s = look.longest_delay_s(cell) if self.layout.step_mode == "stream" else 0.0
        self.worlds = worlds_of(cell)(cell, count, engine, threads, memory_s, self.compliant)
        self.lens = self.view.lens(stated.camera)
        self.cameras = make_cameras(
            engine, cell, look, self.lens, (self.view.size,) * 2, count, threads
        )
        self._render_colour = self.cameras.render
        self.decisions = np.zeros(count, int)
        self.control_periods = 0
        self.unstable_count = 0
        self._controller = ActionController(self.limits, self.layout, count)
        self._true_chain = cell.robot.to_grip_point
        self._threads, self._blank = threads, look.gain == (0, 0, 0)
        self._cycles = round(cell.control_period_s / CYCLE_S)

    def reset(self, worlds: Ints) -> None:
        if not len(worlds):
            return
        self.worlds.reset(worlds, self._draw_dynamics(len(worlds)))
        self.cameras.resample(worlds, self.rng)
        self.decisions[worlds] = 0
        self._controller.reset(worlds)
        self._begin(worlds)

    def step(self, worlds: Ints, actions: Floats) -> Outcome:
        """Carry out one decision in each world."""
        changes, close = self.layout.decode(actions)
        aims, row_us = (
            (worlds, self.worlds.joints[worlds], changes),
            _AIMING_US[self.layout.response],
        )
        asked = by_rows(self._controller.aim, *aims, threads=self._threads, row_us=row_us)
        self.worlds.fingers.command(worlds, self._controller.grip(worlds, close))
        self._move(worlds, asked)
        self.decisions[worlds] += 1
        outcome = self._outcome(worlds, actions)
        self.unstable_count += int(self.worlds.unstable[worlds].sum())
        return outcome

    def observe(self, worlds: Ints, camera: bool = True) -> Observation:
        """What the real cell would measure: a late image, fresh joints and the gripper's status."""
        images = np.empty((len(worlds), 0, 0, 3), np.uint8)
        if camera:
            images = self.picture(worlds, self.pictured(worlds))

        def state(joints: Floats, *reading: Floats) -> Floats:
            return observe(images, joints, GripperReading(*reading), self.limits)["state"]

        measured = self.worlds.joints[worlds], *self.worlds.fingers.read(worlds)
        return {
            "image": images,
            "state": by_rows(state, *measured, threads=self._threads, row_us=0.2),
        }

    def grip_poses(self, worlds: Ints) -> Floats:
        """The true poses of the grip points, (n, 4, 4)."""
        poses = partial(tool_poses, chain=self._true_chain)
        return by_rows(poses, self.worlds.joints[worlds], threads=self._threads, row_us=0.2)

    def picture(self, worlds: Ints, scenes: Floats, props: Floats | None = None) -> Pixels:
        """Policy images of any scenes, through these worlds' cameras."""
        shot = worlds, scenes, self.worlds.props[worlds] if props is None else props, self.rng
        if self.view.sensor == "rgb":
            return self._render_colour(*shot)
        images = self.cameras.render(*shot)
        depths_m = self.cameras.render_depth(*shot)
        if self._blank:
            depths_m = np.full_like(depths_m, np.nan)
        return self.view.with_depth(images, depths_m, self.stated)

    def leave_images_on_gpu(self) -> None:
        """From now on, colour images that were drawn there come as torch tensors."""
        self._render_colour = getattr(self.cameras, "render_tensor", self.cameras.render)

    def pictured(self, worlds: Ints) -> Floats:
        """The scenes that the newest images show; a settled arm waits out the capture."""
        if self.layout.step_mode == "settle":
            return self.worlds.scenes[worlds]
        return self.worlds.scenes_ago(worlds, self.cameras.appearances["delay_s"][worlds])

    def resample_some_looks(self, share: float) -> None:
        """A policy has no memory, so a new look in mid-episode is simply more variety."""
        self.cameras.resample(self.all[self.rng.random(len(self.all)) < share], self.rng)

    def progress(self, worlds: Ints) -> dict[str, Floats]:
        """Named terms of the reward, for an environment's info."""
        return {}

    @abstractmethod
    def _begin(self, worlds: Ints) -> None:
        """Finish a reset."""

    def _limits(self) -> Limits:
        return self.stated.limits()

    def _draw_dynamics(self, count: int) -> Records:
        return self.worlds.sample_dynamics(self.rng, count)

    @abstractmethod
    def _outcome(self, worlds: Ints, actions: Floats) -> Outcome:
        """The result of a decision that has been carried out."""

    def _targets(self, worlds: Ints, joints: Floats) -> Floats:
        def step(worlds: Ints, joints: Floats, *reading: Floats) -> Floats:
            return self._controller.step(worlds, joints, GripperReading(*reading))

        reading = self.worlds.fingers.read(worlds)
        return by_rows(step, worlds, joints, *reading, threads=self._threads, row_us=4)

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


def _as_commanded(actual: Cell, stated: Cell) -> Cell:
    """The actual cell, with the home and the control period that the cell file commands."""
    stated.require_like(actual)
    arm = actual.arm.model_copy(update={"home_rad": stated.arm.home_rad})
    return actual.model_copy(update={"arm": arm, "control_period_s": stated.control_period_s})
