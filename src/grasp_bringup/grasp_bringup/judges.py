"""Who places the objects and scores an episode: the emulator in a dry run, else the operator."""

import sys
import termios
from typing import Any

import numpy as np

from grasp_bringup.client import SILENT_S, Client
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_sim import scene

_REACH_STEPS, _FALL_S = 6, 1.5
_QUESTIONS = {
    "halted": "Did the cabinet stop the arm?",
    "lifted": "Was the object held 5 cm up for a second?",
    "lift": "Did it leave the table?",
    "grasp": "Did both pads' inner faces touch it?",
    "reach": "Was it between the fingers for six steps or more?",
    "inside_contact": "Did a pad's inner face touch it?",
    "bottom_contact": "Did a fingertip's underside touch it?",
    "outside_contact": "Did any other part of a finger touch it?",
}
# Yes to a measure is yes to all that follow it here.
_IMPLIED = ("lifted", "lift", "grasp", "inside_contact")


class PausedError(Exception):
    """The operator has stopped the trial, to resume it later."""


class EmulatorJudge:
    def __init__(self, client: Client, cell: Cell) -> None:
        self._client, self._cell, self._period_s = client, cell, cell.control_period_s

    def clear_fault(self) -> None:
        self._client.place_object(0)  # also restarts a halted cabinet

    def before_homing(self) -> None:
        """Nobody stands in an emulated cell."""

    before_dropping = before_homing

    def place(self, seed: int, place: tuple[float, float, float]) -> None:
        self._client.place_object(seed, place)
        self._client.wait(lambda: not self._cell.tray, _FALL_S)

    def go_on(self) -> None:
        self._client.place_object(0, keep=True)

    def left_in_tray(self) -> int:
        self._client.wait(lambda: False, _FALL_S)
        truth: Any = self._client.truth
        area, lean_m = self._cell.object, self._cell.tray.wall_lean_m if self._cell.tray else 0.0
        places_m = area.from_centre(scene.object_poses(np.array(truth.scene))[:, :2])
        return int((np.abs(places_m) < np.divide(area.area_size_m, 2) + lean_m).all(axis=1).sum())

    def score(self) -> dict[str, Any]:
        client, before = self._client, self._client.truth
        client.wait(lambda: client.truth is not before, 1.0)
        truth: Any = client.truth
        return {
            "scored_by": "emulator",
            "lifted": truth.lifted and not truth.halt,
            "halted": bool(truth.halt),
            "bottom_contact": truth.bottom_contact,
            "inside_contact": truth.inside_contact,
            "outside_contact": truth.outside_contact,
            "reach": truth.seconds_between_fingers >= _REACH_STEPS * self._period_s,
            "grasp": truth.seconds_grasped > 0,
            "lift": truth.left_table,
            "steps_grasped": round(truth.seconds_grasped / self._period_s),
        }


class OperatorJudge:
    """Asks on the terminal before every motion. `q`, or the end of input, pauses the trial."""

    def __init__(self, client: Client, cell: Cell) -> None:
        self._client, self._cell = client, cell

    def clear_fault(self) -> None:
        self._ask(f"Fault: {self._client.status.reason}\nPut it right, then press Enter to reset.")

    def before_homing(self) -> None:
        self._ask("Stand clear and press Enter: the arm sets down what it holds and goes home.")

    def place(self, seed: int, place: tuple[float, float, float]) -> None:
        x, y, yaw = place
        if self._client.truth:
            self._client.place_object(seed, place)
        task = f"Put the cube at x = {100 * x:.1f} cm, y = {100 * y:.1f} cm, "
        task += f"turned {np.degrees(yaw):.0f}°."
        if self._cell.tray:
            task = "Empty the drop zone, move the divider, and put five objects in the tray."
        self._ask(f"{task} Stand clear and press Enter: the arm starts.")

    def go_on(self) -> None:
        self._ask("Stand clear and press Enter: the arm picks again.")

    def before_dropping(self) -> None:
        self._ask("Stand clear and press Enter: the arm carries it to the drop zone.")

    def left_in_tray(self) -> int:
        while not (answer := self._ask("How many objects are left in the tray?")).isdecimal():
            pass
        return int(answer)

    def score(self) -> dict[str, Any]:
        answers: dict[str, Any] = {}
        for name, question in _QUESTIONS.items():
            implied = name in _IMPLIED and any(answers.get(other) for other in _IMPLIED)
            answers[name] = implied or self._confirm(question)
        answers["lifted"] &= not answers["halted"]
        return answers | {"scored_by": "operator"}

    def _confirm(self, question: str) -> bool:
        while (answer := self._ask(f"{question} [y/n]")) not in ("y", "yes", "n", "no"):
            pass
        return answer.startswith("y")

    def _ask(self, text: str) -> str:
        answer = ask(f"{text} (q pauses)")
        if answer in (None, "q", "quit"):
            raise PausedError
        self._client.catch_up()
        return str(answer)


Judge = EmulatorJudge | OperatorJudge


def find_judge(client: Client, cell: Cell) -> Judge:
    client.wait(lambda: client.truth, 2.0)
    emulated = client.truth and client.truth.all_emulated
    return (EmulatorJudge if emulated else OperatorJudge)(client, cell)


def get_home(client: Client, judge: Judge) -> None:
    """Clear any fault and go home, with the judge's leave."""
    client.command("stop")
    for _ in range(3):
        if client.status.phase == "fault":
            judge.clear_fault()
            client.command("reset")
        client.wait_until_ready(SILENT_S)
        judge.before_homing()
        client.command("home")
        client.follow(lambda: client.status.phase != "homing")
        if client.status.phase == "idle":
            return
        if client.status.phase != "fault":  # someone else has pressed stop
            raise PausedError
    raise GraspError(f"the arm does not get home. {client.status.reason}")


def ask(text: str) -> str | None:
    """The operator's answer in lower case; None at the end of input."""
    if sys.stdin.isatty():  # an Enter pressed earlier must not start the arm
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(text, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip().lower() if line else None
