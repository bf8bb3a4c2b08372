"""A batch of simulated cells as their devices behave: lagging arms, stalling grippers, halts."""

from abc import ABC, abstractmethod
from functools import partial
from pkgutil import resolve_name
from typing import ClassVar

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Records, compiled
from grasp_core.cell import Cell
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import Place
from grasp_core.tasks.success import LIFT_HEIGHT_M, LIFT_HOLD_S
from grasp_sim.engines import find_engine, make_engine
from grasp_sim.tasks import task_part
from grasp_sim.threads import by_rows
from grasp_sim.world import scene
from grasp_sim.world.devices import Devices, Halt


class Worlds(ABC):
    """A batch of simulated cells. Tasks, rehearsals and the emulator all step theirs through this.

    Methods take `worlds`, indices into the batch, and one row of input for each. `objects` names
    the set that they draw from, if the task has sets.
    """

    #: The field of Truth.msg that holds `props`.
    props_field: ClassVar[str]

    def __init__(
        self,
        cell: Cell,
        count: int,
        engine: str = "mujoco",
        threads: int = 1,
        memory_s: float = 0.0,
        compliant: bool = False,
        objects: str = "train",
    ) -> None:
        self.cell = cell = self.with_objects(cell, objects)
        self.objects, self._threads = objects, threads
        self.engine = make_engine(engine, cell, count, threads, compliant)
        devices: Devices = resolve_name(find_engine(engine).devices)
        self._halts = devices.halts
        top_speeds = cell.robot.arm.speed_rad_s * cell.arm.cabinet_speed_fraction
        self.arm = devices.arms(cell, count, top_speeds)
        #: Where each arm was last told to go.
        self.targets = np.tile(cell.home, (count, 1))
        self.fingers = devices.grippers(cell.robot.gripper, count)
        self.dynamics: Records = np.zeros(count, self._record(cell))
        self.halt = np.zeros(count, np.int8)
        #: The largest net force on each robot since its reset.
        self.peak_force_n = np.zeros(count)
        #: The net force of the contacts on each robot, in the base frame.
        self.force_n = np.zeros((count, 3))
        self.touches = np.zeros((count, 4), bool)  # as in `Trace`
        self.unstable = np.zeros(count, bool)
        #: Whether each object has been held high enough for long enough, and is still up there.
        self.lifted = np.zeros(count, bool)
        self._cycles_aloft = np.zeros(count, int)
        self._past = np.zeros((count, round(memory_s / CYCLE_S) + 1, scene.size(cell)))
        self._joint_limits, self._joints = cell.robot.range_rad, scene.joints(cell)

    @staticmethod
    def with_objects(cell: Cell, objects: str) -> Cell:
        return cell

    @property
    def scenes(self) -> Floats:
        """The present, (count, scene.size(cell))."""
        return self._past[:, -1]

    @property
    def joints(self) -> Floats:
        """As measured, (count, joints). `arm` has what the servos were told."""
        return self.scenes[:, self._joints]

    @property
    @abstractmethod
    def props(self) -> Floats:
        """What a camera needs besides each scene, as a row for each world."""

    @property
    @abstractmethod
    def gripped(self) -> Bools:
        """Whether each gripper's contacts are those of a grip."""

    @property
    def rise_m(self) -> Floats:
        """How far each world's highest object is above where it lay."""
        return np.asarray(self._rises_m().max(axis=1))

    @property
    def objects_aloft(self) -> Ints:
        """How many objects in each world are at least the lift's height above where they lay."""
        return np.asarray((self._rises_m() >= LIFT_HEIGHT_M).sum(axis=1))

    @property
    def aloft_s(self) -> Floats:
        """How long each object has been held high enough."""
        return np.asarray(self._cycles_aloft * CYCLE_S)

    def scenes_ago(self, worlds: Ints, seconds: Floats) -> Floats:
        """The scenes up to `memory_s` ago."""
        cycles = np.rint(seconds / CYCLE_S).astype(int)
        return np.asarray(self._past[worlds, -1 - cycles])

    @abstractmethod
    def fallen(self) -> Floats:
        """`scenes` as they would be if whatever is held had dropped."""

    @abstractmethod
    def sample_dynamics(
        self, rng: np.random.Generator, count: int, place: Place | None = None
    ) -> Records:
        """Random dynamics for `reset`. A task that places its object may be told where."""

    def reset(self, worlds: Ints, dynamics: Records) -> None:
        """Stand still with the gripper open and the objects where the dynamics have them."""
        opening_m = self.fingers.gripper.stroke_m
        scenes = scene.make_scenes(dynamics["joints"], opening_m, self._poses(dynamics))
        self.engine.reset(worlds, dynamics, scenes)
        response = dynamics["acceleration_rad_s2"], dynamics["command_delay"]
        self.arm.reset(worlds, dynamics["joints"], *response)
        self.fingers.reset(worlds, dynamics["finger_speed_m_s"])
        self.dynamics[worlds], self._past[worlds] = dynamics, scenes[:, None]
        self.targets[worlds] = dynamics["joints"]
        self.peak_force_n[worlds] = self.force_n[worlds] = 0.0
        for flags in (self.halt, self.touches, self.unstable, self.lifted, self._cycles_aloft):
            flags[worlds] = 0

    def come_to_rest(self, worlds: Ints) -> None:
        """After a reset, let time pass until objects that were poured in lie still."""
        return

    def brake(self, worlds: Ints) -> None:
        """Stop those arms at once, and forget their targets."""
        self.arm.stop(worlds)
        self.targets[worlds] = self.arm.joints[worlds]

    def advance(self, worlds: Ints, cycles: int) -> None:
        """Run cycles toward `targets` and whatever the fingers were told. A halted arm stands."""
        if (halted := self.halt[worlds] > 0).any():
            self.brake(worlds[halted])
        self.sweep(worlds, self.arm.follow(worlds, self.targets[worlds], cycles))

    def sweep(self, worlds: Ints, path: Floats, asked: Floats | None = None) -> None:
        """Follow joints, (n, cycles, joints), with no interpolator; `asked` is as for an engine."""
        cycles = path.shape[1]
        trace = self.engine.step(worlds, path, self.fingers.drive(worlds, cycles), asked)
        trace.scenes[trace.unstable] = self.scenes[worlds[trace.unstable], None]
        remember = partial(_remember, self._past, self._joint_limits)
        too_far = by_rows(remember, worlds, trace.scenes, path, threads=self._threads, row_us=0.2)
        self.fingers.sense(worlds, trace.scenes[..., scene.OPENING])
        self.touches[worlds], self.force_n[worlds] = trace.touches, trace.last_force_n
        self.peak_force_n[worlds] = np.maximum(self.peak_force_n[worlds], trace.force_n)
        self.unstable[worlds] |= trace.unstable

        halts = self._halts(self.cell, trace, self.fingers.holding(worlds))
        halts[too_far] = Halt.JOINT_LIMIT.value
        running = (self.halt[worlds] == 0) & ~trace.unstable
        self.halt[worlds[running]] = halts[running]
        self._note_lifts(worlds, cycles)

    def _note_lifts(self, worlds: Ints, cycles: int) -> None:
        """A lift outlasts a contact that flickers in a second grip, but not a fall or a halt."""
        is_up = self.rise_m[worlds] >= LIFT_HEIGHT_M
        aloft = self.gripped[worlds] & is_up
        self._cycles_aloft[worlds] = np.where(aloft, self._cycles_aloft[worlds] + cycles, 0)
        if (long_enough := self.aloft_s[worlds] > LIFT_HOLD_S).any():
            long_enough &= self._is_carried_high(worlds)
        self.lifted[worlds] = (self.lifted[worlds] | long_enough) & is_up & (self.halt[worlds] == 0)

    def _is_carried_high(self, worlds: Ints) -> Bools:
        """Whatever a lift needs of the arm."""
        return np.ones(len(worlds), bool)

    @staticmethod
    @abstractmethod
    def _record(cell: Cell) -> np.dtype[np.void]:
        """The type of `dynamics`."""

    @abstractmethod
    def _rises_m(self) -> Floats:
        """How far each object is above where it lay, (count, objects)."""

    @abstractmethod
    def _poses(self, dynamics: Records) -> Floats:
        """Where the objects start, as in a scene."""


def worlds_of(cell: Cell) -> type[Worlds]:
    kind: type[Worlds] = task_part(cell.task.name, "worlds")
    return kind


def with_objects(cell: Cell, objects: str) -> Cell:
    """The cell as it is simulated with that set of objects, if it has the set."""
    return worlds_of(cell).with_objects(cell, objects)


@compiled
def _remember(
    past: Floats, limits_rad: Floats, worlds: Ints, scenes: Floats, paths: Floats
) -> Bools:
    """Move those worlds' past on by some scenes, and say whose path broke a joint's limit."""
    kept, too_far = past.shape[1] - scenes.shape[1], np.zeros(len(worlds), np.bool_)
    for row, world in enumerate(worlds):
        for cycle in range(kept):
            for i in range(past.shape[2]):
                past[world, cycle, i] = past[world, cycle + scenes.shape[1], i]
        for cycle in range(scenes.shape[1]):
            for i in range(past.shape[2] * (kept + cycle >= 0)):
                past[world, kept + cycle, i] = scenes[row, cycle, i]
            for joint in range(paths.shape[2]):
                angle = paths[row, cycle, joint]
                too_far[row] |= angle < limits_rad[0, joint] or angle > limits_rad[1, joint]
    return too_far
