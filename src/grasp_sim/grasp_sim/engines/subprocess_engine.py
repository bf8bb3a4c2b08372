"""Engines that hold the GIL: each process has one simulator, and the worlds take turns in it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_core.robot.robot_model import RobotModel
from grasp_sim.engines import Trace
from grasp_sim.processes import in_processes
from grasp_sim.randomization.dynamics import cube_dynamics
from grasp_sim.world import scene


class Coordinates:
    """A simulator's positions: the arm's joints, the gripper's, and then each object's pose.

    `signs` is -1 for each of the gripper's joints that turns the other way than the model's.
    """

    def __init__(self, robot: RobotModel, signs: Floats | float = 1.0) -> None:
        self._gripper, self._signs = robot.gripper, signs
        joints = robot.joint_count + len(robot.gripper.joints)
        self.arm, self.robot = slice(0, robot.joint_count), slice(0, joints)
        self.objects = slice(joints, None)  # in the velocities too

    def positions(self, row: Floats) -> Floats:
        """Those of a scene."""
        fingers = self._gripper.positions(row[scene.OPENING]) * self._signs
        return np.concatenate([row[self.arm], fingers, row[scene.OBJECTS]])

    def scene(self, qpos: Floats) -> Floats:
        gripper, fingers = self._gripper, qpos[self.arm.stop : self.robot.stop] * self._signs
        opening_m = sum(gripper.opening_m(drive, fingers[drive]) for drive in gripper.drives) / 2
        return scene.make_scenes(qpos[self.arm], max(opening_m, 0.0), qpos[self.objects])


class SubprocessEngine:
    """Keeps every world's state. `run(jobs)` steps some, in whichever process it is called."""

    _record = staticmethod(cube_dynamics)

    def __init__(
        self,
        run: Callable[[Records], Records],
        cell: Cell,
        coordinates: Coordinates,
        count: int,
        processes: int,
    ) -> None:
        self._run, self._coordinates, self._processes = run, coordinates, processes
        self._gripper, self._scene_size = cell.robot.gripper, scene.size(cell)
        joints, objects = coordinates.robot.stop, (self._scene_size - scene.OBJECTS.start) // 7
        state = ("qpos", "f8", joints + 7 * objects), ("qvel", "f8", joints + 6 * objects)
        told = "told", "f8", cell.robot.joint_count
        self._worlds = np.zeros(count, [*state, told, ("dynamics", self._record(cell))])

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        self._worlds["qpos"][worlds] = [self._coordinates.positions(row) for row in scenes]
        self._worlds["qvel"][worlds], self._worlds["dynamics"][worlds] = 0.0, dynamics
        self._worlds["told"][worlds] = scenes[:, self._coordinates.arm]

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        self._worlds["qpos"][worlds, self._coordinates.objects] = scenes[:, scene.OBJECTS]
        self._worlds["qvel"][worlds, self._coordinates.objects] = 0.0

    def _carry_out(self, worlds: Ints, actions: Floats, joint_path: Floats) -> Trace:
        """Actions are (n, steps, size), with a step for each cycle of the path or one for all."""
        jobs = np.zeros(len(worlds), _job(self._worlds.dtype, self._scene_size, *actions.shape[1:]))
        jobs["world"], jobs["actions"] = self._worlds[worlds], actions
        jobs["unstable"] = ~np.isfinite(jobs["world"]["qpos"]).all(axis=1)
        done = in_processes(self._run, jobs, self._processes)
        self._worlds[worlds] = done["world"]
        self._worlds["told"][worlds] = joint_path[:, -1]
        scenes = done["scenes"].repeat(joint_path.shape[1] // actions.shape[1], axis=1)
        return Trace(scenes, *(done[name] for name in Trace._fields[1:]))


def touch(on_pad: bool, side: float, normal: Floats) -> int:
    """The column of `Trace.touches` for a contact with the object.

    `side` is its y, and `normal` points at the object, both in the gripper's frame.
    """
    if on_pad and -np.sign(side) * normal[1] > 0.7:
        return int(side < 0)
    return 2 if on_pad and normal[2] > 0.7 else 3


@cache
def _job(world: np.dtype[np.void], size: int, steps: int, action_size: int) -> np.dtype[np.void]:
    """One world, its actions, and room for the fields of `Trace`."""
    return np.dtype(
        [
            *(("world", world), ("actions", "f8", (steps, action_size))),
            *(("scenes", "f8", (steps, size)), ("touches", "?", 4), ("force_n", "f8")),
            *(("last_force_n", "f8", 3), ("hit_table", "?"), ("on_tray", "?"), ("unstable", "?")),
        ]
    )
