"""A gripper behind a GripperCommand server, without ROS. Times are monotonic seconds.

The fingers are judged by their joint states, since neither server's result says whether they hold
something. No goal is ever cancelled: both servers would take the force off the object.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto

import numpy as np

from grasp_core.cell import Cell
from grasp_core.problems import Problem
from grasp_core.robot.gripper import JAMMED, GripperReading
from grasp_core.robot.gripper_servers import gripper_server

_THERE_M = 0.002  # nothing thinner is felt
_STILL_M = 0.0002
_FREE_M = 0.005  # a gap that has grown by this much has let go
_NUDGE_M = 0.00075  # two counts of a 2F-85
_PRESS_M = 0.003  # within franka_gripper's default epsilon, 5 mm
_SPARE_M = 0.001  # it aborts a goal beyond the width that its homing measured
_WIDE_SHARE = 0.9
_ANSWER_S, _FINISH_S, _SHOWN_S = 0.5, 3.0, 1.0


class Progress(Enum):
    """What has become of a goal."""

    SENT = auto()
    ACCEPTED = auto()
    SUCCEEDED = auto()
    FAILED = auto()


class _UnheededError(Exception):
    pass


class ActionGripper:
    """Turns commands into goals for `send`, which takes a goal's number and its position.

    Call `advance` often. A command is a sequence of goals that it carries forward.
    """

    def __init__(self, cell: Cell, send: Callable[[int, float], None]) -> None:
        self._server, self._send = gripper_server(cell), send
        self._franka = self._server.kind == "franka_gripper"
        self._stroke_m, self._window_s = cell.robot.gripper.stroke_m, cell.gripper.state_timeout_s
        self._longest_s = self._stroke_m / cell.gripper.speed_m_s + _FINISH_S
        self._gap_m = self._anchor_m = self._stroke_m
        self._now = self._measured_at = self._moved_at = self._unheeded_at = -np.inf
        self._held_m: float | None = None  # the gap at which it gripped
        self._closing = self._jammed = self._finite = False
        self._goal, self._progress, self._asked_m = 0, Progress.SUCCEEDED, np.nan
        self._steps: Iterator[None] | None = None
        self._queued: Iterator[None] | None = None
        self._unheeded: Problem | None = None
        self.has_server = False

    @property
    def connected(self) -> bool:
        return self.has_server and self._finite and self._now - self._measured_at < self._window_s

    @property
    def reading(self) -> GripperReading:
        moving = self._steps is not None
        holding = self._held_m is not None and not moving
        opening_m = min(max(self._gap_m, 0.0), self._stroke_m)
        return GripperReading(opening_m, self._closing, holding, moving)

    @property
    def problem(self) -> Problem | None:
        server = self._server
        if not self.has_server:
            remedy = "start its driver in arm.dds_domain, or correct gripper.action"
            return Problem("gripper", f"no GripperCommand server on {server.action}", remedy)
        if not self.connected:
            cause = f"no position of {server.joint} on {server.state_topic}"
            return Problem("gripper", cause, "check its driver, and gripper.state_topic")
        if self._jammed:
            return JAMMED
        return self._unheeded if self._now - self._unheeded_at < _SHOWN_S else None

    def note_position(self, position: float, at: float) -> None:
        """Take in the server's joint."""
        self._finite = bool(np.isfinite(position))
        if not self._finite:
            return
        first = self._measured_at == -np.inf
        self._gap_m, self._measured_at = self._server.gap_m(position), at
        if abs(self._gap_m - self._anchor_m) > _STILL_M:
            self._anchor_m, self._moved_at = self._gap_m, at
        if first:
            self._closing = self._gap_m < _WIDE_SHARE * self._stroke_m
            self._assume_the_worst()
        elif self._held_m is not None and self._gap_m > self._held_m + _FREE_M:
            self._held_m, self._jammed = None, False

    def note_progress(self, goal: int, progress: Progress) -> None:
        if goal == self._goal:
            self._progress = progress

    def move(self, close: bool, again: bool = False, opening_m: float = 0.0) -> None:
        """Open wide, or close as far as `opening_m`. Each closing is a new grip, `again` or not."""
        widest_m = self._stroke_m - (_SPARE_M if self._franka else 0.0)
        gap_m = min(opening_m, widest_m) if close and opening_m > 0 else 0.0
        self._closing, self._jammed = close, False
        if self._franka and self._steps:  # it would run both goals at once
            self._queued = self._move(gap_m if close else widest_m, close, from_rest=True)
        else:
            self._steps = self._move(gap_m if close else widest_m, close, self._steps is None)

    def advance(self, now: float) -> None:
        self._now = now
        if not self._steps:
            return
        if not self.connected:  # never finish a command after a break
            self._abandon()
            return
        try:
            next(self._steps)
        except StopIteration:
            self._steps, self._queued = self._queued, None
        except _UnheededError as error:
            self._unheeded, self._unheeded_at = Problem("gripper", *error.args), now
            self._abandon()

    def _abandon(self) -> None:
        self._steps = self._queued = None
        self._assume_the_worst()

    def _assume_the_worst(self) -> None:
        """Fingers that were left part shut may hold something."""
        if self._closing and _THERE_M < self._gap_m < _WIDE_SHARE * self._stroke_m:
            self._held_m = self._gap_m

    def _move(self, gap_m: float, close: bool, from_rest: bool) -> Iterator[None]:
        start_m, was_held = self._gap_m, self._held_m is not None
        if was_held:
            self._held_m = start_m
        if self._franka:
            yield from self._move_franka(gap_m, close)
        else:
            yield from self._move_controller(gap_m)
        if close and self._gap_m > gap_m + _THERE_M:
            if from_rest and not was_held and abs(self._gap_m - start_m) < _STILL_M:
                raise _UnheededError("it does not move", "check its cable and its driver's log")
            self._held_m = self._gap_m
        elif self._held_m is not None and self._gap_m < gap_m - _THERE_M:
            self._jammed = True
        else:
            self._held_m = None

    def _move_controller(self, gap_m: float) -> Iterator[None]:
        """Robotiq's plugin reports no velocity, so the controller calls any long move a stall."""
        # Only a new position starts a new grip.
        yield from self._ask(gap_m - _NUDGE_M if gap_m == self._asked_m else gap_m)
        yield from self._until_still(lambda: abs(self._gap_m - gap_m) < _THERE_M / 2)

    def _move_franka(self, gap_m: float, close: bool) -> Iterator[None]:
        """A goal below the present width is a grasp, which closes until it meets something."""
        if close and self._gap_m > gap_m + _THERE_M:
            if self._held_m is not None:
                # It still presses, so a drop shows. A second grasp would fail, and let go.
                yield from self._until_still(lambda: False)
                return
            yield from self._complete(0.0)
            if self._gap_m > gap_m + _THERE_M and self._progress == Progress.FAILED:
                # It lets go of what is not as wide as its goal says. Now the width is known.
                yield from self._complete(max(self._gap_m - _PRESS_M, 0.0))
                if self._progress == Progress.FAILED and self._gap_m > _THERE_M:
                    remedy = "check its driver's log, and raise default_grasp_epsilon.outer"
                    raise _UnheededError("its grasp failed", remedy)
        if self._gap_m < gap_m - _THERE_M / 2:
            start_m = self._gap_m
            yield from self._complete(gap_m)
            if self._held_m is None and self._gap_m - start_m < _STILL_M:
                raise _UnheededError("it does not open", "clear it, and run its homing action")

    def _ask(self, gap_m: float) -> Iterator[None]:
        self._goal, self._progress, self._asked_m = self._goal + 1, Progress.SENT, gap_m
        self._send(self._goal, self._server.position(gap_m))
        yield from self._until(lambda: self._progress != Progress.SENT, _ANSWER_S, "take")

    def _complete(self, gap_m: float) -> Iterator[None]:
        """Also wait for the joint state that shows where the goal has ended."""
        yield from self._ask(gap_m)
        yield from self._until(lambda: self._progress != Progress.ACCEPTED, self._longest_s, "end")
        ended_at = self._now
        while self._measured_at <= ended_at:
            yield

    def _until_still(self, arrived: Callable[[], bool]) -> Iterator[None]:
        began_at = self._now

        def done() -> bool:
            return arrived() or self._measured_at - max(self._moved_at, began_at) > self._window_s

        yield from self._until(done, self._longest_s, "end")

    def _until(self, done: Callable[[], bool], timeout_s: float, verb: str) -> Iterator[None]:
        deadline = self._now + timeout_s
        while not done():
            if self._now > deadline:
                cause = f"{self._server.action} did not {verb} a goal"
                raise _UnheededError(cause, "check its driver's log")
            yield
