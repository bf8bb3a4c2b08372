"""The twin's use of the depth camera: it finds the bin, and then makes heightmaps of it."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.bin_model import BinModel
from grasp_core.collision.body import Body, ball
from grasp_core.collision.heightmap import Heightmap
from grasp_core.collision.mapping import Mapper
from grasp_core.collision.registration import Pinhole, Sighting, register
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import tool_pose
from grasp_core.sensors.observation import Capture, View
from grasp_core.tasks.bin import BinSpec
from grasp_core.twin.robot import FaultError, Robot

_LATE_S = 1.0  # on top of two captures, of which one may have been under way
_MOVED_RAD = 0.01
_BESIDE_BIN_M = 0.075  # what is held nearer to the bin shows in the heightmap, and hides less
_Found = TypeVar("_Found")


def mapper_for(cell: Cell, camera: Pinhole, model: BinModel) -> Mapper:
    task, shape = BinSpec(cell), View.for_heightmaps(cell).shape[:2]
    bounds_m = np.array([task.mapped_m.min(axis=0), task.mapped_m.max(axis=0)])
    return Mapper(camera, shape, model, bounds_m, task.margins, task.tray.divider_height_m)


def find_bin(cell: Cell, sightings: Sequence[Sighting]) -> Mapper:
    """A mapper for the camera and the tray as the depth shows them."""
    stated = Pinhole(cell.camera.to_base, View.for_heightmaps(cell).lens(cell.camera))
    return mapper_for(cell, *register(sightings, stated, BinSpec(cell).model))


class Perception:
    """Its methods are generators that yield until time has passed, as the motions' are."""

    def __init__(self, cell: Cell, body: Body, robot: Robot) -> None:
        self._cell, self._body, self._robot = cell, body, robot
        self._sightings: list[Sighting] = []
        self.mapper: Mapper | None = None
        #: Whether it is waiting for a capture.
        self.waiting = False
        #: When the newest capture was triggered.
        self.taken_at = -np.inf

    def register(self, anew: bool) -> Generator[None, None, Heightmap]:
        """Find the bin, or find it more exactly with the arm at one more pose.

        The arm must stand still, with the gripper wide open.
        """
        capture, passed = yield from self._capture()
        sighting = Sighting(capture.depth_m, *self._body.skin(passed[-1]))
        self._sightings = sightings = [sighting] if anew else [*self._sightings, sighting]
        self.mapper = yield from self._fit(lambda: find_bin(self._cell, sightings))
        return (yield from self._robot.compute(lambda: self._build(capture, passed, 0.0)))

    def look(self, held_m: float = 0.0) -> Generator[None, None, Heightmap]:
        """The arm may move meanwhile, and hold something that reaches that far from the tips."""
        capture, passed = yield from self._capture()
        return (yield from self._robot.compute(lambda: self._build(capture, passed, held_m)))

    def _fit(self, registration: Callable[[], _Found]) -> Generator[None, None, _Found]:
        try:
            return (yield from self._robot.compute(registration))
        except GraspError as error:
            remedy = "check the tray's place and keys in the cell file, or calibrate again"
            raise FaultError("camera", str(error), remedy) from None

    def _capture(self) -> Generator[None, None, tuple[Capture, list[Floats]]]:
        """One that was triggered after this call, and the joints that the arm has passed since."""
        robot, since = self._robot, self._robot.now
        passed, self.waiting = [robot.joints], True
        try:
            while not (robot.capture and robot.capture.taken_at >= since):
                if robot.now - since > 2 * self._cell.camera.capture_3d_s + _LATE_S:
                    raise FaultError("camera", "no depth came in time", "check zivid_bridge")
                yield
                if np.abs(robot.joints - passed[-1]).max() > _MOVED_RAD:
                    passed.append(robot.joints)
        finally:
            self.waiting = False
        capture, robot.capture = robot.capture, None
        self.taken_at = capture.taken_at
        return capture, passed

    def _build(self, capture: Capture, passed: list[Floats], held_m: float) -> Heightmap:
        assert self.mapper
        body, opening_m = self._body, self._robot.gripper.opening_m
        points_m = [body.points(joints, opening_m) for joints in passed]
        for joints in passed[::3] if held_m else ():
            around_m = tool_pose(joints, body.chain)[:3, 3] + ball(held_m)
            points_m.append(around_m[self.mapper.model.beyond(around_m[:, :2]) > _BESIDE_BIN_M])
        return self.mapper.build(capture.depth_m, capture.colour, np.vstack(points_m))
