"""The last guard: a Sunrise cabinet checks nothing by itself. Times are monotonic seconds."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.control.guard import Guard
from grasp_core.problems import Problem
from iiwa_bridge.stops import RESTARTS, silence_in_motion

STALE_S = 0.15
TWIN_SILENT_S = 0.2
BLOCKED_S = 0.2
_GONE_S = 1.0  # of silence at rest; a shorter one may be a busy computer
_JUMP_RAD = 0.05  # beyond what the arm could have moved
_STILL_RAD = 1e-4
_ASKED_RAD = 1e-3
_NOT_FINITE = Problem("arm", "its joints arrive, but are not finite numbers", "restart its driver")
_BLOCKED = Problem(
    "arm",
    "it does not follow its targets",
    "it is blocked or its brakes are closed. Clear it, then reset",
)
_BLOCKED_OR_INACTIVE = _BLOCKED._replace(
    remedy="it is blocked or stopped, or its controller is not active. Put that right, then reset"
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
        #: The reason that the driver gives now for not moving.
        self.stop: Problem | None = None
        self._silent, self._stops_silently = silence_in_motion(cell.arm), cell.arm.stack in RESTARTS
        self._blocked = _BLOCKED if cell.arm.driver == "sunrisedds" else _BLOCKED_OR_INACTIVE
        self._has_been_ready = self._paused = False
        self._held: Floats | None = None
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

    def note_stop(self, stop: Problem | None, now: float, paused: bool = True) -> None:
        """Take in the driver's reason for not moving. It is a fault once the arm has been ready.

        Unless it is `paused` the arm still follows, so one hold is enough.
        """
        self.stop, self._paused = stop, paused
        if stop is None:
            self._has_been_ready, self._held = self._has_been_ready or self.fresh(now), None
        elif self._has_been_ready:
            self._trip_until_reset(stop)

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
            self._trip_until_reset(self.unusable(now) or self._silent)
            # It has stopped by now. The first state to come may be an old one, so send no hold.
            self._target = None
        elif self.driving and self._measured_at - self._moved_at > BLOCKED_S:
            self.trip(self._blocked)
        elif self._stops_silently and self._has_been_ready and now - self._measured_at > _GONE_S:
            self._trip_until_reset(self.unusable(now) or self._silent)

    def admit(self, target: Floats | None, made_at: float, now: float) -> bool:
        """Whether a target may be sent."""
        self.check(now)
        if self.fault or self.stop or not self.fresh(now):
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
        """What to send to stop the arm where it is; None if that is needless or not known.

        A paused controller goes to its last target when it resumes. So until the stop is cleared,
        the hold follows an arm that is still braking, or is moved by hand.
        """
        driving, self._target = self.driving, None
        moved = self._held is not None and np.abs(self.joints - self._held).max() > _STILL_RAD
        if not ((driving or (moved and self._paused)) and self.fresh(now)):
            return None
        self._held = self.joints if self.stop else None
        return self.joints

    def _trip_until_reset(self, problem: Problem) -> None:
        self.trip(problem._replace(remedy=f"{problem.remedy}, then reset"))
