"""Simulated cells with a tray."""

from functools import cached_property

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Records
from grasp_core.control.action_controller import fingertip_heights
from grasp_core.control.limits import Limits
from grasp_core.robot.kinematics import Place, tool_poses
from grasp_core.tasks.success import CARRY_HEIGHT_M, LIFT_HEIGHT_M
from grasp_sim.tasks.bin.library import for_objects, library
from grasp_sim.tasks.bin.objects import as_rows, bounds, fill_trays, tray_dynamics
from grasp_sim.world import scene
from grasp_sim.world.worlds import Worlds

_REST_CYCLES, _MOST_RESTS = 10, 30
_CLEAR_M = 0.015
_AT_REST = 0.005  # the most that a position (m) or a quaternion changes in those cycles


class TrayWorlds(Worlds):
    """A batch of simulated cells, each with a tray into which its objects fall after a reset."""

    props_field = "contents"
    _record = staticmethod(tray_dynamics)
    with_objects = staticmethod(for_objects)

    @property
    def props(self) -> Floats:
        return as_rows(self.dynamics["contents"])

    @property
    def gripped(self) -> Bools:
        """An odd shape may as well hang from a pad's edge, so any touch counts."""
        return np.asarray(self.touches.any(axis=1))

    def sample_dynamics(
        self, rng: np.random.Generator, count: int, place: Place | None = None
    ) -> Records:
        return fill_trays(self.cell, self.objects, rng, count)

    def reset(self, worlds: Ints, dynamics: Records) -> None:
        super().reset(worlds, dynamics)
        self._lay_m[worlds] = dynamics["poses"][..., 2]

    def come_to_rest(self, worlds: Ints) -> None:
        """The objects fall with the arm swung away. Any that then reach up to it are taken out."""
        dynamics = self.dynamics[worlds]
        aside = dynamics.copy()
        aside["joints"][:, 0] -= np.copysign(np.pi, aside["joints"][:, 0])
        self.reset(worlds, aside)
        self.wait_for_objects(worlds)

        dynamics["poses"] = poses = scene.object_poses(self.scenes[worlds])
        low, high = (poses[..., :3] + end for end in self._bounds(dynamics["contents"], poses))
        tips = tool_poses(np.ascontiguousarray(dynamics["joints"]), self._limits.chain)[
            :, None, :3, 3
        ]
        apart_m = np.linalg.norm((tips.clip(low, high) - tips)[..., :2], axis=-1)
        in_the_way = high[..., 2] > tips[..., 2] - self._limits.tip_m - _CLEAR_M
        in_the_way &= apart_m < self.cell.robot.gripper.radius_m + _CLEAR_M
        scene.take_away(dynamics["poses"], in_the_way | (poses[..., 2] < self.cell.table.height_m))
        self.reset(worlds, dynamics)

    def wait_for_objects(self, worlds: Ints, at_rest: float = _AT_REST) -> None:
        """Until they lie still, or for three seconds."""
        for _ in range(_MOST_RESTS):
            before = self.scenes[worlds, scene.OBJECTS]
            self.advance(worlds, _REST_CYCLES)
            moved = np.abs(self.scenes[worlds, scene.OBJECTS] - before).max(axis=1)
            if not len(worlds := worlds[moved > at_rest]):
                break

    def fallen(self) -> Floats:
        """Every object is back where it started."""
        opening_m = self.scenes[:, scene.OPENING]
        return scene.make_scenes(self.joints, opening_m, self._poses(self.dynamics))

    @cached_property
    def _lay_m(self) -> Floats:
        """The height of each object's centre when the fingers began to close."""
        return np.zeros(self.dynamics["masses_kg"].shape)

    def _bounds(self, contents: Records, poses: Floats) -> tuple[Floats, Floats]:
        shapes = library(self.cell).shapes[contents["shapes"].astype(int)]
        return bounds(shapes, contents["lengths_m"], poses[..., 3:])

    def _note_lifts(self, worlds: Ints, cycles: int) -> None:
        fingers = self.fingers.read(worlds)
        is_busy = fingers.holding | fingers.moving | self.gripped[worlds]
        is_open = worlds[~(fingers.closing & is_busy)]  # or partly so, before a grasp
        self._lay_m[is_open] = scene.object_poses(self.scenes[is_open])[..., 2]
        super()._note_lifts(worlds, cycles)

    @cached_property
    def _limits(self) -> Limits:
        return self.cell.limits(mapped=True)

    def _is_carried_high(self, worlds: Ints) -> Bools:
        """The fingertips must be at the height at which any object clears the others."""
        heights_m = fingertip_heights(self.joints[worlds], self._limits) - self._limits.table_m
        return np.asarray(heights_m >= CARRY_HEIGHT_M)

    def _rises_m(self) -> Floats:
        """One that has risen enough must also hang that far clear of the tray's floor."""
        poses = scene.object_poses(self.scenes)
        rises_m = poses[..., 2] - self._lay_m
        if len(up := np.flatnonzero((rises_m >= LIFT_HEIGHT_M).any(axis=1))):
            lowest_m = (
                poses[up, :, 2] + self._bounds(self.dynamics["contents"][up], poses[up])[0][..., 2]
            )
            rises_m[up] = np.minimum(rises_m[up], lowest_m - self._limits.table_m)
        return np.asarray(rises_m)

    def _poses(self, dynamics: Records) -> Floats:
        return np.asarray(dynamics["poses"].reshape(len(dynamics), -1))


WORLDS = TrayWorlds
