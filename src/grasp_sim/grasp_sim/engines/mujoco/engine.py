"""The `mujoco` engine: each world has its own small model, which follows the paths it is given."""

from functools import partial
from typing import Any

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Records, compiled
from grasp_core.cell import Cell
from grasp_core.gl import mujoco
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.kinematics import Chain, solve, tool_pose
from grasp_sim.engines import Trace
from grasp_sim.engines.mujoco import model as layout
from grasp_sim.engines.mujoco.model import PAD_PAIRS, cube_spec
from grasp_sim.engines.mujoco.rollouts import AnyRollouts, Rollouts
from grasp_sim.randomization.dynamics import box_inertia
from grasp_sim.threads import by_rows
from grasp_sim.world import scene

_FASTEST_M_S = 20.0


class MujocoEngine:
    """The default `Engine`, for a cube."""

    _ROLLOUTS: type[AnyRollouts] = Rollouts

    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        model = self._compile(cell, compliant)
        self._compliant, self._chain = compliant, cell.robot.to_gripper
        self._arm, self._stroke_m = scene.joints(cell), cell.robot.gripper.stroke_m
        self._give, self._substeps = self._arm.stop, round(CYCLE_S / model.opt.timestep)
        self._rollouts, self._scene_size = self._ROLLOUTS(model, count, threads), scene.size(cell)
        self._by_rows = partial(by_rows, threads=threads, row_us=0.15)
        # Each row is time, qpos and qvel.
        self._states = np.zeros((count, 1 + model.nq + model.nv))
        self._qpos, self._qvel = slice(1, 1 + model.nq), slice(1 + model.nq, None)
        first = model.joint("right").qposadr[0] + 1  # in qvel too
        self._objects = slice(first, None)

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        self._rollouts.refit(worlds, dynamics, self._refit)
        self._states[worlds] = 0.0
        self._states[:, self._qpos][worlds, self._arm] = scenes[:, self._arm]
        self.put_object(worlds, scenes)

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        self._states[:, self._qpos][worlds, self._objects] = scenes[:, scene.OBJECTS]
        self._states[:, self._qvel][worlds, self._objects] = 0.0

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        count, cycles = drive_path.shape
        start = self._states[worlds]
        start[:, 0] = 1.0  # MuJoCo's own reset of a diverged world then shows in the time
        control = partial(_controls, self._qvel.start, self._stroke_m, self._substeps)
        states, sensors = self._rollouts.roll(
            worlds, start, self._by_rows(control, start, joint_path, drive_path)
        )
        self._states[worlds] = end = states[:, -1]
        qpos = states[:, self._substeps - 1 :: self._substeps, self._qpos]
        scenes = np.zeros((count, cycles, self._scene_size))
        sum_up = partial(_sum_up, self._objects.start, self._stroke_m)
        force_n, on_table = self._by_rows(sum_up, joint_path, qpos, sensors, scenes).T
        if self._compliant:
            joints = _given_way(
                joint_path[:, -1].copy(), qpos[:, -1, self._give].astype(float), self._chain
            )
            scenes[:, -1, self._arm] = self._states[:, self._qpos][worlds, self._arm] = joints
            self._states[:, self._qpos][worlds, self._give] = 0.0
        on_time = np.abs(end[:, 0] - 1.0 - cycles * CYCLE_S) < 1e-5
        twists = end[:, self._qvel][:, self._objects].reshape(
            count, (self._scene_size - scene.OBJECTS.start) // 7, 6
        )
        sane = (np.abs(twists[..., :3]) < _FASTEST_M_S).all(axis=(1, 2))
        touches, on_tray = self._contacts(sensors[:, -1].astype(float))
        return Trace(
            scenes=scenes,
            touches=touches,
            force_n=force_n,
            last_force_n=-sensors[:, -self._substeps :, layout.FORCE : layout.FORCE + 3].mean(
                axis=1
            ),
            hit_table=on_table > 0,
            on_tray=on_tray,
            unstable=~(on_time & sane),
        )

    def _compile(self, cell: Cell, compliant: bool) -> Any:
        model = cube_spec(cell, compliant).compile()
        self._cube_body, self._cube_geom = model.body("cube").id, model.geom("cube").id
        self._table_pair = model.pair("table").id
        self._pad_pairs = [model.pair(name).id for name in PAD_PAIRS]
        return model

    def _refit(self, model: Any, data: Any, drawn: np.void) -> None:
        self._fit(model, drawn)
        mujoco.mj_setConst(model, data)
        model.stat.meaninertia = 1.0  # scales the solver's tolerance; the arm's would void it

    def _fit(self, model: Any, drawn: np.void) -> None:
        """Make a world's model that of its record of dynamics."""
        model.geom_size[self._cube_geom] = drawn["half_size_m"]
        model.geom_rbound[self._cube_geom] = np.linalg.norm(drawn["half_size_m"])
        model.body_mass[self._cube_body] = drawn["mass_kg"]
        model.body_inertia[self._cube_body] = box_inertia(drawn)
        model.pair_friction[self._table_pair, :2] = drawn["table_friction"]
        model.pair_friction[self._pad_pairs, :2] = drawn["pad_friction"]

    def _contacts(self, sensors: Floats) -> tuple[Bools, Bools]:
        """Rows of `Trace.touches` and `on_tray` from rows of sensor data."""
        pads = sensors[:, layout.PADS].reshape(-1, 2, 4)
        axes = sensors[:, layout.AXES].reshape(-1, 2, 3)
        along = pads[..., 1:] @ axes.transpose(0, 2, 1)  # (n, pad, the gripper's y and z)
        inside, bottom = along[..., 0] * (-1, 1) > 0.7, along[..., 1] > 0.7
        others = sensors[:, layout.ON_OBJECT] > (pads[..., 0] * (inside | bottom)).sum(axis=1)
        return np.column_stack([inside, bottom.any(axis=1), others]), np.zeros(len(sensors), bool)


@compiled
def _controls(
    speeds_at: int,
    stroke_m: float,
    substeps: int,
    states: Floats,
    joint_path: Floats,
    drive_path: Floats,
) -> Floats:
    """For each step, the accelerations that keep the arm on its path, and each finger's goal."""
    count, cycles, joints = joint_path.shape
    controls, step_s = np.zeros((count, cycles * substeps, joints + 1)), CYCLE_S / substeps
    for row in range(count):
        for i in range(joints):
            joint, speed = states[row, 1 + i], states[row, speeds_at + i]
            for cycle in range(cycles):
                needed = (joint_path[row, cycle, i] - joint) / CYCLE_S
                controls[row, cycle * substeps, i] = (needed - speed) / step_s
                joint, speed = joint_path[row, cycle, i], needed
        for step in range(cycles * substeps):
            controls[row, step, -1] = (stroke_m - drive_path[row, step // substeps]) / 2
    return controls


@compiled
def _sum_up(
    objects_at: int,
    stroke_m: float,
    joint_path: Floats,
    qpos: Floats,
    sensors: Floats,
    scenes: Floats,
) -> Floats:
    """Fill `scenes`, and return the largest force and count of contacts with the table, (n, 2)."""
    most, substeps = np.zeros((len(scenes), 2)), sensors.shape[1] // scenes.shape[1]
    for row, cycle in np.ndindex(scenes.shape[:2]):
        for i in range(joint_path.shape[2]):
            scenes[row, cycle, i] = joint_path[row, cycle, i]
        travel_m = qpos[row, cycle, objects_at - 2] + qpos[row, cycle, objects_at - 1]
        scenes[row, cycle, scene.OPENING] = min(max(stroke_m - travel_m, 0.0), stroke_m)
        for i in range(qpos.shape[2] - objects_at):
            scenes[row, cycle, scene.OPENING + 1 + i] = qpos[row, cycle, objects_at + i]
        squares, steps = 0.0, range(cycle * substeps, (cycle + 1) * substeps)
        for i in range(layout.FORCE, layout.FORCE + 3):
            mean = 0.0
            for step in steps:
                mean += sensors[row, step, i] / substeps
            squares += mean**2
        most[row, 0] = max(most[row, 0], np.sqrt(squares))
        for step in steps:
            most[row, 1] = max(most[row, 1], sensors[row, step, layout.ON_TABLE])
    return most


@compiled
def _given_way(joints: Floats, give_m: Floats, to_gripper: Chain) -> Floats:
    """The rows of joints that move each gripper by its give along its own axis."""
    for i in range(len(joints)):
        if 1e-4 < abs(give_m[i]) < 0.1:
            pose = tool_pose(joints[i], to_gripper)
            pose[:3, 3] += give_m[i] * pose[:3, 2]
            moved, found = solve(joints[i], pose, to_gripper)
            if found:
                joints[i] = moved
    return joints
