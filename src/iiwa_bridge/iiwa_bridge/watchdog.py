"""The last guard: a Sunrise cabinet checks nothing by itself. Times are monotonic seconds."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control.guard import Guard
from grasp_core.problems import Problem

STALE_S = 0.15
TWIN_SILENT_S = 0.2
BLOCKED_S = 0.2
_JUMP_RAD = 0.05  # beyond what the arm could have moved
_STILL_RAD = 1e-4
_ASKED_RAD = 1e-3
_NOT_FINITE = Problem("arm", "its joints arrive, but are not finite numbers", "restart its driver")
_SILENT = Problem(
    "arm",
    "its state went silent in mid-motion",
    "look for a stop on the pendant, and restart its Sunrise application or its driver",
)
_BLOCKED = Problem(
    "arm",
    "it does not follow its targets",
    "it is blocked or its brakes are closed. Clear it, then reset",
)


class ArmWatchdog:
    """Decides what may be sent to the arm. A fault latches until `reset`."""

    def __init__(self, cell: Cell, mapped: bool = False) -> None:
        """`mapped` is as for `Cell.limits`."""
        self._top_speeds, self._limits = cell.robot.arm.speed_rad_s, cell.limits(mapped=mapped)
        self._guard = Guard(self._limits)
        self._guard.refusal(cell.home, cell.home)  # compiles now, not in mid-motion
        self.joints = np.full(cell.robot.joint_count, np.nan)
        self.fault: Problem | None = None
        self._unusable: Problem | None = None
        self._measured_at = self._unusable_at = self._newest_made_at = -np.inf
        self._target: Floats | None = None
        self._anchor, self._moved_at = self.joints, -np.inf
        self.reset()

    @property
    def driving(self) -> bool:
        """Whether a target has been let through since the last hold."""
        return self._target is not None

    def fresh(self, now: float) -> bool:
        return now - self._measured_at < STALE_S

    def unusable(self, now: float) -> Problem | None:
        """What is wrong with the states that are arriving, if any such are."""
        return self._unusable if now - self._unusable_at < STALE_S else None

    def reset(self) -> None:
        self.fault, self._guard = None, Guard(self._limits)

    def trip(self, problem: Problem) -> None:
        self.fault = self.fault or problem

    def measure(self, joints: Floats | Problem, now: float) -> bool:
        """Take in measured joints, or why a state has none; False if they are unusable."""
        if isinstance(joints, Problem) or not np.isfinite(joints).all():
            self._unusable = joints if isinstance(joints, Problem) else _NOT_FINITE
            self._unusable_at = now
            return False
        if not self.fresh(now):
            self.check(now)
            self._guard = Guard(self._limits)  # it may have been jogged in the meantime
        elif (
            jump := np.abs(joints - self.joints) - self._top_speeds * (now - self._measured_at)
        ).max() > _JUMP_RAD:
            cause = f"joint {jump.argmax() + 1} jumped further than it can move"
            self.trip(Problem("arm", cause, "check the arm's driver, then reset"))
        self.joints, self._measured_at = joints, now
        asked = self._target is not None and np.abs(self._target - joints).max() > _ASKED_RAD
        if not asked or not np.abs(joints - self._anchor).max() <= _STILL_RAD:
            self._anchor, self._moved_at = joints, now
        return True

    def check(self, now: float) -> None:
        """Look for faults that show as nothing happening."""
        if self.driving and not self.fresh(now):
            problem = self.unusable(now) or _SILENT
            self.trip(problem._replace(remedy=f"{problem.remedy}, then reset"))
            # It has stopped by now. The first state to come may be an old one, so send no hold.
            self._target = None
        elif self.driving and self._measured_at - self._moved_at > BLOCKED_S:
            self.trip(_BLOCKED)

    def admit(self, target: Floats | None, made_at: float, now: float) -> bool:
        """Whether a target may be sent."""
        self.check(now)
        if self.fault or not self.fresh(now):
            return False
        if target is None:
            refusal = "does not name each of the arm's joints once"
        elif made_at <= self._newest_made_at:
            refusal = "was repeated"
        elif abs(now - made_at) > STALE_S:
            refusal = "was stale"
        else:
            refusal = (reason := self._guard.refusal(target, self.joints)) and f"was {reason}"
        if refusal:
            self.trip(Problem("arm", f"a joint target {refusal}", "find what sent it, then reset"))
            return False
        self._target, self._newest_made_at = target, made_at
        return True

    def hold(self, now: float) -> Floats | None:
        """What to send to stop the arm where it is; None if that is needless or not known."""
        driving, self._target = self.driving, None
        return self.joints if driving and self.fresh(now) else None
