"""The twin's use of a camera on the wrist: captures from a still arm, placed by its joints."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.collision.body import GRIPPER_SPACING_M, Body, hand_points
from grasp_core.collision.heightmap import Heightmap
from grasp_core.collision.mapping import Layers, Mapper, merge
from grasp_core.collision.registration import Pinhole, Sighting, register
from grasp_core.robot.kinematics import tool_pose, tool_poses
from grasp_core.sensors.observation import Capture, View
from grasp_core.tasks.bin import BinSpec
from grasp_core.twin.perception import Perception, mapper_for
from grasp_core.twin.robot import FaultError

_STILL_RAD, _STILL_S, _PATIENCE_S = 0.0004, 0.1, 10.0


class Shot(NamedTuple):
    """A capture, and how the robot stood for it."""

    capture: Capture
    joints: Floats
    opening_m: float
    holding: bool = False


class WristMapper:
    """Makes the heightmaps of one bin from shots at any poses."""

    def __init__(self, cell: Cell, body: Body, survey: Sequence[Shot]) -> None:
        """Fits the bin's place and the hand-eye error to the `survey`, or raises `GraspError`."""
        self._cell, self._body = cell, body
        stated = Pinhole(cell.camera.to_mount, View.for_heightmaps(cell).lens(cell.camera))
        flanges = tool_poses(np.array([shot.joints for shot in survey]), cell.robot.to_flange)
        sightings = [Sighting(shot.capture.depth_m) for shot in survey]
        #: The camera's pose is in the flange's frame.
        self.camera, self.model = register(sightings, stated, BinSpec(cell).model, flanges)
        #: Of the last shot. All have the same grid.
        self.mapper = self._mapper_at(survey[-1].joints)

    def layers(self, shot: Shot) -> Layers:
        """The fingers are left out, and so is what they hold."""
        mapper, tips = self._mapper_at(shot.joints), tool_pose(shot.joints, self._body.chain)
        hand_m = hand_points(self._body.hand, shot.opening_m) @ tips[:3, :3].T + tips[:3, 3]
        hidden = mapper.behind(hand_m, GRIPPER_SPACING_M)
        if shot.holding:
            hidden |= mapper.over_heaps(shot.capture.depth_m)
        return mapper.layers(shot.capture.depth_m, shot.capture.colour, hidden)

    def surroundings(self, shot: Shot) -> Layers:
        """`layers` without the bin's contents, which change from one pick to the next."""
        layers, empty = self.layers(shot), self.mapper.empty
        inside = self.model.beyond(empty.places(*np.indices(empty.kinds.shape))) < self.model.lean_m
        upper_m = np.where(inside, np.float32(np.inf), layers.upper_m)
        return layers._replace(upper_m=upper_m, seen=layers.seen & ~inside, least_m=0.0)

    def heightmap(self, shots: Sequence[Shot], *others: Layers) -> Heightmap:
        return self.mapper.heightmap(merge([*map(self.layers, shots), *others]))

    def _mapper_at(self, joints: Floats) -> Mapper:
        pose = tool_pose(joints, self._cell.robot.to_flange) @ self.camera.to_base
        return mapper_for(self._cell, Pinhole(pose, self.camera.lens), self.model)


class WristPerception(Perception):
    """It takes shots where the arm stands, and never moves it."""

    def shoot(self) -> Generator[None, None, Shot]:
        """A capture during which the arm has moved is thrown away."""
        robot, deadline = self._robot, self._robot.now + _PATIENCE_S
        while robot.now < deadline:
            joints, since = robot.joints, robot.now
            while robot.now - since < _STILL_S:
                yield
            if np.abs(robot.joints - joints).max() < _STILL_RAD:
                joints = robot.joints
                capture, passed = yield from self._capture()
                if np.abs(np.array([*passed, robot.joints]) - joints).max() < _STILL_RAD:
                    gripper = robot.gripper
                    return Shot(capture, joints, gripper.opening_m, bool(gripper.holding))
        cause = "it does not stand still for the wrist camera"
        raise FaultError("arm", cause, "check that nothing else moves or shakes it")

    def fit(self, survey: Sequence[Shot]) -> Generator[None, None, WristMapper]:
        found = yield from self._fit(lambda: WristMapper(self._cell, self._body, survey))
        self.mapper = found.mapper
        return found
