"""The examiner's scene in PyBullet's own renderer."""

from abc import ABC, abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.cell import Cell
from grasp_core.files.images import read_image
from grasp_core.robot.gripper import GRIPPER_LINK
from grasp_core.sensors.observation import project, rays
from grasp_sim.engines.bullet import room as bullet_room
from grasp_sim.engines.bullet.model import Client, Robot
from grasp_sim.engines.subprocess_engine import Coordinates
from grasp_sim.randomization.looks import Look, Room, list_photos
from grasp_sim.world import scene

_NEAR_M, _FAR_M = 0.1, 6.0
_SHADOW_SIDE = 144
AWAY = (0.0, 0.0, -50.0)
_CLEARANCE_M = 0.09  # between the pick area and the clutter, so that the gripper fits
_CLUTTER_COLOURS = (
    *((0.9, 0.45, 0.1), (0.1, 0.25, 0.7), (0.08, 0.08, 0.08), (0.65, 0.12, 0.1)),
    *((0.9, 0.8, 0.15), (0.9, 0.9, 0.88), (0.15, 0.5, 0.2), (0.55, 0.4, 0.25)),
)
_CABLE_COLOURS = ((0.05, 0.05, 0.05), (0.85, 0.85, 0.8), (0.9, 0.4, 0.05), (0.1, 0.3, 0.7))


class SceneRenderer(ABC):
    """A PyBullet client that holds the examiner's room, and renders scenes in it."""

    def __init__(self, cell: Cell, look: Look) -> None:
        self._cell, self._room = cell, look.room or Room()
        self.bullet = bullet = Client()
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
        self._shiny: list[int] = []  # bodies
        self._prepare_objects(look)

    def shoot(self, shot: np.void, shape: tuple[int, int]) -> tuple[Floats, Floats, Bools]:
        """A shot of `BulletCameras`: colour from 0 to 1, depth (m), and which pixels show metal."""
        room, camera, lens = self._room, shot["appearance"]["camera"], shot["lens"]
        rng = np.random.default_rng(shot["appearance"]["seed"])
        self._pose(shot["scene"], shot["props"])
        self._scatter(rng)
        lamp = np.append(rng.uniform(-0.7, 1.0, 2), 1.0)
        lamp /= np.linalg.norm(lamp)
        colour, depth_m, bodies = self._render(camera, lens, shape, lamp)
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
        return colour, depth_m, np.isin(bodies, self._shiny)

    def _render(
        self, camera: Floats, lens: Floats, shape: tuple[int, int], lamp: Floats
    ) -> tuple[Floats, Floats, Ints]:
        bullet, room, (height, width), (fx, fy, cx, cy) = self.bullet, self._room, shape, lens
        span = _FAR_M - _NEAR_M
        # This renderer samples each pixel at its lower left corner.
        projection = [
            [2 * fx / width, 0, 1 - 2 * (cx - 0.5) / width, 0],
            [0, 2 * fy / height, 2 * (cy + 0.5) / height - 1, 0],
            [0, 0, -(_FAR_M + _NEAR_M) / span, -2 * _FAR_M * _NEAR_M / span],
            [0, 0, -1, 0],
        ]
        view = np.linalg.inv(camera @ np.diag([1, -1, -1, 1]))
        _, _, colour, buffer, bodies = bullet.getCameraImage(
            width,
            height,
            view.T.ravel().tolist(),
            np.array(projection).T.ravel().tolist(),
            lightDirection=lamp.tolist(),
            lightAmbientCoeff=room.ambient,
            lightDiffuseCoeff=room.lamp,
            lightSpecularCoeff=room.glare,
            renderer=bullet.ER_TINY_RENDERER,
        )
        depth_m = _FAR_M * _NEAR_M / (_FAR_M - span * np.reshape(buffer, shape))
        colour = np.reshape(colour, (*shape, 4))[..., :3] / np.float32(255)
        return colour, depth_m.astype(np.float32), np.reshape(bodies, shape)

    def _pose(self, row: Floats, props: Floats) -> None:
        bullet, robot, qpos = self.bullet, self._robot, self._coordinates.positions(row)
        self._dress(for_shadows=False)
        for each in (robot, self._outline):
            each.put(joints := qpos[self._coordinates.robot], np.zeros_like(joints))
        held = bullet.getLinkState(
            robot.body, robot.links[GRIPPER_LINK], computeForwardKinematics=1
        )
        bullet.resetBasePositionAndOrientation(self._lead, *held[4:6])
        self._show_objects(scene.object_poses(row), props)

    @abstractmethod
    def _prepare_objects(self, look: Look) -> None:
        """Add whatever holds the task's objects."""

    @abstractmethod
    def _show_objects(self, poses: Floats, props: Floats) -> None:
        """Put them at their poses, (objects, 7)."""

    def _dress(self, for_shadows: bool) -> None:
        """Drawing is slow, and shadows need neither the surfaces nor many triangles."""
        for body in (*self._surfaces, self._robot.body, self._outline.body):
            shown = for_shadows == (body == self._outline.body)
            self._put(body, (0.0, 0.0, 0.0) if shown else AWAY, 0.0)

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
        self.bullet.resetBasePositionAndOrientation(body, place, turn)

    def _add(self, kind: int, colour: Floats | tuple[float, ...], **shape: object) -> int:
        looks = {"rgbaColor": (*colour, 1), "specularColor": (1, 1, 1)}
        visual = self.bullet.createVisualShape(kind, **looks, **shape)
        return int(self.bullet.createMultiBody(0, -1, visual))

    def _add_thing(self, rng: np.random.Generator, number: int) -> tuple[int, float, float]:
        """A box or a can, how far it reaches from its centre, and half of its height."""
        half, bullet = rng.uniform((0.015, 0.02, 0.008), (0.03, 0.06, 0.035)), self.bullet
        colour = _CLUTTER_COLOURS[number % len(_CLUTTER_COLOURS)]
        if number % 3 == 2:
            body = self._add(bullet.GEOM_CYLINDER, colour, radius=half[0], length=2 * half[2])
        else:
            body = self._add(bullet.GEOM_BOX, colour, halfExtents=half)
        return body, float(np.hypot(*half[:2])), half[2]

    def _add_cable(self, knots: Floats, colour: tuple[float, ...]) -> int:
        vertices, normals, triangles = bullet_room.tube(knots, 0.004)
        mesh = {"vertices": vertices.tolist(), "normals": normals.tolist(), "indices": triangles}
        return self._add(self.bullet.GEOM_MESH, colour, uvs=[(0, 0)] * len(vertices), **mesh)

    def _add_surface(self, corners: Floats, picture: Pixels) -> int:
        """A rectangle from three of its corners, with the picture repeating every metre."""
        (a, b, c), bullet = corners, self.bullet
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
            return int(self.bullet.loadTexture(str(path)))
