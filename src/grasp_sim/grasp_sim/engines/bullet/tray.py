"""The `bullet` engine with a tray. An object takes part only while something may move it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.engines.bullet.engine import BulletEngine, Simulator
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.objects import tray_dynamics
from grasp_sim.world import scene

_AT_REST = np.repeat([0.002, 0.05], 3)  # m/s and rad/s
_REACH_M = 0.03  # of the robot in a control period
_LOST_M = -2.0  # the height of an object that has fallen off the table


class BulletTrayEngine(BulletEngine):
    """The examiner's `Engine`, for a tray."""

    _record = staticmethod(tray_dynamics)

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        super().reset(worlds, dynamics, scenes)
        self.put_object(worlds, scenes)

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        super().put_object(worlds, scenes)
        self._worlds["qvel"][worlds, self._coordinates.objects.start + 2 :: 6] = (
            -2 * _AT_REST[2]
        )  # they fall

    def _simulator(self) -> type[Simulator]:
        return _TraySimulator


class _TraySimulator(Simulator):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        bullet, half_m = self.bullet, divider_half_size_m(cell)
        self._library = library(cell).shapes
        solids = [bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=half_m)]
        for wall in tray_walls(cell):
            solids.append(bullet.createCollisionShape(bullet.GEOM_MESH, vertices=wall.tolist()))
        self._tray = [bullet.createMultiBody(0, solid) for solid in solids]
        self._divider_m = cell.floor_height_m + half_m[2]

    def _take_part(self, world: np.void) -> list[tuple[int, int, float, Floats]]:
        contents, masses_kg = world["dynamics"]["contents"], world["dynamics"]["masses_kg"]
        x, y, yaw = contents["divider"]
        turn = 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)
        self.bullet.resetBasePositionAndOrientation(self._tray[0], (x, y, self._divider_m), turn)
        rows, lengths_m = contents["shapes"].astype(int), contents["lengths_m"]
        places, radii_m = self._poses(world)[:, :3], self._library["radius"][rows] * lengths_m
        boxes = np.array(
            [self.bullet.getAABB(self._robot.body, link) for link in self._robot.joints]
        )
        to_robot = places[:, None].clip(boxes[:, 0], boxes[:, 1]) - places[:, None]
        near = np.linalg.norm(to_robot, axis=2).min(axis=1) < radii_m + _REACH_M
        moving = (np.abs(self._twists(world)) > _AT_REST).any(axis=1)
        gaps_m = np.linalg.norm(places[:, None] - places, axis=2) - radii_m - radii_m[:, None]
        stirred = (moving | near) & ~scene.is_absent(self._poses(world))
        stirred &= places[:, 2] > _LOST_M
        for _ in range(2):  # what they may touch, and what that may lean on
            stirred = (gaps_m < 0.005) @ stirred
        inertias = self._library["inertia"][rows] * (masses_kg * lengths_m**2)[:, None]
        return [
            (i, self._solid(rows[i], lengths_m[i]), masses_kg[i], inertias[i])
            for i in np.flatnonzero(stirred).tolist()
        ]

    def _solid(self, row: int, length_m: float) -> int:
        """Bullet makes a compound only from a file, with a convex part for each OBJ object."""
        if (key := (row, round(length_m, 3))) not in self._shapes:
            shape, lines = self._library[row], []
            for part, corners in enumerate(shape["corners"][: shape["parts"]].astype(float)):
                faces = shape["faces"][part].astype(int)
                lines += [f"o {part}", *("v {} {} {}".format(*each) for each in corners * key[1])]
                lines += [
                    "f {} {} {}".format(*f + part * len(corners) + 1) for f in faces if f.any()
                ]
            with TemporaryDirectory() as folder:
                (path := Path(folder, "solid.obj")).write_text("\n".join(lines), "ascii")
                kind = self.bullet.GEOM_MESH
                self._shapes[key] = self.bullet.createCollisionShape(kind, fileName=str(path))
        return self._shapes[key]
