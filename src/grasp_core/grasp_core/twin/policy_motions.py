"""The twin's motions under a policy: it checks each decision, and carries it out."""

from collections.abc import Generator, Iterator
from copy import deepcopy

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.control.action_controller import MAX_SETTLE_S, settled
from grasp_core.control.actions import ActionLayout
from grasp_core.robot.gripper import GripperReading
from grasp_core.tasks.episodes import (
    DECIDING,
    DROPPED,
    ENDINGS,
    HOLDING,
    MOVING,
    Decisions,
    EpisodeRunner,
)
from grasp_core.twin.robot import Decision, FaultError, Grip, NextStep, Robot
from grasp_core.twin.scripted_motions import ARM, LOST_OBJECT, ScriptedMotions

_LATE_S = 0.25  # on top of a capture: how old an action may be, and how long one is waited for


class PolicyMotions(ScriptedMotions):
    """The scripted motions, and those that carry out a policy's decisions."""

    def __init__(
        self,
        cell: Cell,
        layout: ActionLayout,
        capture_s: float,
        speed_scale: float,
        robot: Robot,
        body: Body | None = None,
    ) -> None:
        super().__init__(cell, layout, speed_scale, robot, body)
        self._late_s = max(capture_s, cell.control_period_s) + _LATE_S
        self.max_decisions = self._task.max_decisions(speed_scale)
        self._runner = EpisodeRunner(
            self._task,
            self._controller,
            settle=False,
            max_decisions=self.max_decisions,
            speed_scale=speed_scale,
        )
        self._decided_at = self._newest_image_at = -np.inf

    @property
    def confirming(self) -> bool:
        """Whether it is making sure of a lift."""
        return bool(self._runner.stages[0] >= HOLDING)

    def prepare(self) -> Iterator[None]:
        """What the arm must do at home before an episode."""
        yield from ()

    def begin_episode(self, settle: bool) -> None:
        self._runner.reset(ARM)
        self._runner.settle = settle

    def next_decision(self, settle: bool) -> Generator[None, None, Decision]:
        """A checked decision; with `settle`, from an image that was triggered after this call."""
        robot, since = self._robot, self._robot.now
        earliest, robot.decision = since if settle else -np.inf, None
        self.waiting = True
        while True:
            decision, robot.decision = robot.decision, None
            if decision:
                self._check(decision)
                # A burst of actions must not drive the arm faster than one step a period.
                in_time = robot.now - self._decided_at >= self._cell.control_period_s / 2
                if decision.taken_at >= earliest and in_time:
                    self._decided_at, self.waiting = robot.now, False
                    return decision
            if robot.now - since > self._late_s * (1 + settle):
                raise FaultError("policy", "no action came in time", "check policy_server")
            yield
            if not settle:  # the arm is still on its way
                self.contact.check()

    def preview(self, decision: Decision) -> NextStep:
        """What `carry_out` will do with a decision in settle mode. Nothing is sent or changed."""
        controller, joints = deepcopy(self._controller), self._robot.joints[None]
        controller.aim(ARM, joints, decision.change[None])
        gap_m = float(controller.grip(ARM, np.array([decision.close]))[0])
        gripper, grip, asked_m = self._robot.gripper, "", self._runner.gaps_m[0]
        if self._changes_grip(gap_m, asked_m):
            grip = "close" if gap_m < self._limits.stroke_m and gap_m <= asked_m else "open"
            gripper = gripper._replace(
                closing=gap_m < self._limits.stroke_m, holding=False, moving=True
            )
        for _ in range(round(MAX_SETTLE_S * self._slowness / self._cell.control_period_s)):
            before, joints = joints, controller.step(ARM, joints, gripper)
            if settled(joints, before, before)[0]:
                break
        return NextStep(joints[0], grip)

    def carry_out(self, decision: Decision) -> Generator[None, None, str]:
        """Move, and confirm any lift. Returns how the episode has ended, or "" if it goes on."""
        robot, runner, asked_m = self._robot, self._runner, self._runner.gaps_m[0]
        rows = (
            np.array([each])
            for each in (decision.change, decision.close, decision.terminate, decision.no_object)
        )
        runner.decide(ARM, robot.joints[None], Decisions(*rows))
        if self._changes_grip(gap_m := float(runner.gaps_m[0]), asked_m):
            robot.grip(Grip.CLOSE if gap_m < self._limits.stroke_m else Grip.OPEN, gap_m)
        cause: Decision | None = decision
        while (stage := runner.stages[0]) != DECIDING:
            if stage == MOVING:
                target = self._next_target()
                if runner.settle:
                    yield from self._send(target, cause)
                else:  # the period passes while the next decision is waited for
                    self._command(target, cause)
                cause = None
            elif stage == HOLDING:
                yield from self._until(lambda: False, self._cell.control_period_s)
            else:
                yield from self.grip(Grip.AGAIN)
            runner.review(ARM, *self._measured())
        if runner.endings[0] == DROPPED:
            raise FaultError(*LOST_OBJECT)
        return ENDINGS[int(runner.endings[0])]

    def show(self, decision: Decision) -> None:
        """Publish the target that a decision would give, leaving the gripper alone."""
        self._controller.aim(ARM, self._robot.joints[None], decision.change[None])
        self._robot.send_target(self._controller.step(ARM, *self._measured())[0], decision)

    def _next_target(self) -> Floats:
        return np.asarray(self._runner.targets(ARM, *self._measured())[0])

    def _measured(self) -> tuple[Floats, GripperReading]:
        robot = self._robot
        return robot.joints[None], GripperReading(*(np.array([each]) for each in robot.gripper))

    def _changes_grip(self, gap_m: float, asked_m: float) -> bool:
        closes = gap_m < self._limits.stroke_m
        return bool(gap_m != asked_m or closes != self._robot.gripper.closing)

    def _check(self, decision: Decision) -> None:
        most = np.repeat([self._layout.move_m, self._layout.turn_rad], 3) * 1.001
        if not (np.abs(decision.change) <= most).all():
            flaw = "is not a finite number or is larger than the policy's steps"
        elif decision.taken_at <= self._newest_image_at:
            flaw = "was repeated"
        elif abs(self._robot.now - decision.taken_at) > self._late_s:
            flaw = "is stale"
        else:
            self._newest_image_at = decision.taken_at
            return
        raise FaultError("policy", f"an action {flaw}", "check what publishes policy/action")
