"""Each task's objects in the examiner's renderer."""

from functools import lru_cache

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.files.images import read_image
from grasp_description.hulls import SHINY, hull_triangles, shape_triangles
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.engines.bullet import room as bullet_room
from grasp_sim.engines.bullet.renderer import AWAY, SceneRenderer
from grasp_sim.randomization.looks import Look, list_photos
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.objects import as_contents

_PRINTS = ("wood", "cloth", "cardboard")


class CubeRenderer(SceneRenderer):
    """The examiner's room with a cube."""

    def _prepare_objects(self, look: Look) -> None:
        self._cubes: dict[tuple[float, ...], int] = {}
        self._cube = -1

    def _show_objects(self, poses: Floats, props: Floats) -> None:
        bullet = self.bullet
        if self._cube >= 0:
            bullet.resetBasePositionAndOrientation(self._cube, AWAY, (0, 0, 0, 1))
        size = tuple(np.round(props, 3).tolist())  # a shape cannot be resized or removed
        if size not in self._cubes:
            colour = 0.06 + 0.78 * np.array(self._cell.object.colour)
            self._cubes[size] = self._add(bullet.GEOM_BOX, colour, halfExtents=size)
        self._cube = self._cubes[size]
        bullet.resetBasePositionAndOrientation(self._cube, poses[0, :3], poses[0, [4, 5, 6, 3]])


class TrayRenderer(SceneRenderer):
    """The examiner's room with a tray."""

    def _prepare_objects(self, look: Look) -> None:
        self._looks: dict[tuple[float, ...], int] = {}
        self._objects: list[int] = []
        cell, room, bullet = self._cell, self._room, self.bullet
        floor = bullet_room.material(room.tray, room.tray_colour)
        if look.tray_texture:
            floor = read_image(list_photos(look.tray_texture)[0])
        corners = np.column_stack(
            [cell.object.corners()[:0:-1], np.full(3, cell.floor_height_m + 2e-4)]
        )
        self._surfaces.append(self._add_surface(corners, floor))
        walls = np.vstack([*map(hull_triangles, tray_walls(cell))])
        self._add(bullet.GEOM_MESH, room.tray_colour, **_faceted(walls))
        half_m = divider_half_size_m(cell)
        self._divider = self._add(bullet.GEOM_BOX, room.tray_colour, halfExtents=half_m)
        self._divider_m = cell.floor_height_m + (half_m[2] if half_m[2] > 0.001 else -1.0)
        self._prints = [
            self._texture(bullet_room.material(name, (0.9, 0.9, 0.9))) for name in _PRINTS
        ]

    def _show_objects(self, poses: Floats, props: Floats) -> None:
        """An object with two colours in training's engine is printed on here."""
        contents = as_contents(props[None])[0]
        bullet, (x, y, yaw) = self.bullet, contents["divider"]
        self._put(self._divider, (x, y, self._divider_m), yaw)
        self._shiny.clear()
        while self._objects:
            bullet.removeBody(self._objects.pop())
        things = poses, contents["shapes"].astype(int), contents["lengths_m"], contents["colours"]
        for pose, row, length_m, (colour, other) in zip(*things, strict=True):
            if (key := (row, round(length_m, 3))) not in self._looks:
                surface = _faceted(key[1] * shape_triangles(library(self._cell).shapes[row]))
                self._looks[key] = bullet.createVisualShape(bullet.GEOM_MESH, **surface)
            body = bullet.createMultiBody(0, -1, self._looks[key], pose[:3], pose[[4, 5, 6, 3]])
            printed = self._prints[row % len(_PRINTS)] if (colour != other).any() else -1
            looks = {"rgbaColor": (*colour, 1), "specularColor": (1, 1, 1)}
            bullet.changeVisualShape(body, -1, textureUniqueId=printed, **looks)
            self._objects.append(body)
            if library(self._cell).objects["finish"][row] == SHINY:
                self._shiny.append(body)


def _faceted(triangles: Floats) -> dict[str, object]:
    """Triangles, (n, 3, 3), as the arguments of a visual mesh."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals, vertices = np.cross(b - a, c - a).repeat(3, axis=0), triangles.reshape(-1, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20)
    uvs = 0.5 + 2 * (vertices[:, :2] + vertices[:, 2:])
    arrays = {"vertices": vertices, "normals": normals, "uvs": uvs, "indices": np.arange(len(uvs))}
    return {name: values.tolist() for name, values in arrays.items()}


@lru_cache(1)
def scene_renderer(cell: Cell, look: Look) -> SceneRenderer:
    return {"lift": CubeRenderer, "bin": TrayRenderer}[cell.task.name](cell, look)
