"""The graph's one state machine: idle, homing, running, holding or fault, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.kinematics import Place
from sim_twin.motions import Motions
from sim_twin.robot import FaultError, Grip, Robot

WATCHED = ("iiwa_bridge", "gripper_driver", "zivid_bridge", "policy_server")
SILENT_S = 0.2
_STALLED = "software: sim_twin fell silent for a moment; stop other heavy programs, then reset"
_INACTIVE = "gripper: it is no longer activated; empty it, call activate_gripper, then reset"
_ENDINGS = {
    "lifted": "lifted; a second grip confirms it",
    "no_object": "the policy sees no object; put one in the pick area",
    "gave_up": "the policy ended the episode with no lift",
    "timeout": "no lift within {} decisions",
}


class Phase(StrEnum):
    IDLE = "idle"
    HOMING = "homing"
    RUNNING = "running"
    HOLDING = "holding"
    FAULT = "fault"


@dataclass(frozen=True)
class Mode:
    settle: bool = False
    single_step: bool = False
    shadow: bool = False
    has_policy: bool = True


class Supervisor:
    """Call `tick` whenever `robot` has news. Operator calls raise `GraspError` if refused."""

    def __init__(self, robot: Robot, motions: Motions, mode: Mode) -> None:
        self._robot, self._motions, self._mode = robot, motions, mode
        self.phase, self._reason = Phase.IDLE, "ready"
        self.resets = self.episode = self.decisions = 0
        self.outcome, self.rate_hz = "", 0.0
        self._health: dict[str, tuple[float, str]] = {}
        self._ticked_at = robot.now
        self._activity: Iterator[None] | None = None
        self._in_episode = self._paused = self._activating = False
        self._may_activate = not mode.shadow  # until it has been active once

    @property
    def reason(self) -> str:
        return self._reason if self.phase == Phase.FAULT else self.problem() or self._reason

    @property
    def ready(self) -> bool:
        return self.phase != Phase.FAULT and not self.problem()

    def report_health(self, node: str, problem: str) -> None:
        self._health[node] = self._robot.now, problem

    def problem(self) -> str:
        """Why the arm must not move now, or ""."""
        robot = self._robot
        blind = robot.now - robot.joints_at > SILENT_S
        for node in WATCHED:
            if node == "policy_server" and not self._mode.has_policy:
                continue
            if node not in self._health:
                return f"software: waiting for {node} to start"
            heard_at, problem = self._health[node]
            if problem:
                return problem
            # A frozen bridge stops its joint states and its beats at once; either may lapse first.
            patience_s = SILENT_S / 2 if blind and node == "iiwa_bridge" else SILENT_S
            if robot.now - heard_at > patience_s:
                return f"software: {node} fell silent; if it does not come back, restart the graph"
        if blind:
            return "arm: its joint states have stopped; check the Sunrise application, then reset"
        excused = self._may_activate or self._activating or self._mode.shadow
        return "" if robot.activated or excused else _INACTIVE

    def tick(self) -> None:
        self._may_activate &= not self._robot.activated
        stalled, self._ticked_at = self._robot.now - self._ticked_at > SILENT_S, self._robot.now
        if self._activity is None:
            return
        try:
            watching = self.phase in (Phase.HOMING, Phase.RUNNING) or self._paused
            if watching and (problem := _STALLED if stalled else self.problem()):
                raise FaultError(problem)
            next(self._activity)
        except StopIteration:
            self._activity = None
        except FaultError as fault:
            self._end("fault")
            self.phase, self._reason = Phase.FAULT, str(fault)

    def start(self) -> str:
        if not self._mode.has_policy:
            raise GraspError("this graph has no policy; start it again with policy:=FOLDER")
        self._begin(self._episode(), Phase.HOMING, "going to the start pose")
        self.episode += 1
        self._in_episode, self.decisions, self.outcome, self.rate_hz = True, 0, "", 0.0
        return f"episode {self.episode} started"

    def home(self) -> str:
        self._refuse_in_shadow()
        self._begin(self._home(), Phase.HOMING, "going to the start pose")
        return "homing"

    def visit(self, goal: Floats) -> str:
        self._refuse_in_shadow()
        if refusal := self.problem() or self._motions.refusal_to_visit(goal):
            raise GraspError(refusal)
        self._begin(self._visit(goal), Phase.HOMING, "going to a calibration pose")
        return "on the way"

    def put_down(self, place: Place) -> str:
        self._begin_placing(place, self._motions.put_down(place), holding=True)
        return "putting it down"

    def pick_up(self, place: Place) -> str:
        self._begin_placing(place, self._motions.pick_up(place), holding=False)
        return "picking it up"

    def stop(self) -> str:
        self._end("stopped")
        if self.phase not in (Phase.FAULT, Phase.IDLE):
            self.phase, self._reason = Phase.HOLDING, "stopped by the operator"
        return "the arm holds where it is"

    def step(self) -> str:
        if not self._paused:
            raise GraspError("no episode is waiting for a step; start one with single_step:=true")
        self._paused = False
        return "one decision"

    def reset(self) -> str:
        if self._activity:
            raise GraspError("something is still moving; stop first")
        self.resets += 1
        self.phase, self._reason = Phase.IDLE, "ready"
        return "reset; nothing moves until start or home"

    def activate_gripper(self) -> str:
        self._begin_gripper(Grip.ACTIVATE)
        return "activating: the fingers sweep their whole stroke"

    def release(self) -> str:
        if not self._robot.activated:
            raise GraspError("the gripper is not activated; activate_gripper also opens it")
        self._begin_gripper(Grip.OPEN)
        return "opening the gripper"

    def _begin(self, activity: Iterator[None], phase: Phase, reason: str) -> None:
        if self.phase == Phase.FAULT:
            raise GraspError(f"reset first. The fault was {self._reason}")
        if self._activity:
            raise GraspError("the last command is still under way; stop first")
        if problem := self.problem():
            raise GraspError(problem)
        self._activity, self.phase, self._reason = activity, phase, reason

    def _begin_placing(self, place: Place, motion: Iterator[None], holding: bool) -> None:
        self._refuse_in_shadow()
        if refusal := self.problem() or self._motions.refusal_to_place(place, holding):
            raise GraspError(refusal)
        reason = "carrying the object" if holding else "fetching the cube"
        self._begin(self._place(motion, from_home=not holding), Phase.HOMING, reason)

    def _begin_gripper(self, command: Grip) -> None:
        """The operator may work the gripper in any phase in which the arm stands still."""
        self._refuse_in_shadow()
        if self._activity:
            raise GraspError("the last command is still under way; stop first")
        self._activity = self._grip(command)

    def _refuse_in_shadow(self) -> None:
        if self._mode.shadow:
            raise GraspError("nothing moves in shadow mode")

    def _end(self, outcome: str) -> None:
        if self._in_episode:
            self.outcome = outcome
        self._activity, self._in_episode, self._paused, self._activating = None, False, False, False

    def _grip(self, command: Grip) -> Iterator[None]:
        self._activating, self._may_activate = command == Grip.ACTIVATE, False
        yield from self._motions.grip(command)
        self._activating = False

    def _get_home(self) -> Iterator[None]:
        yield  # the bridge must hear of the new phase before the first target
        if not self._robot.activated:
            yield from self._grip(Grip.ACTIVATE)
        yield from self._motions.home()

    def _home(self) -> Iterator[None]:
        yield from self._get_home()
        self.phase, self._reason = Phase.IDLE, "at home"

    def _visit(self, goal: Floats) -> Iterator[None]:
        yield  # as in `_get_home`
        yield from self._motions.visit(goal)
        self.phase, self._reason = Phase.HOLDING, "at the pose"

    def _place(self, motion: Iterator[None], from_home: bool) -> Iterator[None]:
        yield  # as in `_get_home`
        if from_home:
            yield from self._get_home()
        yield from motion
        held = self._robot.gripper.holding
        self.phase, self._reason = Phase.HOLDING, "picked up" if held else "the gripper is empty"

    def _episode(self) -> Iterator[None]:
        motions, mode = self._motions, self._mode
        settle = mode.settle or mode.single_step
        if not mode.shadow:
            yield from self._get_home()
        (length, patience), first_at, unseen, outcome = motions.episode_limits, None, 0, ""
        while not outcome:
            if mode.single_step:
                self.phase, self._reason, self._paused = Phase.HOLDING, "waiting for step", True
                while self._paused:
                    yield
            self.phase = Phase.RUNNING
            self._reason = "shadow mode: nothing moves" if mode.shadow else "the policy drives"
            decision = yield from motions.next_decision(settle or not self.decisions)
            first_at = first_at or self._robot.now
            self.rate_hz = self.decisions / max(self._robot.now - first_at, 1e-3)
            self.decisions, unseen = self.decisions + 1, (unseen + 1) * decision.no_object
            if mode.shadow:
                motions.show(decision)
                continue
            yield from motions.carry_out(decision, settle)
            last, lifted = self.decisions >= length, False
            if motions.carried_high:
                self._reason = "confirming the lift"
                lifted = (yield from motions.confirm_lift()) and (last or motions.is_done(decision))
            endings = lifted, unseen >= patience, decision.terminate, last
            outcome = next((name for name, due in zip(_ENDINGS, endings, strict=True) if due), "")
        self._end(outcome)
        self.phase, self._reason = Phase.HOLDING, _ENDINGS[outcome].format(length)
