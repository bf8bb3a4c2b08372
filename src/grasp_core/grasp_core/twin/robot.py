"""What the twin knows of the real cell, and how it asks for motion. It holds no object."""

from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.collision.heightmap import Heightmap
from grasp_core.errors import GraspError
from grasp_core.problems import Problem
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.robot_model import RobotModel
from grasp_core.sensors.observation import Capture
from grasp_core.tasks.proposals import Proposals

_Result = TypeVar("_Result")


class FaultError(Exception):
    """Ends the motion in progress."""

    def __init__(self, device: str, cause: str, remedy: str) -> None:
        self.problem = Problem(device, cause, f"{remedy}, then reset")
        super().__init__(str(self.problem))


class Grip(IntEnum):
    """As in GripperCommand.msg."""

    OPEN = 0
    CLOSE = 1
    AGAIN = 2
    ACTIVATE = 3


class Decision(NamedTuple):
    """One action of the policy, in physical units."""

    taken_at: float  # when its image was triggered
    change: Floats  # (6,), m and rad
    close: bool
    no_object: bool = False
    terminate: bool = False


class NextStep(NamedTuple):
    """What a decision will do, as shown before a single step."""

    joints: Floats  # rad: where the arm will come to rest
    grip: str  # open, close, or empty if the gripper will do nothing


def _at_once(work: Callable[[], Any]) -> Future[Any]:
    done: Future[Any] = Future()
    try:
        done.set_result(work())
    except GraspError as error:
        done.set_exception(error)
    return done


@dataclass
class Robot:
    """The newest measurements of the arm and gripper, and the means to command them.

    Times are seconds on a clock that never steps.
    """

    model: RobotModel
    send_target: Callable[[Floats, Decision | None], None]
    send_grip: Callable[[Grip, float, float], None]  # the command, its stamp, and the gap (m)
    #: Asks the picker for proposals; it also gets the time of the heightmap's capture.
    send_heightmap: Callable[[Heightmap, float], None] = lambda heightmap, taken_at: None
    #: Runs work that is too long for a tick.
    in_background: Callable[[Callable[[], Any]], Future[Any]] = _at_once
    now: float = 0.0
    clock_steps: int = 0  # of the wall clock; messages under way at one carry wrong times
    joints: Floats = field(init=False)
    joints_at: float = -np.inf
    #: Whether the arm must report force in order to move.
    feels_force: bool = False
    #: The external force on the tool, (3,), in the base frame. It includes the sensor's offset.
    force_n: Floats = field(default_factory=lambda: np.zeros(3))
    force_at: float = -np.inf
    activated: bool = False
    decision: Decision | None = None  # the newest, until it is used
    capture: Capture | None = None  # likewise
    proposals: tuple[float, Proposals] | None = None  # likewise, with their heightmap's time
    last_grip: Grip | None = None  # the newest command that this twin gave
    _reported: GripperReading = field(init=False)
    _asked: Grip | None = None
    _asked_at: float = 0.0

    def __post_init__(self) -> None:
        self.joints = np.full(self.model.joint_count, np.nan)
        self._reported = self.model.gripper.wide_open

    @property
    def gripper(self) -> GripperReading:
        """The gripper's status, counting a command that it has yet to confirm as under way."""
        if self._asked is None:
            return self._reported
        closing = self._asked in (Grip.CLOSE, Grip.AGAIN)
        return self._reported._replace(closing=closing, holding=False, moving=True)

    def grip(self, command: Grip, opening_m: float = 0.0) -> None:
        self.last_grip, self._asked, self._asked_at = command, command, self.now
        self.send_grip(command, self.now, opening_m)

    def compute(self, work: Callable[[], _Result]) -> Generator[None, None, _Result]:
        """Let ticks pass until some work is done in the background."""
        job = self.in_background(work)
        yield
        while not job.done():
            yield
        result: _Result = job.result()
        return result

    def report_gripper(self, reading: GripperReading, activated: bool, answers: float) -> None:
        """Take in a status; `answers` is the stamp of the newest command that the driver took."""
        self._reported, self.activated = reading, activated
        closing = self._asked in (Grip.CLOSE, Grip.AGAIN)
        answered = self._asked_at - 1e-6 < answers < self.now + 1e-6
        taken = answered and (reading.closing == closing or not reading.moving)
        if taken or self.now - self._asked_at > 1.0:
            self._asked = None
