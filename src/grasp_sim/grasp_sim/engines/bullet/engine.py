"""The `bullet` engine: the examiner's physics, with lagging servos and an articulated gripper."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.robot.gripper import GRIPPER_LINK
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_description.table import table_top
from grasp_sim.engines import Trace, subprocess_engine
from grasp_sim.engines.bullet.model import Client, Robot
from grasp_sim.engines.bullet.servos import Servos
from grasp_sim.engines.subprocess_engine import Coordinates
from grasp_sim.randomization.dynamics import box_inertia
from grasp_sim.world import scene

_UNDAMPED = {"linearDamping": 0.0, "angularDamping": 0.0}
_FASTEST_M_S = 20.0
_SUBSTEPS = 4  # of a cycle; with fewer, a light object creeps out of a grip
#: Quaternions of 1° turns, about a tetrahedron's axes.
_WOBBLES = [(x, y, x * y / 0.005, 1.0) for x in (-0.005, 0.005) for y in (-0.005, 0.005)]


class BulletEngine(subprocess_engine.SubprocessEngine):
    """The examiner's `Engine`, for a cube."""

    def __init__(self, cell: Cell, count: int, threads: int, compliant: bool) -> None:
        if compliant:
            raise GraspError("the bullet engine has only the cell's stiff arm; add --rules cell")
        run = partial(_run, self._simulator(), cell)
        super().__init__(run, cell, Coordinates(cell.robot), count, threads)

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        actions = np.dstack([joint_path, self._gripper.positions(drive_path)])
        return self._carry_out(worlds, actions, joint_path)

    def _simulator(self) -> "type[Simulator]":
        return Simulator


class Simulator:
    """One PyBullet client, which steps any world that it is handed."""

    def __init__(self, cell: Cell) -> None:
        self.bullet = bullet = Client()
        step_s = CYCLE_S / _SUBSTEPS
        bullet.setGravity(0, 0, -9.81)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=step_s, numSolverIterations=60, deterministicOverlappingPairs=1
        )
        self._robot = robot = Robot(bullet, cell.robot, "coarse")
        self._servos = Servos(bullet, robot, cell.robot, step_s)
        self._coordinates = Coordinates(cell.robot)
        self._pads = [robot.links[finger] for finger in cell.robot.gripper.fingers]
        top = table_top(cell)
        slab = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=np.divide(top.scale, 2))
        raised = np.add(top.pose[:3, 3], (0, 0, cell.floor_height_m - cell.table.height_m))
        self._table = bullet.createMultiBody(0, slab, basePosition=raised)
        self._shapes: dict[tuple[float, ...], int] = {}
        # A body with no visual shape would have its mesh read again, for drawing.
        self._speck = bullet.createVisualShape(bullet.GEOM_BOX, halfExtents=(1e-3,) * 3)
        self._tray: list[int] = []
        self._objects: dict[int, int] = {}  # the body of each object that takes part

    def run(self, job: np.void) -> None:
        bullet, world = self.bullet, job["world"]
        self._enter(world)
        for action, row in zip(job["actions"], job["scenes"], strict=True):
            force = np.zeros(3)
            for _ in range(_SUBSTEPS):
                self._servos.drive(action)
                bullet.stepSimulation()
                contacts = [
                    each for each in bullet.getContactPoints(self._robot.body) if each[9] > 0
                ]
                force += _net_force(contacts) / _SUBSTEPS
            self._read(world)
            row[:] = self._coordinates.scene(world["qpos"])
            job["force_n"] = max(job["force_n"], np.linalg.norm(force))
            job["last_force_n"] = force
            self._note_contacts(job, contacts)
        job["unstable"] = not (np.abs(self._twists(world)[:, :3]) < _FASTEST_M_S).all()

    def _poses(self, world: np.void) -> Floats:
        """A view of each object's position and quaternion, (objects, 7)."""
        return np.asarray(world["qpos"][self._coordinates.objects].reshape(-1, 7))

    def _twists(self, world: np.void) -> Floats:
        return np.asarray(world["qvel"][self._coordinates.objects].reshape(-1, 6))

    def _enter(self, world: np.void) -> None:
        bullet, drawn = self.bullet, world["dynamics"]
        self._robot.put(
            world["qpos"][self._coordinates.robot], world["qvel"][self._coordinates.robot]
        )
        while self._objects:  # with them go the contacts that the last world left
            bullet.removeBody(self._objects.popitem()[1])
        for number, shape, mass_kg, inertia in self._take_part(world):
            pose = self._poses(world)[number]
            body = bullet.createMultiBody(mass_kg, shape, self._speck, pose[:3], pose[[4, 5, 6, 3]])
            # Bullet multiplies the two frictions of a pair.
            bullet.changeDynamics(
                body, -1, lateralFriction=1.0, localInertiaDiagonal=inertia, **_UNDAMPED
            )
            self._objects[number] = body
        self._find_contacts(world)
        for body in (self._table, *self._tray):
            bullet.changeDynamics(body, -1, lateralFriction=drawn["table_friction"])
        for pad in self._pads:
            bullet.changeDynamics(self._robot.body, pad, lateralFriction=drawn["pad_friction"])

    def _find_contacts(self, world: np.void) -> None:
        """Bullet finds one point of a contact in each pass, and a face needs several to rest on.

        Without this, a held or standing object would pivot and creep at the start of every job.
        """
        bullet, poses, twists = self.bullet, self._poses(world), self._twists(world)
        for wobble in (*_WOBBLES, (0, 0, 0, 1)) if self._objects else ():
            for number, body in self._objects.items():
                pose = poses[number, :3], poses[number, [4, 5, 6, 3]]
                tilted = bullet.multiplyTransforms(*pose, (0, 0, 0), wobble)[1]
                bullet.resetBasePositionAndOrientation(body, pose[0], tilted)
            bullet.performCollisionDetection()
        for number, body in self._objects.items():
            bullet.resetBaseVelocity(body, twists[number, :3], twists[number, 3:])

    def _take_part(self, world: np.void) -> list[tuple[int, int, float, Floats]]:
        """The number, collision shape, mass and inertia of each object to simulate."""
        drawn, bullet = world["dynamics"], self.bullet
        if scene.is_absent(self._poses(world)[0]):
            return []
        # A shape cannot be resized or freed, so sizes come in steps of 0.2 mm.
        size = tuple(np.round(drawn["half_size_m"], 4).tolist())
        if size not in self._shapes:
            self._shapes[size] = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=size)
        return [(0, self._shapes[size], drawn["mass_kg"], box_inertia(drawn))]

    def _read(self, world: np.void) -> None:
        bullet = self.bullet
        angles, speeds, *_ = zip(
            *bullet.getJointStates(self._robot.body, self._robot.joints), strict=True
        )
        world["qpos"][self._coordinates.robot], world["qvel"][self._coordinates.robot] = (
            angles,
            speeds,
        )
        for number, body in self._objects.items():
            place, (x, y, z, w) = bullet.getBasePositionAndOrientation(body)
            self._poses(world)[number] = *place, w, x, y, z
            self._twists(world)[number] = sum(bullet.getBaseVelocity(body), ())

    def _note_contacts(self, job: np.void, contacts: list[Any]) -> None:
        bullet, robot = self.bullet, self._robot
        job["touches"] = job["on_tray"] = False
        if not contacts:
            return
        *_, origin, turn = bullet.getLinkState(robot.body, robot.links[GRIPPER_LINK])
        axes = np.reshape(bullet.getMatrixFromQuaternion(turn), (3, 3))
        for _, _, other, link, _, point, _, normal, *_ in contacts:
            job["hit_table"] |= other == self._table
            job["on_tray"] |= other in self._tray
            if other in self._objects.values():
                side, toward = np.subtract(point, origin) @ axes[:, 1], -(normal @ axes)
                job["touches"][subprocess_engine.touch(link in self._pads, side, toward)] = True


def _net_force(contacts: list[Any]) -> Floats:
    """The sum of the normal and both friction forces (N) of PyBullet's contact points."""
    x = y = z = 0.0
    for contact in contacts:
        for newtons, way in ((contact[9], contact[7]), contact[10:12], contact[12:14]):
            x, y, z = x + newtons * way[0], y + newtons * way[1], z + newtons * way[2]
    return np.array([x, y, z])


@lru_cache(4)
def _simulator(kind: type[Simulator], cell: Cell) -> Simulator:
    return kind(cell)


def _run(kind: type[Simulator], cell: Cell, jobs: Records) -> Records:
    for job in (jobs := jobs.copy()):
        if not job["unstable"]:
            (simulator := _simulator(kind, cell)).run(job)  # type: ignore[arg-type]
            if simulator.bullet.is_full:
                _simulator.cache_clear()
    return jobs
