"""What all tasks do with a batch of worlds: actions in; observations, rewards and endings out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Pixels, Records
from grasp_core.cell import Cell
from grasp_core.control.action_controller import ActionController
from grasp_core.control.actions import ActionLayout
from grasp_core.control.limits import Limits
from grasp_core.errors import GraspError
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import tool_poses
from grasp_core.sensors.observation import Observation, View, observe
from grasp_core.tasks.episodes import DECIDING, LIFTED, TIMEOUT, UNDER_WAY, Decisions, EpisodeRunner
from grasp_core.tasks.published import require_published_robot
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
    terms: dict[str, Floats]  # of `Task.progress`

    @property
    def over(self) -> Bools:
        """Whether the episode's result is known."""
        return self.lifted | self.terminated | self.truncated


class Task(ABC):
    """A task's episodes in a batch of simulated worlds. `spec` says what the task is,
    and `runner` runs its episodes.

    Methods take `worlds`, indices into the batch; `all` is every index.

    Nothing resets by itself. Results depend on `rng` and the calls made, not on `threads`.

    `cell` is how the world is. `stated` is what the cell file says, by default the same. It gives
    all that the graph takes from that file: limits, home, the control period, the tool pose in the
    state, the lens that frames are rectified to, and the camera pose that turns depth into height.
    """

    #: Whether the arm is compliant, a decision lasts one period and lifts go unconfirmed.
    published = False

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
        objects: str = "train",
        horizon: int | None = None,
        threads: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        look, threads = load_look(look), threads or cores()
        self.stated = stated = stated or cell
        cell = _as_commanded(cell, stated)
        self.spec = spec = stated.task
        self.layout = layout or spec.action
        try:
            spec.check_action(self.layout)
        except ValueError as error:
            raise GraspError(str(error)) from None
        if self.layout.response == "osc":
            require_published_robot(stated, "the published controller")
        self.view = view or View.of(stated, spec.image_size)
        self.rng = rng or np.random.default_rng()
        self.all, self.horizon = np.arange(count), horizon or spec.max_decisions()
        self.limits = self._limits()
        memory_s = look.longest_delay_s(cell) if self.layout.step_mode == "stream" else 0.0
        self.worlds = worlds_of(cell)(
            cell, count, engine, threads, memory_s, self.published, objects
        )
        self.cell = cell = self.worlds.cell
        self.lens = self.view.lens(stated.camera)
        self.cameras = make_cameras(
            engine, cell, look, self.lens, (self.view.size,) * 2, count, threads
        )
        self._render_colour = self.cameras.render
        self.control_periods = 0
        self.unstable_count = 0
        #: Is told which worlds have moved, after each control period.
        self.after_a_period: Callable[[Ints], None] | None = None
        controller = _ThreadedController(self.limits, self.layout, count)
        controller.threads = threads
        self.runner = EpisodeRunner(
            spec,
            controller,
            count,
            settle=self.layout.step_mode == "settle" and not self.published,
            max_decisions=self.horizon,
            confirms_lifts=not self.published,
        )
        self._true_chain = cell.robot.to_grip_point
        self._threads, self.is_blank = threads, look.gain == (0, 0, 0)
        self._cycles = round(cell.control_period_s / CYCLE_S)

    def reset(self, worlds: Ints) -> None:
        if not len(worlds):
            return
        self.worlds.reset(worlds, self._draw_dynamics(len(worlds)))
        self.cameras.resample(worlds, self.rng)
        self.worlds.come_to_rest(worlds)
        self.runner.reset(worlds)

    @property
    def decisions(self) -> Ints:
        """How many each episode has had."""
        return self.runner.decisions

    def step(self, worlds: Ints, actions: Floats, no_object: Bools | None = None) -> Outcome:
        """Carry out one decision in each world. `no_object` is a policy's word that it sees none.

        In `stream` mode this is always one control period, also while a lift is being confirmed.
        """
        state, runner, (changes, close) = self.worlds, self.runner, self.layout.decode(actions)
        unseen = np.zeros(len(worlds), bool) if no_object is None else no_object
        decisions = Decisions(changes, close, self.layout.ends(actions), unseen)
        runner.decide(worlds, state.joints[worlds], decisions)
        state.fingers.command(worlds, runner.gaps_m[worlds])
        busy = worlds
        while len(busy):
            self._advance(busy, runner.targets(busy, state.joints[busy], state.fingers.read(busy)))
            self.control_periods += len(busy)
            if self.after_a_period:
                self.after_a_period(busy)
            if len(regrip := runner.review(busy, state.joints[busy], state.fingers.read(busy))):
                state.fingers.command(regrip, runner.gaps_m[regrip], again=True)
            if not runner.settle:
                break
            stopped = state.unstable[busy] | (state.halt[busy] > 0)
            busy = busy[(runner.stages[busy] != DECIDING) & ~stopped]
        self.unstable_count += int(state.unstable[worlds].sum())
        return self._outcome(worlds)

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
        if self.is_blank:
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

    def _limits(self) -> Limits:
        return self.stated.limits()

    def _draw_dynamics(self, count: int) -> Records:
        return self.worlds.sample_dynamics(self.rng, count)

    def _advance(self, worlds: Ints, targets: Floats) -> None:
        """Let one control period pass."""
        self.worlds.targets[worlds] = targets
        self.worlds.advance(worlds, self._cycles)

    def _outcome(self, worlds: Ints) -> Outcome:
        """A lift counts where the runner reports it and the world's truth agrees."""
        state, endings = self.worlds, self.runner.endings[worlds]
        unstable, halted = state.unstable[worlds], state.halt[worlds] > 0
        lifted = (endings == LIFTED) & state.lifted[worlds] & ~unstable
        terminated = halted | ((endings != UNDER_WAY) & (endings != TIMEOUT))
        out_of_time = (self.decisions[worlds] >= self.horizon) & ~terminated
        terms = self.progress(worlds)
        rewards = self._rewards(worlds, terms, lifted, halted, terminated)
        return Outcome(rewards, lifted, halted, terminated, out_of_time | unstable, terms)

    @abstractmethod
    def _rewards(
        self,
        worlds: Ints,
        terms: dict[str, Floats],
        lifted: Bools,
        halted: Bools,
        terminated: Bools,
    ) -> Floats:
        """For a decision that has been carried out."""


class _ThreadedController(ActionController):
    """Spreads a large batch over the cores."""

    threads = 1

    def aim(self, arms: Ints, joints: Floats, changes: Floats) -> Floats:
        row_us = _AIMING_US[self.layout.response]
        return by_rows(super().aim, arms, joints, changes, threads=self.threads, row_us=row_us)

    def step(self, arms: Ints, joints: Floats, gripper: GripperReading) -> Floats:
        def some(arms: Ints, joints: Floats, *reading: Floats) -> Floats:
            return ActionController.step(self, arms, joints, GripperReading(*reading))

        return by_rows(some, arms, joints, *gripper, threads=self.threads, row_us=4)


def _as_commanded(actual: Cell, stated: Cell) -> Cell:
    """The actual cell, with the home and the control period that the cell file commands."""
    stated.require_like(actual)
    arm = actual.arm.model_copy(update={"home_rad": stated.arm.home_rad})
    return actual.model_copy(update={"arm": arm, "control_period_s": stated.control_period_s})
