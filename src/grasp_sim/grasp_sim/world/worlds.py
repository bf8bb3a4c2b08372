"""A batch of simulated cells as their devices behave: lagging arms, stalling grippers, halts."""

from enum import IntEnum
from functools import cached_property, partial

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, compiled
from grasp_core.cell import Cell
from grasp_core.control.action_controller import fingertip_heights
from grasp_core.control.limits import Limits
from grasp_core.robot.joint_interpolator import CYCLE_S, JointInterpolator
from grasp_core.tasks.success import CARRY_HEIGHT_M, LIFT_HEIGHT_M, LIFT_HOLD_S
from grasp_sim.engines import make_engine
from grasp_sim.randomization.dynamics import Records, cube_dynamics, draw_dynamics
from grasp_sim.threads import by_rows
from grasp_sim.world import scene
from grasp_sim.world.fingers import Fingers
from grasp_sim.world.objects import as_rows, fill_trays, library, tray_dynamics

_REST_CYCLES, _MOST_RESTS = 10, 15
_AT_REST = 0.005  # the most that a position (m) or a quaternion changes in those cycles


class Halt(IntEnum):
    """What would have stopped the real arm."""

    NONE = 0
    JOINT_LIMIT = 1
    TABLE = 2
    OBJECT = 3
    TRAY = 4  # it or its divider was gripped


class Worlds:
    """A batch of simulated cells, each with a cube.

    Methods take `worlds`, indices into the batch, and one row of input for each.
    """

    _record = staticmethod(cube_dynamics)

    def __init__(
        self,
        cell: Cell,
        count: int,
        engine: str = "mujoco",
        threads: int = 1,
        memory_s: float = 0.0,
        compliant: bool = False,
    ) -> None:
        self.cell, self._threads = cell, threads
        self.engine = make_engine(engine, cell, count, threads, compliant)
        self.arm = JointInterpolator(
            count, cell.robot.arm.speed_rad_s * cell.arm.cabinet_speed_fraction
        )
        self.fingers = Fingers(cell.robot.gripper, count)
        self.dynamics: Records = np.zeros(count, self._record(cell))
        self.halt = np.zeros(count, np.int8)
        self.touches = np.zeros((count, 4), bool)  # as in `Trace`
        self.unstable = np.zeros(count, bool)
        self._cycles_aloft = np.zeros(count, int)
        self._past = np.zeros((count, round(memory_s / CYCLE_S) + 1, scene.size(cell)))
        self._joint_limits, self._joints = cell.robot.range_rad, scene.joints(cell)

    @property
    def scenes(self) -> Floats:
        """The present, (count, scene.size(cell))."""
        return self._past[:, -1]

    @property
    def joints(self) -> Floats:
        """As measured, (count, joints). `arm` has what the servos were told."""
        return self.scenes[:, self._joints]

    @property
    def props(self) -> Floats:
        """What a camera needs besides each scene: here the cube's half size."""
        return self.dynamics["half_size_m"]

    @property
    def gripped(self) -> Bools:
        """Whether both pads' inner faces touch each object."""
        return np.asarray(self.touches[:, :2].all(axis=1))

    @property
    def rise_m(self) -> Floats:
        """How far each object is above where it lay."""
        rest = self.cell.table.height_m + self.dynamics["half_size_m"][:, 2]
        return np.asarray(self.scenes[:, scene.OBJECT_HEIGHT] - rest)

    @property
    def objects_aloft(self) -> Ints:
        """How many objects in each world are at least the lift's height above where they lay."""
        return np.asarray(self.rise_m >= LIFT_HEIGHT_M, int)

    @property
    def aloft_s(self) -> Floats:
        """How long each object has been held high enough."""
        return np.asarray(self._cycles_aloft * CYCLE_S)

    @property
    def lifted(self) -> Bools:
        """Whether each object has been held high enough for long enough, with no halt."""
        return np.asarray((self.aloft_s > LIFT_HOLD_S) & (self.halt == 0))

    def scenes_ago(self, worlds: Ints, seconds: Floats) -> Floats:
        """The scenes up to `memory_s` ago."""
        cycles = np.rint(seconds / CYCLE_S).astype(int)
        return np.asarray(self._past[worlds, -1 - cycles])

    def with_cube_fallen(self) -> Floats:
        """`scenes`, with each cube moved straight down until a corner touches the table."""
        scenes = self.scenes.copy()
        w, x, y, z = scenes[:, scene.OBJECT_QUATERNION].T
        upward = np.column_stack(
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)]
        )
        under_centre_m = (np.abs(upward) * self.dynamics["half_size_m"]).sum(axis=1)
        scenes[:, scene.OBJECT_HEIGHT] = self.cell.table.height_m + under_centre_m
        return scenes

    def sample_dynamics(self, rng: np.random.Generator, count: int) -> Records:
        """Random dynamics for `reset`."""
        return draw_dynamics(self.cell, rng, count)

    def reset(self, worlds: Ints, dynamics: Records) -> None:
        """Stand still with the gripper open and the objects where the dynamics have them."""
        opening_m = self.fingers.gripper.stroke_m
        scenes = scene.make_scenes(dynamics["joints"], opening_m, self._poses(dynamics))
        self.engine.reset(worlds, dynamics, scenes)
        response = dynamics["acceleration_rad_s2"], dynamics["command_delay"]
        self.arm.reset(worlds, dynamics["joints"], *response)
        self.fingers.reset(worlds, dynamics["finger_speed_m_s"])
        self.dynamics[worlds], self._past[worlds] = dynamics, scenes[:, None]
        for flags in (self.halt, self.touches, self.unstable, self._cycles_aloft):
            flags[worlds] = 0

    def advance(self, worlds: Ints, joint_targets: Floats, cycles: int) -> None:
        """Run cycles toward joint targets (n, joints) and whatever the fingers were told."""
        follow = partial(self.arm.follow, cycles=cycles)
        self.sweep(
            worlds, by_rows(follow, worlds, joint_targets, threads=self._threads, row_us=0.3)
        )

    def sweep(self, worlds: Ints, path: Floats, asked: Floats | None = None) -> None:
        """Follow joints, (n, cycles, joints), with no interpolator; `asked` is as for an engine."""
        cycles = path.shape[1]
        trace = self.engine.step(worlds, path, self.fingers.drive(worlds, cycles), asked)
        trace.scenes[trace.unstable] = self.scenes[worlds[trace.unstable], None]
        remember = partial(_remember, self._past, self._joint_limits)
        too_far = by_rows(remember, worlds, trace.scenes, path, threads=self._threads, row_us=0.2)
        self.fingers.sense(worlds, trace.scenes[:, -1, scene.OPENING])
        self.touches[worlds] = trace.touches
        self.unstable[worlds] |= trace.unstable

        causes = {  # each overrules those before it
            Halt.OBJECT: trace.force_n > self.cell.arm.collision_force_n,
            Halt.TRAY: trace.on_tray & self.fingers.holding(worlds),
            Halt.TABLE: trace.hit_table,
            Halt.JOINT_LIMIT: too_far,
        }
        running = (self.halt[worlds] == 0) & ~trace.unstable
        for halt, due in causes.items():
            self.halt[worlds[due & running]] = halt.value
        aloft = self.gripped[worlds] & (self.rise_m[worlds] >= LIFT_HEIGHT_M)
        self._cycles_aloft[worlds] = (self._cycles_aloft[worlds] + cycles) * aloft

    def _poses(self, dynamics: Records) -> Floats:
        x, y, yaw = dynamics["place"].T
        z = self.cell.table.height_m + dynamics["half_size_m"][:, 2]
        return np.column_stack([x, y, z, np.cos(yaw / 2), 0 * yaw, 0 * yaw, np.sin(yaw / 2)])


class TrayWorlds(Worlds):
    """A batch of simulated cells with trays.

    Each has a tray with five objects of the set `objects`, which fall into it after a reset.
    """

    _record = staticmethod(tray_dynamics)
    objects = "train"

    @property
    def props(self) -> Floats:
        return as_rows(self.dynamics["contents"])

    @property
    def gripped(self) -> Bools:
        """An odd shape may as well hang from a pad's edge, so any touch counts."""
        return np.asarray(self.touches.any(axis=1))

    @property
    def rise_m(self) -> Floats:
        """The clearance of each world's highest object."""
        return np.asarray(self._clearances_m().max(axis=1))

    @property
    def objects_aloft(self) -> Ints:
        return np.asarray((self._clearances_m() >= LIFT_HEIGHT_M).sum(axis=1))

    @property
    def lifted(self) -> Bools:
        """The fingertips must also be at the height at which any object clears the others."""
        heights_m = (
            fingertip_heights(np.ascontiguousarray(self.joints), self._limits)
            - self._limits.table_m
        )
        return np.asarray(super().lifted & (heights_m >= CARRY_HEIGHT_M))

    def sample_dynamics(self, rng: np.random.Generator, count: int) -> Records:
        return fill_trays(self.cell, self.objects, rng, count)

    def come_to_rest(self, worlds: Ints) -> None:
        """Let time pass, with the arm still, until the objects are too."""
        for _ in range(_MOST_RESTS):
            before = self.scenes[worlds, scene.OBJECTS]
            self.advance(worlds, self.arm.joints[worlds], _REST_CYCLES)
            moved = np.abs(self.scenes[worlds, scene.OBJECTS] - before).max(axis=1)
            if not len(worlds := worlds[moved > _AT_REST]):
                break

    @cached_property
    def _limits(self) -> Limits:
        return self.cell.limits()

    def _clearances_m(self) -> Floats:
        """The least that each object's lowest point can be above the tray's floor, (count, 5)."""
        contents = self.dynamics["contents"]
        radii = library(self.cell).shapes["radius"][contents["shapes"].astype(int)]
        lowest = scene.object_poses(self.scenes)[..., 2] - radii * contents["lengths_m"]
        return np.asarray(lowest - self.cell.floor_height_m)

    def _poses(self, dynamics: Records) -> Floats:
        return np.asarray(dynamics["poses"].reshape(len(dynamics), -1))


def worlds_of(cell: Cell) -> type[Worlds]:
    return TrayWorlds if cell.tray else Worlds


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
