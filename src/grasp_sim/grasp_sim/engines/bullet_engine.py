"""The `bullet` engine: the examiner's physics, with lagging servos and an articulated 2F-85."""

from functools import cache, partial

import numpy as np

from grasp_core import iiwa
from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_description import parts
from grasp_sim.dynamics import Records, box_inertia
from grasp_sim.engines import Trace, turns
from grasp_sim.engines.bullet_model import LINKAGE, Client, Robot

_SUBSTEPS = 2
_STEP_S = iiwa.CABINET_CYCLE_S / _SUBSTEPS
_SERVO_LAG_S = 0.025
_KNUCKLE_NM, _LINK_NM = 1.2, 10.0  # the first gives about 20 N at the pads
_FASTEST_M_S = 20.0


class BulletEngine(turns.TakingTurns):
    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        if compliant:
            raise GraspError("the bullet engine has only the cell's stiff arm; add --rules cell")
        super().__init__(partial(_run, cell), LINKAGE, count, threads)

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        actions = np.dstack([joint_path, turns.knuckle_angles(drive_path)])
        return self._carry_out(worlds, actions, joint_path)


class _Simulator:
    def __init__(self, cell: Cell) -> None:
        self._bullet = bullet = Client()
        bullet.setGravity(0, 0, -9.81)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=_STEP_S, numSolverIterations=60, deterministicOverlappingPairs=1
        )
        self._robot = robot = Robot(bullet, cell, "coarse")
        self._pads = [robot.links[f"{side}_finger"] for side in parts.SIDES]
        top = parts.table(cell)
        slab = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=np.divide(top.scale, 2))
        self._table = bullet.createMultiBody(0, slab, basePosition=top.offset_m)
        self._shapes: dict[tuple[float, ...], int] = {}
        self._cube = -1
        left, right = robot.joints[7::3]
        axis, origin = (1, 0, 0), (0, 0, 0)
        gear = bullet.createConstraint(
            robot.body, left, robot.body, right, bullet.JOINT_GEAR, axis, origin, origin
        )
        bullet.changeConstraint(gear, gearRatio=-1, erp=0.5, maxForce=_LINK_NM)

    def run(self, job: np.void) -> None:
        bullet, world = self._bullet, job["world"]
        self._enter(world)
        for action, row in zip(job["actions"], job["scenes"], strict=True):
            for _ in range(_SUBSTEPS):
                self._drive(action)
                bullet.stepSimulation()
            self._read(world)
            row[:] = turns.scene_of(world["qpos"])
            self._note_contacts(job)
        job["unstable"] = not (np.abs(world["qvel"][-6:-3]) < _FASTEST_M_S).all()

    def _enter(self, world: np.void) -> None:
        bullet, drawn, qpos, qvel = self._bullet, world["dynamics"], world["qpos"], world["qvel"]
        # A shape cannot be resized or freed, so sizes come in steps of 0.2 mm.
        size = tuple(np.round(drawn["half_size_m"], 4).tolist())
        if size not in self._shapes:
            self._shapes[size] = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=size)
        if self._cube >= 0:  # with it go the contacts that the last world left
            bullet.removeBody(self._cube)
        self._cube = bullet.createMultiBody(
            drawn["mass_kg"], self._shapes[size], -1, qpos[-7:-4], np.roll(qpos[-4:], -1)
        )
        bullet.resetBaseVelocity(self._cube, qvel[-6:-3], qvel[-3:])
        # Bullet multiplies the two frictions of a pair.
        bullet.changeDynamics(
            self._cube, -1, lateralFriction=1.0, localInertiaDiagonal=box_inertia(drawn)
        )
        bullet.changeDynamics(self._table, -1, lateralFriction=drawn["table_friction"])
        for pad in self._pads:
            bullet.changeDynamics(self._robot.body, pad, lateralFriction=drawn["pad_friction"])
        self._robot.put(qpos[:13], qvel[:13])

    def _drive(self, action: Floats) -> None:
        """Each knuckle has the gripper's force, and the links that it moves follow it stiffly."""
        bullet, robot = self._bullet, self._robot
        knuckles = bullet.getJointStates(robot.body, robot.joints[7::3])
        targets = action[:7].tolist()
        for angle, speed, *_ in knuckles:
            targets += [action[7], *[angle + speed * _STEP_S] * 2]
        bullet.setJointMotorControlArray(
            robot.body,
            robot.joints,
            bullet.POSITION_CONTROL,
            targetPositions=targets,
            forces=[*iiwa.TORQUE_NM, *[_KNUCKLE_NM, _LINK_NM, _LINK_NM] * 2],
            positionGains=[_STEP_S / _SERVO_LAG_S] * 7 + [0.5, 0.7, 0.7] * 2,
        )

    def _read(self, world: np.void) -> None:
        bullet = self._bullet
        angles, speeds, *_ = zip(
            *bullet.getJointStates(self._robot.body, self._robot.joints), strict=True
        )
        place, (x, y, z, w) = bullet.getBasePositionAndOrientation(self._cube)
        linear, angular = bullet.getBaseVelocity(self._cube)
        world["qpos"], world["qvel"] = (*angles, *place, w, x, y, z), (*speeds, *linear, *angular)

    def _note_contacts(self, job: np.void) -> None:
        bullet, robot, force = self._bullet, self._robot, np.zeros(3)
        job["touches"] = False
        contacts = [each for each in bullet.getContactPoints(robot.body) if each[9] > 0]
        if not contacts:
            return
        *_, origin, turn = bullet.getLinkState(robot.body, robot.links["gripper"])
        axes = np.reshape(bullet.getMatrixFromQuaternion(turn), (3, 3))
        for _, _, other, link, _, point, _, normal, _, push, *friction in contacts:
            force += np.dot((push, *friction[::2]), (normal, *friction[1::2]))
            job["hit_table"] |= other == self._table
            if other == self._cube:
                side = np.subtract(point, origin) @ axes[:, 1]
                job["touches"][turns.touch(link in self._pads, side, -(normal @ axes))] = True
        job["force_n"] = max(job["force_n"], np.linalg.norm(force))


_simulator = cache(_Simulator)


def _run(cell: Cell, jobs: Records) -> Records:
    jobs = jobs.copy()
    for job in jobs:
        if not job["unstable"]:
            _simulator(cell).run(job)
    return jobs
