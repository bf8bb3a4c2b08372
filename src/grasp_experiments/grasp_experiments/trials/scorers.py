"""Who places the objects and scores an episode: the emulator in a dry run, else the operator."""

import signal
import sys
import termios
from collections.abc import Callable
from typing import Any

import numpy as np

from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.success import LIFT_HEIGHT_M
from grasp_experiments.interrupts import signals_handled_by
from grasp_experiments.trials.conditions import ScoredBy
from grasp_ros.client import SILENT_S, Client
from grasp_sim.world import scene

_REACH_STEPS, _FALL_S = 6, 1.5
_QUESTIONS = {
    "lift": "Did the gripper raise an object at all?",
    "grasp": "Did both pads' inner faces touch one?",
    "reach": "Was one between the fingers for six steps or more?",
    "inside_contact": "Did a pad's inner face touch one?",
    "bottom_contact": "Did a fingertip's underside touch one?",
    "outside_contact": "Did any other part of a finger touch one?",
}
# Yes to a measure is yes to all that follow it here.
_IMPLIED = ("lifted", "lift", "grasp", "inside_contact")


class PausedError(Exception):
    """The operator has stopped the trial, to resume it later."""


class EmulatorScorer:
    """Places objects and scores episodes by the emulator's ground truth."""

    scored_by: ScoredBy = "emulator"

    def __init__(self, client: Client, cell: Cell) -> None:
        self._client, self._cell, self._period_s = client, cell, cell.control_period_s

    def clear_fault(self) -> None:
        self._client.place_object(0)  # also restarts a halted cabinet

    def before_homing(self) -> None:
        """Nobody stands in an emulated cell."""

    before_dropping = before_homing

    def place(self, seed: int, place: tuple[float, float, float]) -> None:
        self._client.place_object(seed, place)
        self._client.wait(lambda: self._cell.task.places_object, _FALL_S)

    def go_on(self) -> None:
        self._client.place_object(0, keep=True)

    measure_anew = go_on

    def poured_in(self) -> int:
        """How many objects a tray has just been filled with."""
        return 0 if self._cell.task.places_object else self._in_tray()

    def has_halted(self) -> bool:
        return bool(self._client.truth and self._client.truth.halt)

    def left_in_tray(self) -> int:
        self._client.wait(lambda: False, _FALL_S)
        return self._in_tray()

    def _in_tray(self) -> int:
        truth: Any = self._client.truth
        places_m = scene.object_poses(np.array(truth.scene))[:, :2]
        return int(BinSpec(self._cell).is_inside(places_m).sum())

    def score(self, lift_reported: bool, unattended: bool = False) -> dict[str, Any]:
        """Fields of a trial's record. Only a lift that `sim_twin` has reported can count."""
        client, before = self._client, self._client.truth
        client.wait(lambda: client.truth is not before, 1.0)
        truth: Any = client.truth
        lifted = lift_reported and truth.lifted and not truth.halt
        return {
            "lifted": lifted,
            "objects_lifted": truth.objects_lifted if lifted else 0,
            "halted": bool(truth.halt),
            "bottom_contact": truth.bottom_contact,
            "inside_contact": truth.inside_contact,
            "outside_contact": truth.outside_contact,
            "reach": truth.seconds_between_fingers >= _REACH_STEPS * self._period_s,
            "grasp": truth.seconds_grasped > 0,
            "lift": truth.left_table,
            "steps_grasped": round(truth.seconds_grasped / self._period_s),
        }


class OperatorScorer:
    """Asks on the terminal before every motion. `q`, or the end of input, pauses the trial."""

    scored_by: ScoredBy = "operator"

    def __init__(self, client: Client, cell: Cell) -> None:
        self._client, self._cell = client, cell

    def clear_fault(self) -> None:
        self._ask_to_go_on(
            f"Fault: {self._client.status.reason}\nPut it right, then press Enter to reset."
        )

    def before_homing(self) -> None:
        self._ask_to_go_on(
            "Stand clear and press Enter: the arm lets go of what it holds and goes home."
        )

    def place(self, seed: int, place: tuple[float, float, float]) -> None:
        x, y, yaw = place
        if self._client.truth:
            self._client.place_object(seed, place)
        task = f"Put the cube at x = {100 * x:.1f} cm, y = {100 * y:.1f} cm, "
        task += f"turned {np.degrees(yaw):.0f}°."
        if not self._cell.task.places_object:
            task = "Empty the drop zone, move any divider, and fill the tray."
        self._ask_to_go_on(f"{task} Stand clear and press Enter: the arm starts.")

    def go_on(self) -> None:
        self._ask_to_go_on("Stand clear and press Enter: the arm picks again.")

    def before_dropping(self) -> None:
        self._ask_to_go_on("Stand clear and press Enter: the arm carries it to the drop zone.")

    def left_in_tray(self) -> int:
        return self._count("How many objects are left in the tray?")

    def measure_anew(self) -> None:
        """The operator keeps no count."""

    def poured_in(self) -> int:
        return 0

    def has_halted(self) -> bool:
        return self._confirm("Did its controller stop the arm?")

    def score(self, lift_reported: bool, unattended: bool = False) -> dict[str, Any]:
        """As `EmulatorScorer.score`. The twin has timed the hold; the operator sees what hangs.

        While the arm goes on `unattended`, only the gripper's second grip can tell.
        """
        if unattended:
            known = dict.fromkeys(_QUESTIONS, False) | dict.fromkeys(_IMPLIED, lift_reported)
            return known | {"halted": False, "objects_lifted": int(lift_reported)}
        halted = self.has_halted()
        held = self._objects_held() if lift_reported and not halted else 0
        answers: dict[str, Any] = {"halted": halted, "lifted": held > 0, "objects_lifted": held}
        for name, question in _QUESTIONS.items():
            implied = name in _IMPLIED and any(answers.get(other) for other in _IMPLIED)
            answers[name] = implied or self._confirm(question)
        return answers

    def _objects_held(self) -> int:
        height = f"{100 * LIFT_HEIGHT_M:g} cm or more"
        if not self._cell.task.places_object:
            return self._count(f"How many objects hang in the gripper, {height} over the floor?")
        return int(self._confirm(f"Is the cube still in the gripper, {height} over the table?"))

    def _count(self, question: str) -> int:
        while not (answer := self._ask(question)).isdecimal():
            pass
        return int(answer)

    def _confirm(self, question: str) -> bool:
        while (answer := self._ask(f"{question} [y/n]")) not in ("y", "yes", "n", "no"):
            pass
        return answer.startswith("y")

    def _ask_to_go_on(self, text: str) -> None:
        """Enter overrules no Stop, whether that came before the prompt or while it stood."""
        pause_if_stopped(self._client)
        self._ask(text)
        pause_if_stopped(self._client)

    def _ask(self, text: str) -> str:
        answer = ask(f"{text} (q pauses)")
        if answer in (None, "q", "quit"):
            raise PausedError
        self._client.catch_up()
        return str(answer)


Scorer = EmulatorScorer | OperatorScorer


def find_scorer(client: Client, cell: Cell) -> Scorer:
    client.wait(lambda: client.truth, 2.0)
    emulated = client.truth and client.truth.all_emulated
    return (EmulatorScorer if emulated else OperatorScorer)(client, cell)


def pause_if_stopped(client: Client) -> None:
    """Raise `PausedError` if someone else has called stop."""
    client.catch_up()
    if client.stopped:
        raise PausedError


def move(client: Client, order: Callable[[], object], done: Callable[[], object]) -> None:
    """Order a motion and follow it until `done`, unless someone else has called stop.

    A Stop during the motion ends it too; `client.stopped` then tells.
    """
    client.wait(lambda: client.status.ready or client.stopped, SILENT_S)
    pause_if_stopped(client)
    client.wait_until_ready(0.0)
    order()
    client.follow(lambda: done() or client.stopped)
    if not done():  # the Stop reached the twin just ahead of the order
        client.command("stop")
        raise PausedError


def get_home(client: Client, scorer: Scorer) -> None:
    """Clear any fault and go home, with the scorer's leave. Anyone's Stop raises `PausedError`."""
    pause_if_stopped(client)
    client.command("stop")  # makes the client forget the stops that it has seen
    pause_if_stopped(client)
    for _ in range(3):
        if client.status.phase == "fault":
            scorer.clear_fault()
            client.command("reset")
        client.wait_until_ready(SILENT_S)
        scorer.before_homing()
        move(client, lambda: client.command("home"), lambda: client.status.phase != "homing")
        pause_if_stopped(client)
        if client.status.phase == "idle":
            return
    raise GraspError(f"the arm does not get home. {client.status.reason}")


def ask(text: str) -> str | None:
    """The operator's answer in lower case; None at the end of input."""
    if sys.stdin.isatty():  # an Enter pressed earlier must not start the arm
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    with signals_handled_by(signal.default_int_handler):  # Ctrl-C must not wait for Enter
        print(text, end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
    return line.strip().lower() if line else None
