"""The twin's motions under a policy: taking its decisions, and confirming its lifts."""

from collections.abc import Generator, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control.action_controller import MAX_SETTLE_S, settled
from grasp_core.control.actions import ActionLayout
from grasp_core.tasks.episodes import EpisodeTracker, lift_counts
from grasp_core.tasks.success import LIFT_HOLD_S
from sim_twin.robot import Decision, FaultError, Grip, Robot
from sim_twin.scripted_motions import ARM, ScriptedMotions

_LATE_S = 0.25  # on top of a capture: how old an action may be, and how long one is waited for


class NextStep(NamedTuple):
    """What a decision will do, as shown before a single step."""

    joints: Floats  # rad: where the arm will come to rest
    grip: str  # open, close, or empty if the gripper will do nothing


class PolicyMotions(ScriptedMotions):
    """The scripted motions, and those that carry out a policy's decisions."""

    def __init__(
        self, cell: Cell, layout: ActionLayout, capture_s: float, speed_scale: float, robot: Robot
    ) -> None:
        super().__init__(cell, layout, speed_scale, robot)
        self._late_s = max(capture_s, cell.control_period_s) + _LATE_S
        self._max_decisions = self._task.max_decisions(speed_scale)
        self._decided_at = self._newest_image_at = -np.inf
        #: Whether it is waiting for a decision.
        self.waiting = False

    @property
    def carried_high(self) -> bool:
        high_m = self._task.lift_height_m(self.grip_height_m)
        return self._robot.gripper.holding and self.height_m >= high_m

    def new_episode(self) -> EpisodeTracker:
        return EpisodeTracker(self._max_decisions, self._task.patience)

    def lift_counts(self, decision: Decision, episode: EpisodeTracker) -> bool:
        return bool(
            lift_counts(self._layout.terminate, decision.terminate, episode.is_last(ARM))[0]
        )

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

    def preview(self, decision: Decision) -> NextStep:
        """What `carry_out` will do with a decision in settle mode. Nothing is sent or changed."""
        controller, joints = deepcopy(self._controller), self._robot.joints[None]
        controller.aim(ARM, joints, decision.change[None])
        gap_m = float(controller.grip(ARM, np.array([decision.close]))[0])
        gripper, grip = self._robot.gripper, ""
        if self._changes_grip(gap_m):
            grip = "close" if gap_m < self._limits.stroke_m and gap_m <= self._gap_m else "open"
            gripper = gripper._replace(
                closing=gap_m < self._limits.stroke_m, holding=False, moving=True
            )
        for _ in range(round(MAX_SETTLE_S * self._slowness / self._cell.control_period_s)):
            before, joints = joints, controller.step(ARM, joints, gripper)
            if settled(joints, before, before)[0]:
                break
        return NextStep(joints[0], grip)

    def carry_out(self, decision: Decision, settle: bool) -> Iterator[None]:
        robot = self._robot
        self._controller.aim(ARM, robot.joints[None], decision.change[None])
        gap_m = float(self._controller.grip(ARM, np.array([decision.close]))[0])
        if self._changes_grip(gap_m):
            robot.grip(Grip.CLOSE if gap_m < self._limits.stroke_m else Grip.OPEN, gap_m)
        self._gap_m = gap_m
        if not settle:
            robot.send_target(self._next_target(), decision)
            return
        deadline = robot.now + MAX_SETTLE_S * self._slowness
        cause: Decision | None = decision
        while robot.now < deadline:
            before, target = robot.joints, self._next_target()
            yield from self._send(target, cause)
            cause = None
            if (
                settled(target[None], robot.joints[None], before[None])[0]
                and not robot.gripper.moving
            ):
                return

    def show(self, decision: Decision) -> None:
        """Publish the target that a decision would give, leaving the gripper alone."""
        self._controller.aim(ARM, self._robot.joints[None], decision.change[None])
        self._robot.send_target(self._next_target(), decision)

    def confirm_lift(self) -> Generator[None, None, bool]:
        """Hold still, then grip again: the gripper's status alone does not show a drop.

        A dropped cube is a fault. What falls back into a tray may be tried again.
        """
        yield from self._until(lambda: False, LIFT_HOLD_S)
        if self._task.places_object:
            yield from self._require_cube()
        else:  # an odd shape may turn in the grip, so the gap says nothing
            yield from self.grip(Grip.AGAIN)
        return bool(self._robot.gripper.holding)

    def _changes_grip(self, gap_m: float) -> bool:
        return bool(
            gap_m != self._gap_m or (gap_m < self._limits.stroke_m) != self._robot.gripper.closing
        )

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

    def _next_target(self) -> Floats:
        return np.asarray(
            self._controller.step(ARM, self._robot.joints[None], self._robot.gripper)[0]
        )
