"""Carries out paths that have been checked: the way in, the closing and the lift."""

from collections import deque
from collections.abc import Generator, Iterator

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.control.actions import BIN_ACTION
from grasp_core.control.paths import Path, PathFollower
from grasp_core.problems import Problem
from grasp_core.tasks.success import LIFT_HOLD_S
from grasp_core.twin.contact import ContactError
from grasp_core.twin.pick_paths import Pick
from grasp_core.twin.robot import FaultError, Grip, Robot
from grasp_core.twin.scripted_motions import ScriptedMotions

_OPENING_ERROR_M = 0.002
_WRONG_OPENING = Problem("gripper", "it does not take its opening", "clear its fingers")
_LET_GO_M = 0.02
_RISE = 0.9  # for each metre by which the gap closes
_DELAY_S, _RISE_M_S2 = 0.035, 1.0  # with which an arm gets going, on top of how far it trails
_MOST_LAG_S, _LAG_SAMPLES = 0.25, 5


class GraspMotions(ScriptedMotions):
    """It neither looks nor plans."""

    def __init__(self, cell: Cell, speed_scale: float, robot: Robot, body: Body) -> None:
        super().__init__(cell, BIN_ACTION, speed_scale, robot, body, mapped=True)
        self._body, self._target_m = body, np.inf
        self._lags_s: deque[float] = deque(maxlen=_LAG_SAMPLES)

    def approach(self, pick: Pick) -> Generator[None, None, bool]:
        """Go in, and push if the pick is a push. After a contact it goes back and returns False.

        The fingers take their opening on the way. Until they have, it stays over the bin.
        """
        robot, opening_m, path = self._robot, pick.proposal["opening_m"], pick.approach
        follower, deadline = self._follower(path)
        follower.last, asked = pick.entry, False
        try:
            while not follower.has_arrived(robot.joints):
                if not asked and follower.has_passed(path.top):
                    asked = True
                    self._set_opening(opening_m)
                elif asked and follower.last == pick.entry and not robot.gripper.moving:
                    if abs(robot.gripper.opening_m - opening_m) > _OPENING_ERROR_M:
                        raise FaultError(*_WRONG_OPENING)
                    follower.last = len(path.joints) - 1
                yield from self._step(follower, deadline)
            if pick.push:
                path = path.then(pick.push)
                yield from self._follow(pick.push, slowly=True)
        except ContactError:
            if follower.last == pick.entry:  # nothing should be up there
                raise
            yield from self.back_off()
            yield from self._follow(path.back(robot.joints, path.top))
            return False
        return True

    def grasp(self, pick: Pick) -> Iterator[None]:
        """A gripper feels a drop only at a new grip, so it grips again over the drop zone."""
        robot, path = self._robot, pick.carry
        follower, deadline = self._follower(path)
        try:
            yield from self._close_rising(pick, follower, deadline)
            follower.last = len(path.joints) - 1
            while not (follower.has_passed(pick.top) or follower.has_arrived(robot.joints, True)):
                yield from self._step(follower, deadline)
        except ContactError:  # the object is wedged, or has snagged
            self._set_opening(min(robot.gripper.opening_m + _LET_GO_M, pick.proposal["opening_m"]))
            yield from self.back_off()
            yield from self.wait_for_gripper()
            follower.last = len(path.joints) - 1
        due_at, gripped_again = robot.now + LIFT_HOLD_S, not robot.gripper.holding
        while not ((is_there := follower.has_arrived(robot.joints, True)) and gripped_again):
            if is_there and robot.now > due_at:
                gripped_again = True
                robot.grip(Grip.AGAIN)
            yield from self._step(follower, deadline + LIFT_HOLD_S)
        yield from self.wait_for_gripper()

    def _lower_along(self, path: Path) -> Iterator[None]:
        """To its end, or until what is held touches something."""
        try:
            yield from self._follow(path)
        except ContactError:
            yield from self.back_off()

    def _close_rising(self, pick: Pick, follower: PathFollower, deadline: float) -> Iterator[None]:
        """A pad that closes on a slope wedges the object against the floor, and a stiff arm stops.

        So the gripper rises from when the measured gap says that a pad meets the object. The slower
        the fingers are, the less the arm's lag matters, and the fewer low objects slip out.
        """
        robot, closing_m_s = self._robot, self._cell.gripper.speed_m_s
        rises_m = pick.carry.tips_m[: pick.top + 1, 2] - pick.carry.tips_m[0, 2]
        rise_m_s, since = _RISE * closing_m_s, np.inf
        trailing_s = float(np.clip(np.median(self._lags_s or 0.0), 0, _MOST_LAG_S))
        lag_s = _DELAY_S + trailing_s + rise_m_s / _RISE_M_S2
        robot.grip(Grip.CLOSE)
        while robot.gripper.moving:
            due_s = (robot.gripper.opening_m - pick.proposal["width_m"]) / closing_m_s - lag_s
            if due_s < 0 and np.isinf(since):
                since = robot.now + due_s
            rise_m = rise_m_s * max(robot.now - since, 0.0)
            follower.last = float(np.interp(rise_m, rises_m, np.arange(len(rises_m))))
            yield from self._step(follower, deadline)

    def _set_opening(self, opening_m: float) -> None:
        self._robot.grip(Grip.CLOSE if opening_m < self._limits.stroke_m else Grip.OPEN, opening_m)

    def _follow(self, path: Path, slowly: bool = False) -> Iterator[None]:
        follower, deadline = self._follower(path, slowly)
        while not follower.has_arrived(self._robot.joints):
            yield from self._step(follower, deadline)

    def _follower(self, path: Path, slowly: bool = False) -> tuple[PathFollower, float]:
        """Also the time by which the arm must have come to the path's end."""
        self.contact.tare()
        follower = PathFollower(path, self._body.chain, self._limits, slowly)
        return follower, self._robot.now + 5 * follower.least_periods * self._limits.period_s + 10

    def _step(self, follower: PathFollower, deadline: float) -> Iterator[None]:
        if self._robot.now > deadline:
            raise FaultError("arm", "it did not finish its path", "check the pendant's override")
        self._note_lag(target := follower.target(self._robot.joints))
        yield from self._send(target)

    def _note_lag(self, target: Floats) -> None:
        """How long the arm trails its targets in a slow descent. It will rise as late."""
        last_m, self._target_m = self._target_m, self._height(target)
        step_m, limits = last_m - self._target_m, self._limits
        if np.isclose(step_m, limits.slow_step_m, rtol=0.1):
            self._lags_s.append((self.height_m - last_m) / step_m * limits.period_s)
