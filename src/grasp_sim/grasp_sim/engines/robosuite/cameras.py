"""Draws robosuite's model of the cell with MuJoCo's OpenGL renderer, in a given appearance."""

import atexit
from functools import cache, partial

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats, Ints, Pixels, Records
from grasp_core.cell import Cell
from grasp_core.gl import mujoco
from grasp_description.parts import PAINTS
from grasp_sim.engines.robosuite.model import FINGER_SIGNS, CellLift
from grasp_sim.engines.subprocess_engine import Coordinates
from grasp_sim.processes import in_processes
from grasp_sim.randomization.looks import Look
from grasp_sim.randomization.visual import APPEARANCE
from grasp_sim.render.backdrop import FLOOR_BELOW_TABLE_M
from grasp_sim.render.cpu import raster
from grasp_sim.render.cpu.cameras import Cameras
from grasp_sim.render.textures import SIDE, Textures
from grasp_sim.world import scene

_TEXELS = 512
_FINE_BELOW = 200  # smaller images are drawn at twice their size and reduced
_GRIPPER_PAINTS = {"fingertip": 4, "outer_knuckle": 2, "gripper": 3}  # in the robot's palette
_SHOT = np.dtype(
    [
        ("appearance", APPEARANCE),
        ("scene", "f8", scene.SIZE),
        ("half_size_m", "f8", 3),
        ("lens", "f8", 4),
    ]
)


class RobosuiteCameras(Cameras):
    """Shows an appearance's surfaces, paints, light and exposure; depth is the rasteriser's."""

    def _expose(
        self, worlds: Ints, scenes: Floats, props: Floats, grains: Ints, out: Pixels
    ) -> None:
        shots, buffers = np.zeros(len(worlds), _SHOT), self._buffers
        shots["appearance"], shots["scene"] = self.appearances[worlds], scenes
        shots["lens"], shots["half_size_m"] = buffers.lens, props
        self._prepare(worlds)
        # The picture is developed as a backdrop that is lit already, with nothing before it.
        work = partial(_draw, self._cell, self._look, self._shape)
        buffers.backdrops[worlds, ..., :3] = in_processes(work, shots, self._threads)
        buffers = buffers._replace(appearances=self.appearances.copy())
        buffers.appearances["lighting"] = 1, 0, 0, 0
        nothing = np.full(np.multiply(self._shape, 2), -1, np.int32), np.empty((0, 3), np.float32)
        for world, grain, image in zip(worlds, grains, out, strict=True):
            raster.post_process(buffers, world, *nothing, buffers.noise[grain:], image)


def _draw(cell: Cell, look: Look, shape: tuple[int, int], shots: Records) -> Pixels:
    images = [_scene_renderer(cell, look, shape).render(shot) for shot in shots]
    return np.array(images, np.uint8).reshape(-1, *shape, 3)


class _SceneRenderer:
    def __init__(self, cell: Cell, look: Look, shape: tuple[int, int]) -> None:
        self._shape, self._textures = shape, Textures(look, cell.object.colour)
        self._coordinates = Coordinates(cell.robot, FINGER_SIGNS)
        (x0, y0), (x1, y1), top = cell.table.min_m, cell.table.max_m, cell.table.height_m
        # The table, wall and floor: the centre and half size in their coordinates, and the plane's.
        self._surfaces = np.array(
            [
                [(x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2],
                [0, 0, 2, 2],
                [0, 0, 3, 3],
            ]
        )
        places = [*self._surfaces[0, :2], top], [x0, 0, 0], [0, 0, top - FLOOR_BELOW_TABLE_M]
        spec = mujoco.MjSpec.from_string(CellLift(cell).model.get_xml())
        for number, (place, surface) in enumerate(zip(places, self._surfaces, strict=True)):
            name = f"surface{number}"
            spec.add_texture(
                name=name,
                type=mujoco.mjtTexture.mjTEXTURE_2D,
                builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
                width=_TEXELS,
                height=_TEXELS,
            )
            material = spec.add_material(name=name, specular=0)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_PLANE,
                size=[*surface[2:], 1],
                pos=place,
                quat=[0, 1, 0, 1] if number == 1 else [1, 0, 0, 0],  # the wall's x is up
                material=name,
                group=1,
            )
        spec.geom("table_visual").group = 3
        spec.worldbody.add_camera(
            name="cell", resolution=shape[::-1], sensor_size=shape[::-1], focal_length=[1, 1]
        )
        for name in ("lamp", "projector"):
            kind = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
            spec.worldbody.add_light(name=name, type=kind, castshadow=name == "lamp")
        self._size = height, width = np.multiply(shape, 1 + (max(shape) < _FINE_BELOW)).tolist()
        spec.visual.global_.offheight, spec.visual.global_.offwidth = height, width
        spec.visual.headlight.active, spec.visual.quality.offsamples = 0, 0
        spec.visual.quality.shadowsize, spec.visual.map.znear, spec.stat.extent = 512, 0.05, 1.0
        self._model = model = spec.compile()
        self._data, self._shown = mujoco.MjData(model), mujoco.MjvOption()
        self._shown.geomgroup[:], self._shown.sitegroup[:] = np.arange(6) == 1, 0
        self._renderer, self._dressed = mujoco.Renderer(model, height, width), b""
        atexit.register(self._renderer.close)
        self._paints = [_paint(model.geom(geom).name) for geom in range(model.ngeom)]
        self._under_lamp = np.array([*cell.object.area_centre_m, top])

    def render(self, shot: np.void) -> Pixels:
        model, data = self._model, self._data
        if shot["appearance"].tobytes() != self._dressed:
            self._dress(shot["appearance"])
        (height, width), (fx, fy, cx, cy), zoom = (
            self._shape,
            shot["lens"],
            shot["appearance"]["zoom"],
        )
        model.cam_intrinsic[model.camera("cell").id] = (
            fx * zoom,
            fy * zoom,
            width / 2 - cx,
            height / 2 - cy,
        )
        model.geom("cube_g0_vis").size, data.qpos = (
            shot["half_size_m"],
            self._coordinates.positions(shot["scene"]),
        )
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        self._renderer.update_scene(data, "cell", self._shown)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = 0
        image = cv2.resize(self._renderer.render(), (width, height), interpolation=cv2.INTER_AREA)
        return np.asarray(image, np.uint8)

    def _dress(self, appearance: np.void) -> None:
        model, pose, self._dressed = self._model, appearance["camera"], appearance.tobytes()
        turn = Rotation.from_matrix(pose[:3, :3] * (1, -1, -1)).as_quat(scalar_first=True)
        model.camera("cell").pos, model.camera("cell").quat = pose[:3, 3], turn
        ambient, from_lamp, from_projector, gloss = appearance["lighting"]
        lamp, projector = model.light("lamp"), model.light("projector")
        lamp.pos, lamp.dir = self._under_lamp + 2 * appearance["light"], -appearance["light"]
        lamp.diffuse, lamp.specular = from_lamp, 0.0
        projector.dir, projector.ambient = pose[:3, 2], ambient
        projector.diffuse, projector.specular = from_projector, 2 * gloss
        for geom, paint in enumerate(self._paints):
            if paint is not None:
                model.geom_rgba[geom] = *appearance["paints"][paint], 1.0
        self._textures.make(appearance["texture"])
        self._renderer._gl_context.make_current()
        for number in range(len(self._surfaces)):
            texture = model.texture(f"surface{number}")
            start = texture.adr[0]
            model.tex_data[start : start + 3 * _TEXELS**2] = self._bake(appearance, number).ravel()
            mujoco.mjr_uploadTexture(model, self._renderer._mjr_context, texture.id)

    def _bake(self, appearance: np.void, number: int) -> Pixels:
        """One surface's whole picture; its top row is the plane's greatest y."""
        a, b, half_a, half_b = self._surfaces[number]
        from_texel = np.array(
            [
                [2 * half_a / _TEXELS, 0, a - half_a],
                [0, -2 * half_b / _TEXELS, b + half_b],
                [0, 0, 1],
            ]
        )
        if number == 1:
            from_texel[1] *= -1  # the wall's y points to the right
        low, high = appearance["surface_colours"][number]
        tile = (
            255 * low + (high - low) * self._textures.pixels[appearance["texture"][number]]
        ).astype(np.uint8)
        to_tile, flags = (
            SIDE * appearance["texture_axes"][number] @ from_texel,
            cv2.WARP_INVERSE_MAP,
        )
        baked = cv2.warpAffine(tile, to_tile, (_TEXELS, _TEXELS), None, flags, cv2.BORDER_WRAP)
        return np.asarray(baked, np.uint8)


_scene_renderer = cache(_SceneRenderer)


def _paint(geom: str) -> int | None:
    """The row of an appearance's paints for a geom of that name."""
    if geom.startswith("cube"):
        return PAINTS
    if "_paint" in geom:
        return int(geom.rpartition("_paint")[2])
    return next((paint for part, paint in _GRIPPER_PAINTS.items() if part in geom), None)
