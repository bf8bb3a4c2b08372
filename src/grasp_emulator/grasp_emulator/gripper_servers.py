"""The GripperCommand servers in front of the simulated fingers, without ROS, as first installed."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from grasp_core.cell import Cell
from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.gripper_servers import gripper_server
from grasp_core.robot.robotiq_protocol import Detection
from grasp_emulator.faults import Faults
from grasp_sim.world.devices import Grippers

_WORLD = np.zeros(1, int)
_GOAL_TOLERANCE, _STALL_TIMEOUT_S = 0.01, 1.0  # the controller's defaults
_EPSILON_M, _SAME_M = 0.005, 1e-4  # franka_gripper's
_SLACK_M, _SLIP_M = 0.001, 0.0005


class Ending(NamedTuple):
    """How a goal has ended, and the fields of its result."""

    goal: bytes
    status: Literal["succeeded", "aborted", "canceled"]
    position: float = 0.0
    stalled: bool = False
    reached_goal: bool = False


class EmulatedServer(ABC):
    """Both servers swallow the errors of a lost gripper, and repeat its last position."""

    def __init__(self, cell: Cell, fingers: Grippers, faults: Faults) -> None:
        self._server, self._fingers, self._faults = gripper_server(cell), fingers, faults
        self._model, self._speed_m_s = fingers.gripper, cell.gripper.speed_m_s
        self._gap_m, self._gripping = self._model.stroke_m, False
        self._goal: bytes | None = None
        self._endings: list[Ending] = []

    def report(self) -> tuple[float | None, list[Ending]]:
        """The joint's position, or None while it is silent; and the goals that have just ended."""
        if "gripper_silent" in self._faults:
            return None, []
        endings, self._endings = self._endings, []
        return self._server.position(self._gap_m), endings

    @abstractmethod
    def accept(self, goal: bytes, position: float) -> None: ...

    @abstractmethod
    def cancel(self, goal: bytes) -> None: ...

    @abstractmethod
    def tick(self, opening_m: float, seconds: float) -> None:
        """Let time pass; `opening_m` is the true gap between the pads."""

    @property
    def _plugged_in(self) -> bool:
        return "gripper_unplugged" not in self._faults

    def _drive(self, gap_m: float) -> None:
        holding = self._gripping or self._fingers.holding(_WORLD)[0]
        self._gripping = bool(holding and "gripper_jammed" in self._faults and gap_m > self._gap_m)
        if self._plugged_in and not self._gripping:
            self._fingers.speed_m_s[:] = self._speed_m_s
            self._fingers.command(_WORLD, np.array([gap_m]), again=True)


class GripperController(EmulatedServer):
    """ros2_controllers' GripperActionController over ros2_robotiq_gripper's hardware plugin.

    The plugin's velocity is always 0, so a goal that takes over a second is aborted as a stall.
    Its position stays commanded all the same.
    """

    _counts, _position, _elapsed_s = protocol.OPEN_COUNTS, 0.0, 0.0

    def accept(self, goal: bytes, position: float) -> None:
        self._end_as_canceled()
        self._goal, self._position, self._elapsed_s = goal, position, 0.0
        self._write(position)

    def cancel(self, goal: bytes) -> None:
        if goal == self._goal:
            self._end_as_canceled()
            self._write(self._server.position(self._gap_m))

    def tick(self, opening_m: float, seconds: float) -> None:
        if self._plugged_in:
            self._gap_m = float(protocol.counts_to_opening(self._fingers.counts[0], self._model))
        self._elapsed_s += seconds
        position = self._server.position(self._gap_m)
        reached = abs(self._position - position) < _GOAL_TOLERANCE
        if self._goal and (reached or self._elapsed_s > _STALL_TIMEOUT_S):
            ending = Ending(self._goal, "succeeded", position, not reached, reached)
            self._endings.append(ending if reached else ending._replace(status="aborted"))
            self._goal = None

    def _end_as_canceled(self) -> None:
        if self._goal:
            self._endings.append(Ending(self._goal, "canceled"))
        self._goal = None

    def _write(self, position: float) -> None:
        """The gripper takes the same request for no new one."""
        shut = 1 - self._server.gap_m(position) / self._model.stroke_m
        span = protocol.CLOSED_COUNTS - protocol.OPEN_COUNTS
        counts = int(np.clip(protocol.OPEN_COUNTS + shut * span, protocol.OPEN, protocol.CLOSED))
        if counts != self._counts:
            self._counts = counts
            self._drive(float(protocol.counts_to_opening(counts, self._model)))


class FrankaGripper(EmulatedServer):
    """franka_gripper's `gripper_action`. Its goals are half widths, and its results whole ones.

    The hand is as its users report it: a grasp closes until it meets something; it lets go if that
    is not within epsilon of the goal, or if it was grasping already; otherwise it keeps pressing.
    """

    _width_m, _grasps = 0.0, False
    _pressed_m: float | None = None  # the gap of a grasp that has succeeded

    def accept(self, goal: bytes, position: float) -> None:
        width_m = self._server.gap_m(position)
        if self._goal or not 0 <= width_m <= self._model.stroke_m:
            self._endings.append(Ending(goal, "aborted"))
            return
        self._goal, self._width_m, self._grasps = goal, width_m, width_m < self._gap_m
        if abs(width_m - self._gap_m) < _SAME_M:
            self._end(reached=True)
        elif not self._plugged_in:
            self._end(reached=False)
        elif self._grasps and self._pressed_m is not None:
            self._let_go()
            self._end(reached=False)
        else:
            self._pressed_m = None
            self._drive(0.0 if self._grasps else width_m)

    def cancel(self, goal: bytes) -> None:
        if goal == self._goal:
            self._let_go()
            self._endings.append(Ending(goal, "canceled"))
            self._goal = None

    def tick(self, opening_m: float, seconds: float) -> None:
        if self._plugged_in:
            self._gap_m = max(opening_m, 0.0)
        if self._fingers.detection[0] == Detection.MOVING:
            return
        if self._goal:
            reached = abs(self._gap_m - self._width_m) < (_EPSILON_M if self._grasps else _SLACK_M)
            if self._grasps and reached:
                self._pressed_m = self._gap_m
            elif self._grasps:
                self._let_go()
            self._end(reached)
        elif self._pressed_m is not None and self._gap_m < self._pressed_m - _SLIP_M:
            self._pressed_m = self._gap_m
            self._drive(0.0)
        elif self._pressed_m is not None and self._gap_m > self._pressed_m + _EPSILON_M:
            self._pressed_m = None  # the world has been set up anew

    def _let_go(self) -> None:
        self._pressed_m = None
        self._drive(min(self._gap_m + _SLACK_M, self._model.stroke_m))

    def _end(self, reached: bool) -> None:
        assert self._goal
        ending = Ending(self._goal, "succeeded", self._gap_m, reached_goal=reached)
        self._endings.append(ending if reached else ending._replace(status="aborted"))
        self._goal = None


def emulated_server(cell: Cell, fingers: Grippers, faults: Faults) -> EmulatedServer:
    if gripper_server(cell).kind == "franka_gripper":
        return FrankaGripper(cell, fingers, faults)
    return GripperController(cell, fingers, faults)
