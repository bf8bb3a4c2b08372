"""Engines that hold the GIL: each process has one simulator, and the worlds take turns in it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.robot import robotiq
from grasp_sim.engines import Trace
from grasp_sim.processes import in_processes
from grasp_sim.randomization.dynamics import DYNAMICS, Records
from grasp_sim.world import scene

#: Positions are the arm's joints, the six of the fingers, and each object's pose.
FINGERS, KNUCKLES, OBJECTS = slice(7, 13), [7, 10], slice(13, None)


class SubprocessEngine:
    """Keeps every world's state. `run(jobs)` steps some, in whichever process it is called."""

    _DYNAMICS, _OBJECTS = DYNAMICS, 1

    def __init__(
        self, run: Callable[[Records], Records], linkage: Floats, count: int, processes: int
    ) -> None:
        """`linkage` is each finger joint's angle for one of the knuckle, (6,)."""
        self._run, self._linkage, self._processes = run, linkage, processes
        state = ("qpos", "f8", 13 + 7 * self._OBJECTS), ("qvel", "f8", 13 + 6 * self._OBJECTS)
        self._worlds = np.zeros(count, [*state, ("told", "f8", 7), ("dynamics", self._DYNAMICS)])

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        self._worlds["qpos"][worlds] = [positions(row, self._linkage) for row in scenes]
        self._worlds["qvel"][worlds], self._worlds["dynamics"][worlds] = 0.0, dynamics
        self._worlds["told"][worlds] = scenes[:, scene.JOINTS]

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        self._worlds["qpos"][worlds, OBJECTS] = scenes[:, scene.OBJECTS]
        self._worlds["qvel"][worlds, OBJECTS] = 0.0

    def _carry_out(self, worlds: Ints, actions: Floats, joint_path: Floats) -> Trace:
        """Actions are (n, steps, size), with a step for each cycle of the path or one for all."""
        jobs = np.zeros(len(worlds), _job(self._worlds.dtype, *actions.shape[1:]))
        jobs["world"], jobs["actions"] = self._worlds[worlds], actions
        jobs["unstable"] = ~np.isfinite(jobs["world"]["qpos"]).all(axis=1)
        done = in_processes(self._run, jobs, self._processes)
        self._worlds[worlds] = done["world"]
        self._worlds["told"][worlds] = joint_path[:, -1]
        scenes = done["scenes"].repeat(joint_path.shape[1] // actions.shape[1], axis=1)
        return Trace(scenes, *(done[name] for name in Trace._fields[1:]))


def knuckle_angles(gaps_m: Floats) -> Floats:
    return np.asarray(np.vectorize(lambda gap: robotiq.linkage(gap)[0], [float])(gaps_m))


def positions(row: Floats, linkage: Floats) -> Floats:
    """The positions of a scene."""
    fingers = robotiq.linkage(row[scene.OPENING])[0] * linkage
    return np.concatenate([row[scene.JOINTS], fingers, row[scene.OBJECTS]])


def scene_of(qpos: Floats) -> Floats:
    (outward, forward), angles = robotiq.CRANK_M, qpos[KNUCKLES]
    inward = outward - outward * np.cos(angles) + forward * np.sin(angles)
    opening = min(max(robotiq.STROKE_M - inward.sum(), 0.0), robotiq.STROKE_M)
    return np.concatenate([qpos[:7], [opening], qpos[OBJECTS]])


def touch(on_pad: bool, side: float, normal: Floats) -> int:
    """The column of `Trace.touches` for a contact with the object.

    `side` is its y, and `normal` points at the object, both in the gripper's frame.
    """
    if on_pad and -np.sign(side) * normal[1] > 0.7:
        return int(side < 0)
    return 2 if on_pad and normal[2] > 0.7 else 3


@cache
def _job(world: np.dtype[np.void], steps: int, action_size: int) -> np.dtype[np.void]:
    """One world, its actions, and room for the fields of `Trace`."""
    size = len(scene_of(np.zeros(world["qpos"].shape)))
    return np.dtype(
        [
            *(("world", world), ("actions", "f8", (steps, action_size))),
            *(("scenes", "f8", (steps, size)), ("touches", "?", 4), ("force_n", "f8")),
            *(("hit_table", "?"), ("on_tray", "?"), ("unstable", "?")),
        ]
    )
