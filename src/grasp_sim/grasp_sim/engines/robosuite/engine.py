"""The `robosuite` engine."""

from functools import cache, partial

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_core.control import osc
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.tasks.published import require_published_robot
from grasp_sim.engines import Trace, subprocess_engine
from grasp_sim.engines.robosuite import model as layout
from grasp_sim.engines.robosuite.model import GRIPPER, CellLift, Controller
from grasp_sim.engines.subprocess_engine import Coordinates
from grasp_sim.randomization.dynamics import box_inertia

_FULL_ACTION = np.repeat([osc.MOVE_M, osc.TURN_RAD], 3)


class RobosuiteEngine(subprocess_engine.SubprocessEngine):
    """A compliant arm runs on OSC_POSE; the cabinet's stiff one on JOINT_POSITION."""

    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        controller: Controller = "OSC_POSE" if compliant else "JOINT_POSITION"
        require_published_robot(cell, "the robosuite engine")
        coordinates = Coordinates(cell.robot, layout.FINGER_SIGNS)
        super().__init__(partial(_run, cell, controller), cell, coordinates, count, threads)

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        knuckles = self._gripper.positions(drive_path)[..., self._gripper.driven]
        if asked is None:
            # A critically damped servo trails a ramp by 2 / bandwidth, so aim that far ahead.
            steps = np.diff(joint_path, axis=1, prepend=self._worlds["told"][worlds, None])
            arm = joint_path + steps * (2 / layout.JOINT_BANDWIDTH / CYCLE_S - 0.5)
        else:
            arm, knuckles = asked[:, None] / _FULL_ACTION, knuckles[:, -1:]
        actions = np.dstack([arm, 2 * knuckles / layout.KNUCKLE_RAD - 1])
        return self._carry_out(worlds, actions, joint_path)


@cache
def environment(cell: Cell, controller: Controller) -> CellLift:
    return CellLift(cell, controller)


def _run(cell: Cell, controller: Controller, jobs: Records) -> Records:
    env, jobs = environment(cell, controller), jobs.copy()
    data = env.sim.data._data
    for job in jobs:
        world = job["world"]
        if job["unstable"]:
            continue
        _enter(env, world)
        for action, row in zip(job["actions"], job["scenes"], strict=True):
            env.step(action)
            row[:] = env.coordinates.scene(data.qpos)
            sensor = data.sensor(GRIPPER + "force_ee")  # of the wrist on the gripper
            axes = data.site_xmat[data.model.sensor_objid[sensor.id]].reshape(3, 3)
            job["force_n"] = max(job["force_n"], np.linalg.norm(sensor.data))
            job["last_force_n"] = -axes @ sensor.data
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
                side = (data.geom_xpos[mine] - wrist.xpos) @ axes[:, 1]
                on_pad = "fingerpad" in name or "fingertip" in name
                job["touches"][subprocess_engine.touch(on_pad, side, sign * frame[:3] @ axes)] = (
                    True
                )
