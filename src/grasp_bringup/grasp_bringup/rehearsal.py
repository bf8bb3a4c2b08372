"""`sim_twin`'s own logic around one simulated world, on simulated time and with no graph."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from grasp_bringup.options import Options
from grasp_core.arrays import Floats
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.iiwa import CABINET_CYCLE_S
from grasp_core.kinematics import Place
from grasp_core.observation import STATE_NAMES
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_core.robotiq import STROKE_M, GripperReading
from grasp_learn.attempts import Attempt
from grasp_learn.finetune import FaultedError
from grasp_sim.tasks import make_task
from grasp_sim.world import Halt, TrayWorlds
from sim_twin.motions import Motions
from sim_twin.robot import Decision, Grip, Robot
from sim_twin.supervisor import WATCHED, Mode, Phase, Supervisor

_WORLD = np.zeros(1, int)
_BY_HAND_M = 0.004  # σ of where an operator puts the cube


class Rehearsal:
    """See `grasp_learn.finetune.Bench`. Its operator comes at once."""

    def __init__(self, options: Options, card: PolicyCard) -> None:
        self._card, self.cell = card, load_cell(options.cell_file)
        card.require_fit(self.cell)
        actual = load_cell(options.actual_cell) if options.actual_cell else self.cell
        shown = {"layout": card.action, "view": card.view, "look": options.look}
        self.task = make_task(
            card.rules, actual, 1, options.objects, engine=options.world, threads=1, **shown
        )
        self._steps: list[tuple[Floats, ...]] = []

    def attempt(self, policy: Path) -> tuple[Attempt, str]:
        self._policy, self._steps = Policy.load(policy), []
        self.task.cameras.restyle(_WORLD, self.task.rng)
        self.twin.start()
        self._run(lambda: bool(self.twin.outcome))
        shapes = self._card.view.shape, (len(STATE_NAMES),), (self._card.action.size,)
        images, states, actions = (
            np.reshape([step[i] for step in self._steps], (-1, *shape))
            for i, shape in enumerate(shapes)
        )
        return Attempt(
            images.astype(np.uint8), states, actions, self.twin.outcome
        ), self.twin.reason

    def handle(self, name: str, place: Place) -> bool:
        try:
            getattr(self.twin, name)(place)
        except GraspError as refusal:
            raise FaultedError(str(refusal)) from None
        self._run(lambda: self.twin.phase != Phase.HOMING)
        if self.twin.phase == Phase.FAULT:
            raise FaultedError(self.twin.reason)
        return bool(self._robot.gripper.holding)

    def call_operator(self, reason: str, seed: int, place: Place) -> None:
        card, cell, worlds = self._card, self.cell, self.task.worlds
        self.task.rng = rng = np.random.default_rng(seed)
        dynamics = worlds.draw(rng, 1)
        if not cell.tray:
            dynamics["place"] = rng.normal(place, (_BY_HAND_M, _BY_HAND_M, 0.05))
        worlds.reset(_WORLD, dynamics)
        if isinstance(worlds, TrayWorlds):
            worlds.come_to_rest(_WORLD)
        self._target, self._robot = worlds.joints[0].copy(), Robot(self._on_target, self._on_grip)
        self._motions = Motions(
            cell, card.action, card.view.capture_s(cell.camera), 1.0, self._robot
        )
        self.twin = Supervisor(self._robot, self._motions, Mode(card.action.step_mode == "settle"))
        self._pass_a_period()

    def _run(self, done: Callable[[], bool]) -> None:
        while not done():
            if self._motions.waiting:
                self._decide()
            self.twin.tick()
            self._pass_a_period()

    def _decide(self) -> None:
        seen, layout = self.task.observe(_WORLD), self._card.action
        actions, no_object = self._policy.decide(seen)
        (change,), (close,) = layout.decode(actions)
        flags = bool(close), bool(no_object[0]), bool(layout.ends(actions)[0])
        self._robot.decision = Decision(self._robot.now, change, *flags)
        self._steps.append((seen["image"][0], seen["state"][0], actions[0]))

    def _pass_a_period(self) -> None:
        worlds, robot, period_s = self.task.worlds, self._robot, self.cell.control_period_s
        worlds.advance(_WORLD, self._target[None], round(period_s / CABINET_CYCLE_S))
        robot.now += period_s
        robot.joints, robot.joints_at = worlds.joints[0].copy(), robot.now
        reading = GripperReading(*(each.item() for each in worlds.fingers.read(_WORLD)))
        robot.report_gripper(reading, True, robot.now)
        halt = (
            "unstable"
            if worlds.unstable[0]
            else worlds.halt[0] and Halt(worlds.halt[0]).name.lower()
        )
        for node in WATCHED:
            self.twin.report_health(
                node, f"arm: the cabinet has stopped it ({halt})" if halt else ""
            )

    def _on_target(self, target: Floats, _cause: Decision | None) -> None:
        self._target = target

    def _on_grip(self, command: Grip, _at: float, opening_m: float) -> None:
        gap_m = opening_m if command in (Grip.CLOSE, Grip.AGAIN) else STROKE_M
        self.task.worlds.fingers.command(_WORLD, np.array([gap_m]), again=True)
