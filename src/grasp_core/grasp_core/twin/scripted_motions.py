"""What the twin does with the arm by itself, as generators that yield until time has passed."""

from collections.abc import Callable, Iterator

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import Body
from grasp_core.collision.swept_volume import ObstacleCheck
from grasp_core.control.action_controller import (
    MAX_SETTLE_S,
    ActionController,
    fingertip_heights,
    step_toward,
)
from grasp_core.control.actions import ActionLayout
from grasp_core.control.guard import Guard
from grasp_core.control.limits import BOARD_CLEARANCE_M, Limits, lowest_point
from grasp_core.problems import Problem
from grasp_core.robot.gripper import JAMMED
from grasp_core.robot.kinematics import (
    Place,
    difference,
    pointing_down,
    solve,
    solve_along_line,
    tool_pose,
)
from grasp_core.tasks.success import LIFT_HEIGHT_M
from grasp_core.twin.contact import ContactWatch
from grasp_core.twin.robot import Decision, FaultError, Grip, Robot

ARM = np.zeros(1, int)
_HOME_RAD = 0.002
_BACK_OFF_M, _BACK_OFF_S = 0.01, 0.6
_EARLY_S = 0.003  # so that a period does not last until the tick after
_WIDE_SHARE = 0.9  # of the stroke
_JOG = "jog it nearer to home with the pendant"
LOST_OBJECT = Problem("gripper", "the object was dropped", "put it back in the pick area")
_UNFINISHED = Problem("gripper", "it did not finish its move", "check its LED")


class ScriptedMotions:
    """Homing, gripping, placing and visiting a pose."""

    def __init__(
        self,
        cell: Cell,
        layout: ActionLayout,
        speed_scale: float,
        robot: Robot,
        body: Body | None,
        mapped: bool = False,
    ) -> None:
        """A cell with obstacles needs the `body`. `mapped` is as for `Cell.limits`."""
        self._cell, self._layout, self._robot = cell, layout, robot
        self._limits = cell.limits(speed_scale, mapped)
        self._gentle = cell.limits(speed_scale * cell.arm.homing_speed_share, mapped)
        self._unscaled, self._task = cell.limits(mapped=mapped), cell.task
        self._obstacles = ObstacleCheck(cell, body)
        self.contact = ContactWatch(robot, cell.arm.contact_force_n, self._limits.chain)
        self._slowness = self._task.slowness(speed_scale)
        self._controller = ActionController(self._limits, layout)
        #: Whether it is waiting for a decision.
        self.waiting = False
        # Compile now, not in mid-motion.
        self._controller.aim(ARM, cell.home[None], np.zeros((1, 6)))
        self._controller.step(ARM, cell.home[None], cell.robot.gripper.wide_open)
        step_toward(cell.home, tool_pose(cell.home, self._limits.chain), 0.0, self._limits)
        Guard(self._limits).refusal(cell.home, cell.home)
        difference(np.eye(4), np.eye(4))
        lowest_point(np.eye(4), self._limits)
        solve(cell.home, pointing_down(0.0), self._limits.chain)

    @property
    def capturing(self) -> bool:
        """Whether it is waiting for a capture to make a heightmap of."""
        return False

    @property
    def height_m(self) -> float:
        return self._height(self._robot.joints)

    @property
    def grip_height_m(self) -> float:
        """The fingertips' height when the held object was gripped; NaN if that is not known."""
        return float(self._controller.grip_height_m[0])

    def note_grip(self) -> None:
        """Call at each tick: the fingers may finish closing after their motion has been stopped."""
        robot = self._robot
        if robot.last_grip in (Grip.CLOSE, Grip.AGAIN):
            self._controller.note_grip(ARM, np.array([self.height_m]), robot.gripper)
        else:
            self._controller.grip_height_m[:] = np.nan

    def wait_for_gripper(self) -> Iterator[None]:
        settings = self._cell.gripper
        timeout_s = 3 * settings.activation_s + 2 * self._limits.stroke_m / settings.speed_m_s
        yield from self._until(lambda: not self._robot.gripper.moving, timeout_s)
        if self._robot.gripper.moving:
            raise FaultError(*_UNFINISHED)

    def grip(self, command: Grip) -> Iterator[None]:
        robot = self._robot
        if command == Grip.ACTIVATE:  # the sweep takes the fingertips to their lowest
            self._require_above_table()
        robot.grip(command)
        yield from self.wait_for_gripper()
        closing = command in (Grip.CLOSE, Grip.AGAIN)
        if not robot.activated or robot.gripper.closing != closing:
            raise FaultError(*_UNFINISHED)
        if not closing and robot.gripper.holding:
            raise FaultError(*JAMMED)
        self.contact.tare()

    def back_off(self) -> Iterator[None]:
        """Out of a contact, the way that it came. A target behind the arm brakes it hardest."""
        robot, goal = self._robot, self.contact.joints_back(_BACK_OFF_M)
        for _ in range(round(_BACK_OFF_S / self._cell.control_period_s)):
            robot.send_target(_toward(robot.joints, goal, self._limits.step_rad), None)
            yield from self._until(lambda: False, self._cell.control_period_s - _EARLY_S)

    def home(self) -> Iterator[None]:
        """Lower what is held, open, rise clear of the objects, and go to the start joints."""
        robot, clear_m = self._robot, self._clear_height_m
        self._require_above_table()
        if robot.gripper.holding:
            yield from self._lower()
        yield from self._open_wide()
        self._controller.reset(ARM)
        if not self._is_home() and self.height_m < clear_m - 0.005:
            yield from self._go_to_height(clear_m)
        yield from self._open_wide()  # an object beside a finger may have been in its way
        if robot.gripper.opening_m < _WIDE_SHARE * self._limits.stroke_m:
            raise FaultError("gripper", "it does not open wide", "clear its fingers")
        if self._is_home():
            return
        periods = self._check_way_home(min(clear_m, self._height(self._cell.home)) - 0.012)
        for _ in range(5 * periods + 50):
            if self._is_home(_HOME_RAD / 10):
                return
            yield from self._send(_toward(robot.joints, self._cell.home, self._gentle.step_rad))
        raise FaultError("arm", "it did not reach home", "check the override on the pendant")

    def refusal_to_visit(self, goal: Floats) -> str:
        """Why the grip point must not go to that pose, or ""."""
        limits = self._controller.limits
        if self._robot.gripper.holding:
            return "the gripper holds something; call release, and fix a board to the flange"
        if broken := self._limits.broken_by(self._robot.joints):
            return f"the arm is {broken}; call home, or jog it there"
        if not limits.hold_pose(goal):
            return "the pose is outside the workspace, or tilted too far"
        if lowest_point(goal, limits) < limits.table_m + BOARD_CLEARANCE_M:
            return f"the fingertips must stay {100 * BOARD_CLEARANCE_M:.0f} cm over the table"
        return ""

    def visit(self, goal: Floats) -> Iterator[None]:
        """Rise clear of the table, then go straight to a pose that was not refused."""
        clear_m = self._limits.table_m + BOARD_CLEARANCE_M
        if self.height_m < clear_m - 0.002:
            yield from self._go_to_height(clear_m)
        yield from self._go_to(goal, clear_m - 0.01, self._gentle)

    def refusal_to_place(self, place: Place, holding: bool) -> str:
        """Why the arm must not put an object down there, or without `holding` pick one up."""
        task = self._task
        if self._robot.gripper.holding != holding:
            return f"the gripper holds {'nothing' if holding else 'something'}"
        if not np.isfinite(place).all():
            return "the place is not a finite number"
        if not (holding or task.places_object):
            return "only a cube can be picked up blind"
        if not task.may_release_at(np.array(place[:2])):
            return "the place is neither in the pick area nor a tray's drop zone"
        joints, found = solve_along_line(self._cell.home, self._above(place), self._limits.chain)
        broken = self._controller.limits.broken_by(joints) if found else "out of reach"
        return broken and f"that pose is {broken}"

    def put_down(self, place: Place) -> Iterator[None]:
        """Carry the held object to a place that was not refused, lower it and let go."""
        self._require_own_grip()
        yield from self._cross_to(place)
        yield from self._lower()
        if self._task.places_object:  # `pick_up` will trust that the cube lies here
            yield from self._require_cube()
        yield from self.grip(Grip.OPEN)

    def pick_up(self, place: Place) -> Iterator[None]:
        """From home, grip a cube that is known to lie at a place, and raise it."""
        limits = self._controller.limits
        yield from self._cross_to(place)
        low_m = max(
            limits.table_m + 0.35 * self._cell.object.size_m - limits.tip_m, limits.floor_m + 0.002
        )
        yield from self._go_to_height(low_m)
        yield from self.grip(Grip.CLOSE)
        if self._robot.gripper.holding:
            yield from self._go_to_height(self.height_m + LIFT_HEIGHT_M)

    @property
    def _clear_height_m(self) -> float:
        """Where the fingertips are over all the objects."""
        return self._limits.slow_below_m

    def _in_the_way(self, target: Floats, measured: Floats) -> str:
        """What a step on the way home would touch, in words; or ""."""
        return self._obstacles.refusal(target, measured)

    def _require_own_grip(self) -> None:
        if np.isnan(self.grip_height_m):
            cause = "it holds something, and where that was picked up is not known"
            raise FaultError("gripper", cause, "take hold of it, call release")

    def _require_cube(self) -> Iterator[None]:
        """Grip again: the gripper's status alone does not show a drop."""
        gripped_m = self._robot.gripper.opening_m
        yield from self.grip(Grip.AGAIN)
        gripper = self._robot.gripper
        if not (gripper.holding and self._task.still_holds(gripped_m, gripper.opening_m)):
            raise FaultError(*LOST_OBJECT)

    def _lower(self) -> Iterator[None]:
        """To the least height at which the closed fingers clear whatever lies under them.

        The held object may fall or slip at any moment, and neither gripper nor arm would feel it.
        So it is let go from there, and can never be pressed on.
        """
        self._require_own_grip()
        yield from self._go_to_height(min(self._task.release_height_m, self.height_m))

    def _open_wide(self) -> Iterator[None]:
        if (
            self._robot.gripper.closing
            or self._robot.gripper.opening_m < _WIDE_SHARE * self._limits.stroke_m
        ):
            yield from self.grip(Grip.OPEN)

    def _is_home(self, within_rad: float = _HOME_RAD) -> bool:
        return bool(np.abs(self._robot.joints - self._cell.home).max() < within_rad)

    def _above(self, place: Place) -> Floats:
        """The pose over a place at which the gripper, and what it holds, clear everything."""
        pose = pointing_down(place[2])
        pose[:3, 3] = place[0], place[1], self._task.travel_height_m + self._limits.tip_m
        return pose

    def _cross_to(self, place: Place) -> Iterator[None]:
        goal, here = self._above(place), tool_pose(self._robot.joints, self._limits.chain)
        if (rise_m := goal[2, 3] - here[2, 3]) > 0.002:
            yield from self._go_to_height(self.height_m + rise_m)
        yield from self._go_to(goal, self._limits.floor_m, self._controller.limits)

    def _go_to(self, goal: Floats, floor_m: float, limits: Limits) -> Iterator[None]:
        robot = self._robot
        deadline = robot.now + 2 * MAX_SETTLE_S * self._slowness
        while np.abs(difference(tool_pose(robot.joints, limits.chain), goal)).max() > 0.001:
            if robot.now > deadline:
                raise FaultError("arm", "it cannot reach the pose from here", _JOG)
            yield from self._send(step_toward(robot.joints, goal, floor_m, limits))

    def _require_above_table(self) -> None:
        if self.height_m < self._cell.table.height_m:
            raise FaultError("arm", "the gripper is lower than the table top", _JOG)

    def _go_to_height(self, height_m: float) -> Iterator[None]:
        """Straight up or down, slowly where the objects are."""
        robot, limits = self._robot, self._limits
        goal = tool_pose(robot.joints, limits.chain)
        goal[2, 3] += height_m - self.height_m
        lowest_m, deadline = min(height_m, self.height_m), robot.now + MAX_SETTLE_S * self._slowness
        while abs(self.height_m - height_m) > 0.001:
            if robot.now > deadline:
                raise FaultError("arm", "it cannot move straight up or down from here", _JOG)
            floor_m = max(min(self.height_m, limits.slow_below_m) - limits.slow_step_m, lowest_m)
            yield from self._send(step_toward(robot.joints, goal, floor_m, self._gentle))

    def _check_way_home(self, lowest_m: float) -> int:
        """The periods that the straight way in joint space takes, if it keeps every limit."""
        joints, periods = self._robot.joints, 0
        guard, survey_rad = Guard(self._unscaled), self._unscaled.step_rad
        while not np.allclose(joints, self._cell.home, atol=1e-6):
            ahead = _toward(joints, self._cell.home, survey_rad)
            low = "too near the table" if self._height(ahead) < lowest_m else ""
            if flaw := low or guard.refusal(ahead, joints) or self._in_the_way(ahead, joints):
                raise FaultError("arm", f"the straight way home goes {flaw}", _JOG)
            joints, periods = ahead, periods + 1
        return int(periods * survey_rad[0] / self._gentle.step_rad[0])

    def _height(self, joints: Floats) -> float:
        return float(fingertip_heights(joints[None], self._limits)[0])

    def _send(self, target: Floats, cause: Decision | None = None) -> Iterator[None]:
        """Send a target and let a control period pass."""
        self._command(target, cause)
        for _ in self._until(lambda: False, self._cell.control_period_s - _EARLY_S):
            yield
            self.contact.check()

    def _command(self, target: Floats, cause: Decision | None) -> None:
        if flaw := self._obstacles.refusal(target, self._robot.joints):
            raise FaultError("arm", f"its next move would go {flaw}", _JOG)
        self._robot.send_target(target, cause)

    def _until(self, done: Callable[[], bool], timeout_s: float) -> Iterator[None]:
        deadline = self._robot.now + timeout_s
        while not done() and self._robot.now < deadline:
            yield


def _toward(joints: Floats, goal: Floats, step_rad: Floats) -> Floats:
    way = goal - joints
    return np.asarray(joints + way / max((np.abs(way) / step_rad).max(), 1.0))
