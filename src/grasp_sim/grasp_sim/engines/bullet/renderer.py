"""The examiner's scene in PyBullet's own renderer."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.files.images import read_image
from grasp_core.robot.gripper import GRIPPER_LINK
from grasp_core.sensors.observation import project, rays
from grasp_description.hulls import hull_triangles, shape_triangles
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.engines.bullet import room as bullet_room
from grasp_sim.engines.bullet.model import Client, Robot
from grasp_sim.engines.subprocess_engine import Coordinates
from grasp_sim.randomization.looks import Look, Room, list_photos
from grasp_sim.world import scene
from grasp_sim.world.objects import as_contents, library

_NEAR_M, _FAR_M = 0.1, 6.0
_SHADOW_SIDE = 144
_AWAY = (0.0, 0.0, -50.0)
_CLEARANCE_M = 0.09  # between the pick area and the clutter, so that the gripper fits
_CLUTTER_COLOURS = (
    *((0.9, 0.45, 0.1), (0.1, 0.25, 0.7), (0.08, 0.08, 0.08), (0.65, 0.12, 0.1)),
    *((0.9, 0.8, 0.15), (0.9, 0.9, 0.88), (0.15, 0.5, 0.2), (0.55, 0.4, 0.25)),
)
_PRINTS = ("wood", "cloth", "cardboard")
_CABLE_COLOURS = ((0.05, 0.05, 0.05), (0.85, 0.85, 0.8), (0.9, 0.4, 0.05), (0.1, 0.3, 0.7))


class SceneRenderer:
    """A PyBullet client that holds the examiner's room, and renders scenes in it."""

    def __init__(self, cell: Cell, look: Look) -> None:
        self._cell, self._room = cell, look.room or Room()
        self._bullet = bullet = Client()
        self._robot, self._outline = (Robot(bullet, cell.robot, d) for d in ("fine", "coarse"))
        self._coordinates = Coordinates(cell.robot)
        room, rng, top = self._room, np.random.default_rng(0), cell.table.height_m
        (x0, y0), (x1, y1) = cell.table.min_m, cell.table.max_m
        table = bullet_room.material(room.table, room.table_colour)
        wall = bullet_room.material("laminate", room.wall_colour)
        self._surfaces: list[int] = []
        for corners, made, photos in (
            ([(x0, y0, top), (x1, y0, top), (x1, y1, top)], table, look.table_texture),
            ([(x0, -2, top - 0.8), (x0, 2, top - 0.8), (x0, 2, 2)], wall, look.wall_texture),
            ([(x0, -2, top - 0.8), (3, -2, top - 0.8), (3, 2, top - 0.8)], wall // 2, None),
        ):
            picture = read_image(list_photos(photos)[0]) if photos else made
            self._surfaces.append(self._add_surface(np.array(corners), picture.astype(np.uint8)))
        self._clutter = [self._add_thing(rng, number) for number in range(room.clutter)]
        self._cables = []
        for colour in _CABLE_COLOURS[: room.cables]:
            knots = np.column_stack(
                [rng.normal(0, 0.025, 6), np.linspace(-0.5, 0.5, 6), np.full(6, 0.005)]
            )
            self._cables.append(self._add_cable(knots, colour))
        # The gripper's own cable, in its frame.
        loop = [
            (-0.035, 0.02, 0.02),
            (-0.065, 0.05, -0.02),
            (-0.07, 0.07, -0.1),
            (-0.05, 0.06, -0.2),
        ]
        self._lead = self._add_cable(np.array(loop), _CABLE_COLOURS[0])
        self._cubes: dict[tuple[float, ...], int] = {}
        self._cube = -1
        self._looks: dict[tuple[float, ...], int] = {}
        self._objects: list[int] = []
        if cell.tray:
            self._add_tray(look)

    def shoot(self, shot: np.void, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        """Colour from 0 to 1, (height, width, 3), and depth (m), of a shot of `BulletCameras`."""
        room, camera, lens = self._room, shot["appearance"]["camera"], shot["lens"]
        rng = np.random.default_rng(shot["appearance"]["seed"])
        self._pose(shot["scene"], shot["props"])
        self._scatter(rng)
        lamp = np.append(rng.uniform(-0.7, 1.0, 2), 1.0)
        lamp /= np.linalg.norm(lamp)
        colour, depth_m = self._render(camera, lens, shape, lamp)
        self._dress(for_shadows=True)

        # PyBullet's own shadows are faint and coarse. What the lamp cannot see lies in shadow.
        above, aside = np.eye(4), np.cross((0, 1, 0), lamp) / np.hypot(lamp[0], lamp[2])
        above[:3, :3] = np.column_stack([aside, np.cross(aside, lamp), -lamp])
        above[:3, 3] = (*self._cell.object.area_centre_m, self._cell.table.height_m) + 2.5 * lamp
        lamp_lens = _SHADOW_SIDE * np.array([3.5, 3.5, 0.5, 0.5])
        reach_m = self._render(above, lamp_lens, (_SHADOW_SIDE,) * 2, lamp)[1]
        points = np.moveaxis(rays(camera, lens, shape) * depth_m, 0, -1) + camera[:3, 3]
        pixels = np.nan_to_num(project(points, above, lamp_lens) - 0.5).astype(np.float32)
        reached_m = cv2.remap(reach_m, pixels, None, cv2.INTER_NEAREST, borderValue=(_FAR_M,))  # type: ignore[call-overload]
        shaded = (points - above[:3, 3]) @ -lamp > reached_m + 0.015
        colour[shaded] *= room.ambient / max(room.ambient + room.lamp * lamp[2], 1e-6)
        return colour, depth_m

    def _render(
        self, camera: Floats, lens: Floats, shape: tuple[int, int], lamp: Floats
    ) -> tuple[Floats, Floats]:
        bullet, room, (height, width), (fx, fy, cx, cy) = self._bullet, self._room, shape, lens
        span = _FAR_M - _NEAR_M
        # This renderer samples each pixel at its lower left corner.
        projection = [
            [2 * fx / width, 0, 1 - 2 * (cx - 0.5) / width, 0],
            [0, 2 * fy / height, 2 * (cy + 0.5) / height - 1, 0],
            [0, 0, -(_FAR_M + _NEAR_M) / span, -2 * _FAR_M * _NEAR_M / span],
            [0, 0, -1, 0],
        ]
        view = np.linalg.inv(camera @ np.diag([1, -1, -1, 1]))
        _, _, colour, buffer, _ = bullet.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            np.array(projection).T.ravel().tolist(),
            lightDirection=lamp.tolist(),
            lightAmbientCoeff=room.ambient,
            lightDiffuseCoeff=room.lamp,
            lightSpecularCoeff=room.glare,
            renderer=bullet.ER_TINY_RENDERER,
            flags=bullet.ER_NO_SEGMENTATION_MASK,
        )
        depth_m = _FAR_M * _NEAR_M / (_FAR_M - span * np.reshape(buffer, shape))
        return np.reshape(colour, (*shape, 4))[..., :3] / np.float32(255), depth_m.astype(
            np.float32
        )

    def _pose(self, row: Floats, props: Floats) -> None:
        bullet, robot, qpos = self._bullet, self._robot, self._coordinates.positions(row)
        self._dress(for_shadows=False)
        for each in (robot, self._outline):
            each.put(joints := qpos[self._coordinates.robot], np.zeros_like(joints))
        held = bullet.getLinkState(
            robot.body, robot.links[GRIPPER_LINK], computeForwardKinematics=1
        )
        bullet.resetBasePositionAndOrientation(self._lead, *held[4:6])
        if self._cell.tray:
            self._fill_tray(scene.object_poses(row), as_contents(props[None])[0])
            return
        if self._cube >= 0:
            bullet.resetBasePositionAndOrientation(self._cube, _AWAY, (0, 0, 0, 1))
        size = tuple(np.round(props, 3).tolist())  # a shape cannot be resized or removed
        if size not in self._cubes:
            colour = 0.06 + 0.78 * np.array(self._cell.object.colour)
            self._cubes[size] = self._add(bullet.GEOM_BOX, colour, halfExtents=size)
        self._cube = self._cubes[size]
        bullet.resetBasePositionAndOrientation(self._cube, qpos[-7:-4], np.roll(qpos[-4:], -1))

    def _add_tray(self, look: Look) -> None:
        cell, room, bullet = self._cell, self._room, self._bullet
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

    def _fill_tray(self, poses: Floats, contents: np.void) -> None:
        """An object with two colours in training's engine is printed on here."""
        bullet, (x, y, yaw) = self._bullet, contents["divider"]
        self._put(self._divider, (x, y, self._divider_m), yaw)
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

    def _dress(self, for_shadows: bool) -> None:
        """Drawing is slow, and shadows need neither the surfaces nor many triangles."""
        for body in (*self._surfaces, self._robot.body, self._outline.body):
            shown = for_shadows == (body == self._outline.body)
            self._put(body, (0.0, 0.0, 0.0) if shown else _AWAY, 0.0)

    def _scatter(self, rng: np.random.Generator) -> None:
        """Clutter on a ring around the pick area, and cables along its long sides."""
        thing, top = self._cell.object, self._cell.table.height_m
        for body, reach_m, half_height_m in self._clutter:
            shares = rng.uniform(-1, 1, 2)
            shares[rng.integers(2)] = rng.choice([-1, 1])
            place = thing.in_area(shares[None], _CLEARANCE_M + reach_m + rng.uniform(0, 0.08))[0]
            self._put(body, (*place, top + half_height_m), rng.uniform(0, np.pi))
        for body in self._cables:
            place = thing.in_area(np.array([[rng.choice([-1, 1]), 0]]), rng.uniform(0.11, 0.2))[0]
            self._put(body, (*place, top), np.radians(thing.area_yaw_deg) + rng.normal(0, 0.12))

    def _put(self, body: int, place: tuple[float, ...], yaw: float) -> None:
        turn = (0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        self._bullet.resetBasePositionAndOrientation(body, place, turn)

    def _add(self, kind: int, colour: Floats | tuple[float, ...], **shape: object) -> int:
        looks = {"rgbaColor": (*colour, 1), "specularColor": (1, 1, 1)}
        visual = self._bullet.createVisualShape(kind, **looks, **shape)
        return int(self._bullet.createMultiBody(0, -1, visual))

    def _add_thing(self, rng: np.random.Generator, number: int) -> tuple[int, float, float]:
        """A box or a can, how far it reaches from its centre, and half of its height."""
        half, bullet = rng.uniform((0.015, 0.02, 0.008), (0.03, 0.06, 0.035)), self._bullet
        colour = _CLUTTER_COLOURS[number % len(_CLUTTER_COLOURS)]
        if number % 3 == 2:
            body = self._add(bullet.GEOM_CYLINDER, colour, radius=half[0], length=2 * half[2])
        else:
            body = self._add(bullet.GEOM_BOX, colour, halfExtents=half)
        return body, float(np.hypot(*half[:2])), half[2]

    def _add_cable(self, knots: Floats, colour: tuple[float, ...]) -> int:
        vertices, normals, triangles = bullet_room.tube(knots, 0.004)
        mesh = {"vertices": vertices.tolist(), "normals": normals.tolist(), "indices": triangles}
        return self._add(self._bullet.GEOM_MESH, colour, uvs=[(0, 0)] * len(vertices), **mesh)

    def _add_surface(self, corners: Floats, picture: Pixels) -> int:
        """A rectangle from three of its corners, with the picture repeating every metre."""
        (a, b, c), bullet = corners, self._bullet
        across, along, normal = np.linalg.norm(b - a), np.linalg.norm(c - b), np.cross(b - a, c - b)
        body = self._add(
            bullet.GEOM_MESH,
            (1, 1, 1),
            vertices=np.array([a, b, c, a + c - b]).tolist(),
            normals=[(normal / np.linalg.norm(normal)).tolist()] * 4,
            uvs=[(0, 0), (across, 0), (across, along), (0, along)],
            indices=[0, 1, 2, 0, 2, 3],
        )
        bullet.changeVisualShape(body, -1, textureUniqueId=self._texture(picture))
        return body

    def _texture(self, picture: Pixels) -> int:
        with TemporaryDirectory() as folder:
            square = cv2.resize(picture, (512, 512), interpolation=cv2.INTER_AREA)
            Image.fromarray(square).save(path := Path(folder, "surface.png"), compress_level=0)
            return int(self._bullet.loadTexture(str(path)))


def _faceted(triangles: Floats) -> dict[str, object]:
    """Triangles, (n, 3, 3), as the arguments of a visual mesh."""
    a, b, c = triangles.transpose(1, 0, 2)
    normals, vertices = np.cross(b - a, c - a).repeat(3, axis=0), triangles.reshape(-1, 3)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20)
    uvs = 0.5 + 2 * (vertices[:, :2] + vertices[:, 2:])
    arrays = {"vertices": vertices, "normals": normals, "uvs": uvs, "indices": np.arange(len(uvs))}
    return {name: values.tolist() for name, values in arrays.items()}


scene_renderer = lru_cache(1)(SceneRenderer)  # each holds every mesh that it has ever shown
