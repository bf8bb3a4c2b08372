"""Runs a policy's episodes. Training, evaluation, rehearsal and the twin all use this one class."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.control.action_controller import (
    MAX_SETTLE_S,
    ActionController,
    fingertip_heights,
    settled,
)
from grasp_core.robot.gripper import GripperReading
from grasp_core.tasks.spec import TaskSpec
from grasp_core.tasks.success import LIFT_HOLD_S

#: How an episode has ended, by its index. Of several causes the first counts.
ENDINGS = ("", "lifted", "dropped", "no_object", "gave_up", "timeout")
UNDER_WAY, LIFTED, DROPPED, NO_OBJECT, GAVE_UP, TIMEOUT = range(len(ENDINGS))
#: What an episode is at. The last two confirm a lift: a gripper feels a drop only at a new grip.
DECIDING, MOVING, HOLDING, REGRIPPING = range(4)
_MOST_REGRIP_S = 5.0


class Decisions(NamedTuple):
    """A policy's actions in physical units, with a row for each episode."""

    changes: Floats  # (n, 6), m and rad
    close: Bools
    terminate: Bools
    no_object: Bools  # the policy sees nothing to pick up


class EpisodeRunner:
    """The episodes of `count` arms: it takes their decisions, moves them, and says how they end.

    Call `decide` for the rows that are at `DECIDING`. Then, until they are there again, send
    `targets`, let a control period pass, and call `review`. A decision takes one period, or with
    `settle` as many as its move does. `rows` index the arms; other arguments have one row for each.
    """

    def __init__(
        self,
        task: TaskSpec,
        controller: ActionController,
        count: int = 1,
        *,
        settle: bool,
        max_decisions: int,
        speed_scale: float = 1.0,
        confirms_lifts: bool = True,
    ) -> None:
        self._task, self._controller, self._confirms = task, controller, confirms_lifts
        self.settle, self.max_decisions = settle, max_decisions
        moving_s = MAX_SETTLE_S * task.slowness(speed_scale)
        seconds = np.array([0.0, moving_s, LIFT_HOLD_S, _MOST_REGRIP_S])
        self._most_periods = np.ceil(seconds / controller.limits.period_s - 1e-9)  # of each stage
        self.stages, self.endings, self.decisions = (np.zeros(count, int) for _ in range(3))
        #: The gap that each gripper is to close to (m).
        self.gaps_m = np.full(count, controller.limits.stroke_m)
        #: The change of pose that each newest decision has come to, (count, 6).
        self.asked = np.zeros((count, 6))
        self._periods, self._unseen = np.zeros((2, count), int)
        self._terminates, self._gripped_m = np.zeros(count, bool), np.zeros(count)
        self._before, self._targets = np.zeros((2, count, len(controller.limits.step_rad)))

    def reset(self, rows: Ints) -> None:
        """Start anew, at rest and with the gripper open."""
        self._controller.reset(rows)
        self.gaps_m[rows] = self._controller.limits.stroke_m
        for counts in (self.stages, self.endings, self.decisions, self._unseen):
            counts[rows] = 0

    def decide(self, rows: Ints, joints: Floats, decisions: Decisions) -> None:
        """A row that is confirming a lift counts its decision, and does not carry it out."""
        self.decisions[rows] += 1
        if not (free := self.stages[rows] < HOLDING).all():
            rows, joints, decisions = (
                rows[free],
                joints[free],
                Decisions._make(each[free] for each in decisions),
            )
        self.asked[rows] = self._controller.aim(rows, joints, decisions.changes)
        self.gaps_m[rows] = self._controller.grip(rows, decisions.close)
        self._unseen[rows] = np.where(decisions.no_object, self._unseen[rows] + 1, 0)
        self._terminates[rows] = decisions.terminate
        self._enter(rows, MOVING)

    def targets(self, rows: Ints, joints: Floats, gripper: GripperReading) -> Floats:
        """The joint targets for the coming period. While a lift is confirmed they stay the same."""
        targets = self._controller.step(rows, joints, gripper)
        targets = np.where(self.stages[rows, None] == MOVING, targets, self._targets[rows])
        self._before[rows], self._targets[rows] = joints, targets
        return targets

    def review(self, rows: Ints, joints: Floats, gripper: GripperReading) -> Ints:
        """Take in what a period has brought. Returns the rows whose grippers must grip again."""
        stages = self.stages[rows]
        self._periods[rows] += 1
        done, arrived = self._periods[rows] >= self._most_periods[stages], stages == MOVING
        if self.settle:
            arrived &= settled(self._targets[rows], joints, self._before[rows]) & ~gripper.moving
        done |= arrived
        moved, regrip, endings = done & (stages == MOVING), rows[:0], np.zeros(len(rows), int)
        if self._confirms and (gripper.holding.any() or stages.max(initial=0) >= HOLDING):
            lift_m = self._task.lift_height_m(self._controller.grip_height_m[rows])
            is_high = fingertip_heights(joints, self._controller.limits) >= lift_m
            carried = moved & gripper.holding & is_high
            self._enter(rows[carried], HOLDING)

            waited = done & (stages == HOLDING)
            self._enter(regrip := rows[waited], REGRIPPING)
            self._gripped_m[regrip] = gripper.opening_m[waited]

            regripped = (stages == REGRIPPING) & (done | ~gripper.moving)
            endings[regripped] = self._verdicts(rows, gripper)[regripped]
            moved = (moved & ~carried) | regripped
        self._finish_decisions(rows[moved], endings[moved])
        return regrip

    def _enter(self, rows: Ints, stage: int) -> None:
        self.stages[rows], self._periods[rows] = stage, 0

    def _verdicts(self, rows: Ints, gripper: GripperReading) -> Ints:
        """After a second grip. What falls back among other objects may be tried again."""
        held = gripper.holding & self._task.still_holds(self._gripped_m[rows], gripper.opening_m)
        counts = np.ones(len(rows), bool)
        if self._controller.layout.terminate:  # such a policy must say when it is done
            counts = self._terminates[rows] | (self.decisions[rows] >= self.max_decisions)
        if_lost = DROPPED if self._task.places_object else UNDER_WAY
        return np.where(held, np.where(counts, LIFTED, UNDER_WAY), if_lost)

    def _finish_decisions(self, rows: Ints, verdicts: Ints) -> None:
        endings = np.where(self.decisions[rows] >= self.max_decisions, TIMEOUT, UNDER_WAY)
        endings[self._terminates[rows]] = GAVE_UP
        endings[self._unseen[rows] >= self._task.patience] = NO_OBJECT
        self.endings[rows], self.stages[rows] = np.where(verdicts, verdicts, endings), DECIDING
