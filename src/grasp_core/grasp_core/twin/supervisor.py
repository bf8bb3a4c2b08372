"""The graph's one state machine: idle, homing, running, holding or fault, and why."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.problems import Problem
from grasp_core.robot.kinematics import Place
from grasp_core.tasks.leftovers import Leftover
from grasp_core.twin.contact import ContactError
from grasp_core.twin.health import SILENT_S, Health, as_it_stands
from grasp_core.twin.pick_motions import PickMotions
from grasp_core.twin.policy_motions import PolicyMotions
from grasp_core.twin.robot import FaultError, Grip, NextStep, Robot

_STALLED = Problem(
    "software", "sim_twin fell silent for a moment", "stop other heavy programs, then reset"
)
_CLOCK_STEPPED = Problem("software", "this computer's clock was set in mid-motion", "reset")
_INACTIVE = Problem("gripper", "it is no longer activated", "empty it and call activate_gripper")
_Motions = TypeVar("_Motions", PolicyMotions, PickMotions)


class Phase(StrEnum):
    """The state of the supervisor; docs/safety.md has the table."""

    IDLE = "idle"
    HOMING = "homing"
    RUNNING = "running"
    HOLDING = "holding"
    FAULT = "fault"


@dataclass(frozen=True)
class Mode:
    """How episodes are run; set by the graph's arguments."""

    settle: bool = False
    single_step: bool = False
    shadow: bool = False
    has_policy: bool = True


class Supervisor(ABC, Generic[_Motions]):
    """Accepts or refuses commands, runs one motion at a time, and ends it on any fault.

    Call `tick` whenever `robot` has news. Operator calls raise `GraspError` if refused.
    """

    def __init__(self, robot: Robot, motions: _Motions, mode: Mode) -> None:
        self._robot, self._mode = robot, mode
        self._motions: _Motions = motions
        self.health = Health(robot, mode.has_policy)
        self.phase, self._reason = Phase.IDLE, "ready"
        self.resets = self.stops = self.episode = self.decisions = 0
        self.outcome, self.rate_hz = "", 0.0
        #: Of the newest `empty_bin`: its lifts, how it has ended, and what it has left.
        self.picked, self.bin_outcome = 0, ""
        self.leftovers: list[Leftover] = []
        #: What `step` will do, while it is waited for.
        self.next_step: NextStep | None = None
        self._fault: Problem | None = None
        self._fault_may_pass = False
        self._ticked_at, self._clock_steps = robot.now, robot.clock_steps
        self._activity: Iterator[None] | None = None
        self._in_episode = False
        self._may_activate = not mode.shadow  # until it has been active once

    @property
    def fault(self) -> Problem | None:
        if self._fault and self._fault_may_pass:
            return as_it_stands(self._fault, self._problems())
        return self._fault

    @property
    def reason(self) -> str:
        return str(self.fault or self.problem() or self._doing)

    @property
    def _doing(self) -> str:
        return self._reason

    @property
    def ready(self) -> bool:
        return self.phase != Phase.FAULT and not self.problem()

    @property
    def wants_images(self) -> bool:
        return self.wants_capture or (self.phase == Phase.RUNNING and self._motions.waiting)

    @property
    def wants_capture(self) -> bool:
        """Whether the image that it wants is for a heightmap."""
        return self._activity is not None and self._motions.capturing

    def problem(self) -> Problem | None:
        """Why the arm must not move now."""
        return next(self._problems(), None)

    def refusal(self, command: str) -> str:
        """Why a command, named as its method is, would be refused now; or ""."""
        mode = self._mode
        if command == "stop" or (command == "step" and self.next_step):
            return ""
        if command == "start" and not mode.has_policy:
            return "this graph has no policy; start it again with policy:=FOLDER"
        if command == "step" and not mode.single_step:
            return "this graph does not wait for step; start it again with single_step:=true"
        if mode.shadow and command not in ("start", "step", "reset"):
            return "nothing moves in shadow mode"
        if self.next_step:
            return "an episode is waiting for step; step, or stop first"
        if self._activity:
            advice = "wait for it" if command == "step" else "wait for it, or stop first"
            return f"the last command is still under way; {advice}"
        if command == "release" and not self._robot.activated:
            return "the gripper is not activated; activate_gripper also opens it"
        if command in ("reset", "release", "activate_gripper"):  # these leave the arm alone
            return ""
        if self.phase == Phase.FAULT:
            return f"reset first. The fault was {self.fault}"
        if command == "step":
            return "no episode is under way; start one"
        return str(self.problem() or "")

    def tick(self) -> None:
        robot = self._robot
        self._may_activate &= not robot.activated
        stalled, stepped = (
            robot.now - self._ticked_at > SILENT_S,
            robot.clock_steps != self._clock_steps,
        )
        self._ticked_at, self._clock_steps = robot.now, robot.clock_steps
        self._motions.note_grip()
        if self._activity is None:
            return
        moving = self.phase in (Phase.HOMING, Phase.RUNNING)
        if moving and (stepped or stalled):
            self._trip(_CLOCK_STEPPED if stepped else _STALLED)
        elif (moving or self.next_step) and (problem := self.problem()):
            self._trip(problem, may_pass=True)
        else:
            try:
                next(self._activity)
            except StopIteration:
                self._activity = None
            except FaultError as error:
                self._trip(error.problem)

    def start(self) -> str:
        self._require("start")
        self._begin(self._episode(), "going to the start pose")
        self._count_episode()
        return f"episode {self.episode} started"

    @abstractmethod
    def empty_bin(self) -> str: ...

    def home(self) -> str:
        self._require("home")
        self._begin(self._home(), "going to the start pose")
        return "homing"

    def visit(self, goal: Floats) -> str:
        self._require("visit")
        if refusal := self._motions.refusal_to_visit(goal):
            raise GraspError(refusal)
        self._begin(self._visit(goal), "going to a calibration pose")
        return "on the way"

    def put_down(self, place: Place) -> str:
        self._require("put_down")
        if refusal := self._motions.refusal_to_place(place, holding=True):
            raise GraspError(refusal)
        self._begin(self._put_down(place), "carrying the object")
        return "putting it down"

    def pick_up(self, place: Place) -> str:
        self._require("pick_up")
        if refusal := self._motions.refusal_to_place(place, holding=False):
            raise GraspError(refusal)
        self._begin(self._pick_up(place), "fetching the cube")
        return "picking it up"

    def stop(self) -> str:
        self.stops += 1
        self._end("stopped")
        if self.phase not in (Phase.FAULT, Phase.IDLE):
            self.phase, self._reason = Phase.HOLDING, "stopped by the operator"
        return "the arm holds where it is"

    def step(self) -> str:
        self._require("step")
        self.next_step = None
        self.phase, self._reason = Phase.RUNNING, "carrying out the step"
        return "one decision"

    def reset(self) -> str:
        self._require("reset")
        self.resets += 1
        self.phase, self._reason, self._fault = Phase.IDLE, "ready", None
        return "reset; nothing moves until start or home"

    def activate_gripper(self) -> str:
        self._require("activate_gripper")
        self._activity = self._open(Grip.ACTIVATE)
        return "activating: the fingers sweep their whole stroke"

    def release(self) -> str:
        self._require("release")
        self._activity = self._open(Grip.OPEN)
        return "opening the gripper"

    def _problems(self) -> Iterator[Problem]:
        yield from self.health.problems()
        activating = self._robot.gripper.moving
        if not (self._robot.activated or activating or self._may_activate or self._mode.shadow):
            yield _INACTIVE

    def _require(self, command: str) -> None:
        if refusal := self.refusal(command):
            raise GraspError(refusal)

    def _begin(self, motion: Iterator[None], reason: str) -> None:
        def activity() -> Iterator[None]:
            yield  # the bridge must hear of the new phase before the first target
            self._motions.contact.tare()
            try:
                yield from motion
            except ContactError:
                if not self._mode.shadow:
                    yield from self._motions.back_off()
                raise

        self._activity, self.phase, self._reason = activity(), Phase.HOMING, reason

    def _end(self, outcome: str) -> None:
        if self._in_episode:
            self.outcome = outcome
        self._activity, self._in_episode, self.next_step = None, False, None

    def _trip(self, problem: Problem, may_pass: bool = False) -> None:
        self._end("fault")
        self.phase, self._fault, self._fault_may_pass = Phase.FAULT, problem, may_pass

    def _open(self, command: Grip) -> Iterator[None]:
        """The operator may work the gripper in any phase in which the arm stands still."""
        self._may_activate, self._reason = False, "opening the gripper"
        yield from self._motions.grip(command)
        self._reason = "the gripper has let go"

    def _get_home(self) -> Iterator[None]:
        yield from self._motions.wait_for_gripper()  # a stop leaves its move under way
        if not self._robot.activated:
            self._may_activate = False
            yield from self._motions.grip(Grip.ACTIVATE)
        yield from self._motions.home()

    def _home(self) -> Iterator[None]:
        yield from self._get_home()
        self.phase, self._reason = Phase.IDLE, "at home"

    def _visit(self, goal: Floats) -> Iterator[None]:
        yield from self._motions.visit(goal)
        self.phase, self._reason = Phase.HOLDING, "at the pose"

    def _put_down(self, place: Place) -> Iterator[None]:
        yield from self._motions.put_down(place)
        self.phase, self._reason = Phase.HOLDING, "the gripper is empty"

    def _pick_up(self, place: Place) -> Iterator[None]:
        yield from self._get_home()
        yield from self._motions.pick_up(place)
        held = self._robot.gripper.holding
        self.phase, self._reason = Phase.HOLDING, "picked up" if held else "the gripper is empty"

    def _wait_for_step(self, step: NextStep) -> Iterator[None]:
        self.next_step, self.phase, self._reason = step, Phase.HOLDING, "waiting for step"
        while self.next_step:
            yield
        yield  # as in `_begin`

    def _count_episode(self) -> None:
        self.episode += 1
        self._in_episode, self.decisions, self.outcome, self.rate_hz = True, 0, "", 0.0

    @abstractmethod
    def _episode(self) -> Iterator[None]:
        """What `start` does."""
