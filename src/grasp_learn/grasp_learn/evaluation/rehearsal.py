"""`sim_twin`'s own logic around one simulated world, on simulated time and with no graph."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.heightmap import Heightmap
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard
from grasp_core.problems import Problem
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import Place
from grasp_core.sensors.observation import STATE_NAMES, Capture, View
from grasp_core.twin.factory import make_supervisor
from grasp_core.twin.health import SILENT_S, WATCHED
from grasp_core.twin.pick_supervisor import PickSupervisor
from grasp_core.twin.robot import Decision, Grip, Robot
from grasp_core.twin.supervisor import Mode, Phase
from grasp_description.surfaces import body_of
from grasp_learn.evaluation.film import Film
from grasp_learn.finetune.attempts import Attempt, FaultedError
from grasp_sim.randomization.looks import Look, load_look
from grasp_sim.render.cameras import CameraBatch, make_cameras
from grasp_sim.tasks.factory import make_task
from grasp_sim.world.devices import Halt

_WORLD = np.zeros(1, int)
_ROUNDING_S = CYCLE_S / 2
_FEELING_S = 0.02  # from a force to the twin's answer
_BY_HAND_M = 0.004  # σ of where an operator puts the cube


class Rehearsal:
    """A simulated world under the twin's own logic, for fine-tuning and for emptying bins.

    `cell` is what the cell file says, and `actual` how the world is. It serves fine-tuning as a
    `grasp_learn.finetune.loop.CellClient`, whose operator comes at once.
    """

    def __init__(
        self,
        card: PolicyCard,
        cell: Cell,
        actual: Cell | None = None,
        look: str | Look = "plain",
        engine: str = "mujoco",
        objects: str = "unseen",
    ) -> None:
        card.require_fit(cell)
        self._card, self.cell = (card := card.for_cell(cell)), cell
        shown = {
            "layout": card.action,
            "view": card.view,
            "stated": card.with_trained_lens(cell),
        }
        self.task = make_task(
            card.rules, actual or cell, 1, objects, engine=engine, look=look, threads=1, **shown
        )
        self._mapping: CameraBatch | None = None
        if card.has_heightmaps:  # the twin finds the arm in the depth, so that has its true shape
            view, seen = View.for_heightmaps(cell), (engine, self.task.cell, load_look(look))
            self._mapping = make_cameras(
                *seen, view.lens(cell.camera), view.shape[:2], detail="fine"
            )
        #: Gets each control period, if it is set.
        self.film: Film | None = None
        #: The newest that the picker has got.
        self.heightmap: Heightmap | None = None
        self._steps: list[tuple[Floats, ...]] = []
        # A streaming policy's images are already as old as a capture makes them.
        settles = card.action.step_mode == "settle"
        self._capture_s = card.view.capture_s(cell.camera) if settles else 0.0
        # Whole ticks fill a period, and the twin takes a long one for a stall.
        tick_s = _FEELING_S if cell.arm.feels_force else SILENT_S / 2
        period, most = (round(s / CYCLE_S) for s in (self.cell.control_period_s, tick_s))
        self._tick_cycles = max(n for n in range(1, most + 1) if period % n == 0)
        self._ticks_a_period = period // self._tick_cycles
        self._last_image = np.zeros(card.view.shape, np.uint8)

    @property
    def now_s(self) -> float:
        """The simulated time since `set_up`."""
        return self._robot.now

    @property
    def is_gripping(self) -> bool:
        """Whether the gripper reports an object, or has yet to let go of it."""
        return bool(self._robot.gripper.holding or self._robot.gripper.moving)

    def use(self, policy: Policy) -> None:
        self._policy, self._steps = policy.in_cell(self.cell), []

    def run_episode(self, policy: Policy) -> str:
        """Start one as the operator would, and return its outcome."""
        self.use(policy)
        self.twin.start()
        self.run(lambda: bool(self.twin.outcome))
        return self.twin.outcome

    def attempt(self, policy: Path) -> tuple[Attempt, str]:
        self._new_look(self.task.rng)
        self.run_episode(Policy.load(policy))
        if isinstance(self.twin, PickSupervisor):
            pose = None if self.twin.proposal is None else self.twin.proposal["pose"]
            made = Attempt.of_grasp(self._policy, self.heightmap, pose, self.twin.outcome)
            return made, self.twin.reason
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
        self.run(lambda: self.twin.phase != Phase.HOMING)
        if self.twin.phase == Phase.FAULT:
            raise FaultedError(self.twin.reason)
        return bool(self._robot.gripper.holding)

    def call_operator(self, reason: str, seed: int, place: Place) -> None:
        rng = np.random.default_rng(seed)
        x, y, yaw = rng.normal(place, (_BY_HAND_M, _BY_HAND_M, 0.05))
        self.set_up(rng, (x, y, yaw))

    def set_up(self, rng: np.random.Generator, place: Place | None = None) -> None:
        """New objects and a new look, the arm at home, and a twin that has just started."""
        card, cell, worlds = self._card, self.cell, self.task.worlds
        self.task.rng = rng
        worlds.reset(_WORLD, worlds.sample_dynamics(rng, 1, place))
        self._new_look(rng)
        worlds.come_to_rest(_WORLD)
        self._robot = Robot(cell.robot, self._on_target, self._on_grip, self._on_heightmap)
        self._robot.feels_force = cell.arm.feels_force
        mode = Mode(card.action.step_mode == "settle")
        self.twin = make_supervisor(card, cell, self._robot, mode, body_of)
        self._decided_at, self._ticks = -np.inf, 0
        self._captured: Decision | Capture | None = None
        self._pass_time()

    def run(self, done: Callable[[], bool]) -> None:
        """Let time pass, a tick at a time, until `done`."""
        while not done():
            since_s = self.now_s - self._decided_at + _ROUNDING_S
            if (
                since_s > self.cell.control_period_s
                and self.twin.wants_images
                and not self._captured
            ):
                self._decided_at = self.now_s
                self._captured = self.capture() if self.twin.wants_capture else self._decide()
            if self._captured and self.now_s + _ROUNDING_S > self._decided_at + self._capture_s:
                if isinstance(self._captured, Capture):
                    self._robot.capture = self._captured
                else:
                    self._robot.decision = self._captured
                self._captured = None
            self.twin.tick()
            self._pass_time()

    def wait(self, seconds: float) -> None:
        until_s = self.now_s + seconds
        self.run(lambda: self.now_s >= until_s)

    def capture(self) -> Capture:
        """What the camera would give the twin now."""
        assert self._mapping
        worlds = self.task.worlds
        shot = _WORLD, worlds.scenes[_WORLD], worlds.props[_WORLD], self.task.rng
        (colour,), (depth_m,) = self._mapping.render(*shot), self._mapping.render_depth(*shot)
        if self._card.is_picker:
            self._last_image = colour
        return Capture(
            self.now_s, colour, np.where(self.task.is_blank, np.float32(np.nan), depth_m)
        )

    def _new_look(self, rng: np.random.Generator) -> None:
        """Both views are through one camera."""
        if self._mapping:
            self._mapping.resample(_WORLD, deepcopy(rng))
        self.task.cameras.resample(_WORLD, rng)

    def _on_heightmap(self, heightmap: Heightmap, taken_at: float) -> None:
        self.heightmap = heightmap
        self._robot.proposals = taken_at, self._policy.planner.propose(heightmap)

    def _decide(self) -> Decision:
        seen, layout = self.task.observe(_WORLD), self._card.action
        actions, no_object = self._policy.decide(seen)
        (change,), (close,) = layout.decode(actions)
        flags = bool(close), bool(no_object[0]), bool(layout.ends(actions)[0])
        self._last_image = seen["image"][0]
        self._steps.append((seen["image"][0], seen["state"][0], actions[0]))
        return Decision(self.now_s, change, *flags)

    def _pass_time(self) -> None:
        worlds, robot = self.task.worlds, self._robot
        worlds.advance(_WORLD, self._tick_cycles)
        robot.now += self._tick_cycles * CYCLE_S
        robot.joints, robot.joints_at = worlds.joints[0].copy(), robot.now
        robot.force_n, robot.force_at = worlds.force_n[0].copy(), robot.now
        reading = GripperReading(*(each.item() for each in worlds.fingers.read(_WORLD)))
        robot.report_gripper(reading, True, robot.now)
        self._ticks += 1
        if self.film and not self._ticks % self._ticks_a_period:
            self.film.add("rehearsal", self._last_image, worlds, 0)
        problem = None
        if worlds.unstable[0] or worlds.halt[0]:
            halt = "unstable" if worlds.unstable[0] else Halt(worlds.halt[0]).name.lower()
            problem = Problem("arm", f"its controller has stopped it ({halt})", "restart it")
        for node in WATCHED:
            self.twin.health.report(node, problem)

    def _on_target(self, target: Floats, _cause: Decision | None) -> None:
        self.task.worlds.targets[0] = target

    def _on_grip(self, command: Grip, _at: float, opening_m: float) -> None:
        gap_m = (
            opening_m if command in (Grip.CLOSE, Grip.AGAIN) else self.cell.robot.gripper.stroke_m
        )
        self.task.worlds.fingers.command(_WORLD, np.array([gap_m]), again=True)
