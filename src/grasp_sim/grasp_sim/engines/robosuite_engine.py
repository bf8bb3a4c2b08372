"""The `robosuite` engine: each process has one environment, and the worlds take turns in it."""

from functools import cache, partial

import numpy as np

from grasp_core import osc, robotiq
from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.iiwa import CABINET_CYCLE_S
from grasp_sim import scene
from grasp_sim.dynamics import DYNAMICS, Records, box_inertia
from grasp_sim.engines import Trace
from grasp_sim.engines import robosuite_model as layout
from grasp_sim.engines.robosuite_model import GRIPPER, CellLift, Controller
from grasp_sim.processes import in_processes

_WORLD = np.dtype(
    [("qpos", "f8", 20), ("qvel", "f8", 19), ("told", "f8", 7), ("dynamics", DYNAMICS)]
)
_FULL_ACTION = np.repeat([osc.MOVE_M, osc.TURN_RAD], 3)


class RobosuiteEngine:
    """A compliant arm runs on OSC_POSE; the cabinet's stiff one on JOINT_POSITION."""

    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        self._cell, self._processes = cell, threads
        self._controller: Controller = "OSC_POSE" if compliant else "JOINT_POSITION"
        self._worlds = np.zeros(count, _WORLD)

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        self._worlds["qpos"][worlds] = [layout.positions(row) for row in scenes]
        self._worlds["qvel"][worlds], self._worlds["dynamics"][worlds] = 0.0, dynamics
        self._worlds["told"][worlds] = scenes[:, scene.JOINTS]

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        self._worlds["qpos"][worlds, -7:] = scenes[:, scene.OBJECT_POSITION.start :]
        self._worlds["qvel"][worlds, -6:] = 0.0

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        count, cycles = drive_path.shape
        knuckles = np.vectorize(lambda gap: robotiq.linkage(gap)[0])(drive_path)
        if asked is None:
            # A critically damped servo trails a ramp by 2 / bandwidth, so aim that far ahead.
            steps = np.diff(joint_path, axis=1, prepend=self._worlds["told"][worlds, None])
            arm = joint_path + steps * (2 / layout.JOINT_BANDWIDTH / CABINET_CYCLE_S - 0.5)
        else:
            arm, knuckles = asked[:, None] / _FULL_ACTION, knuckles[:, -1:]
        actions = np.dstack([arm, 2 * knuckles / layout.KNUCKLE_RAD - 1])
        jobs = np.zeros(count, _job(*actions.shape[1:]))
        jobs["world"], jobs["actions"] = self._worlds[worlds], actions
        done = in_processes(partial(_run, self._cell, self._controller), jobs, self._processes)
        self._worlds[worlds] = done["world"]
        self._worlds["told"][worlds] = joint_path[:, -1]
        scenes = done["scenes"].repeat(cycles // actions.shape[1], axis=1)
        return Trace(scenes, *(done[name] for name in Trace._fields[1:]))


@cache
def _job(steps: int, action_size: int) -> np.dtype[np.void]:
    """One world, its actions, and room for the fields of `Trace`."""
    return np.dtype(
        [
            *(("world", _WORLD), ("actions", "f8", (steps, action_size))),
            *(("scenes", "f8", (steps, scene.SIZE)), ("touches", "?", 4), ("force_n", "f8")),
            *(("hit_table", "?"), ("unstable", "?")),
        ]
    )


@cache
def environment(cell: Cell, controller: Controller) -> CellLift:
    return CellLift(cell, controller)


def _run(cell: Cell, controller: Controller, jobs: Records) -> Records:
    env, jobs = environment(cell, controller), jobs.copy()
    data = env.sim.data._data
    for job in jobs:
        world = job["world"]
        job["unstable"] = not np.isfinite(world["qpos"]).all()
        if job["unstable"]:
            continue
        _enter(env, world)
        for action, row in zip(job["actions"], job["scenes"], strict=True):
            env.step(action)
            row[scene.JOINTS], row[scene.OBJECT_POSITION.start :] = data.qpos[:7], data.qpos[-7:]
            row[scene.OPENING] = layout.opening(data.qpos)
            force_n = np.linalg.norm(data.sensor(GRIPPER + "force_ee").data)
            job["force_n"] = max(job["force_n"], force_n)
            _note_contacts(env, job)
        job["unstable"] = data.time < 1.0  # MuJoCo resets a world that diverges
        world["qpos"], world["qvel"] = data.qpos, data.qvel
    return jobs


def _enter(env: CellLift, world: np.void) -> None:
    """Leave nothing of the last world in the environment."""
    model, data, drawn = env.sim.model._model, env.sim.data._data, world["dynamics"]
    model.geom_size[env.cube_geoms] = drawn["half_size_m"]
    model.body_mass[env.cube_body_id] = drawn["mass_kg"]
    model.body_inertia[env.cube_body_id] = box_inertia(drawn)
    model.geom_friction[:, 0] = drawn["pad_friction"]
    model.geom_friction[env.cube_geoms, 0] = 0.01  # the larger of a pair applies
    model.geom("table_collision").friction[0] = drawn["table_friction"]
    data.qpos, data.qvel, data.qacc_warmstart, data.time = world["qpos"], world["qvel"], 0.0, 1.0
    for part in env.robots[0].part_controllers.values():
        part.new_update = True
    env.robots[0].part_controllers["right"].initial_joint = drawn["joints"]


def _note_contacts(env: CellLift, job: np.void) -> None:
    model, data = env.sim.model._model, env.sim.data._data
    wrist = data.site(GRIPPER + "ft_frame")
    axes, job["touches"] = wrist.xmat.reshape(3, 3), False
    for geoms, frame in zip(data.contact.geom, data.contact.frame, strict=True):
        for sign, (mine, other) in ((1, geoms), (-1, geoms[::-1])):
            if not (name := model.geom(mine).name).startswith(GRIPPER):
                continue
            job["hit_table"] |= model.geom(other).name == "table_collision"
            if other in env.cube_geoms:
                _, across, along = sign * frame[:3] @ axes  # the normal, toward the cube
                left = (data.geom_xpos[mine] - wrist.xpos) @ axes[:, 1] > 0
                on_pad = "fingerpad" in name or "fingertip" in name
                inside, bottom = (
                    on_pad and across * (-1 if left else 1) > 0.7,
                    on_pad and along > 0.7,
                )
                job["touches"][1 - left if inside else 2 if bottom else 3] = True
