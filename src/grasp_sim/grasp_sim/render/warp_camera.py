"""The cameras of the `warp` engine: the rasteriser's styles and shapes, ray-cast on the GPU."""

import dataclasses
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from grasp_core.arrays import Floats, Ints
from grasp_sim.dynamics import Records
from grasp_sim.render import raster, warp_kernels
from grasp_sim.render.camera import SHARP_PX, Cameras
from grasp_sim.render.geometry import things_in
from grasp_sim.scene import IN_A_TRAY
from grasp_sim.threads import in_slices
from grasp_sim.warp_device import DEVICE, as_graph, mujoco, mujoco_warp, warp

_SHOT = warp_kernels.Shot.numpy_dtype()  # type: ignore[attr-defined]
_AS_STYLED = ("seed", "light", "lighting", "falloff", "noise", "mottle", "glare", "saturation")
_TO_OPENGL = (1, -1, -1)  # from an optical frame's axes


class WarpCameras(Cameras):
    """The CPU paints what stands still, once for each style, and draws any depth."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        geometry, count, (height, width) = self._geometry, len(self.styles), self._shape
        shapes = len(geometry.links) + (IN_A_TRAY + 2 if self._cell.tray else 1)
        model = _model_of(geometry, shapes, 2 * width, 2 * height)
        self._model, self._data = (
            mujoco_warp.put_model(model),
            mujoco_warp.make_data(model, count, 0, 0, 0),
        )
        self._model.geom_dataid = warp.array(np.tile(model.geom_dataid, (count, 1)), int)
        self._model.cam_intrinsic = warp.zeros((count, 1), warp.vec4)
        self._context = context = mujoco_warp.create_render_context(
            model,
            count,
            render_rgb=True,
            render_depth=False,
            render_seg=True,
            use_textures=False,
            use_shadows=True,
            use_ambient_lighting=False,
            use_precomputed_rays=False,
        )
        self._seen = seen = warp_kernels.Rendered()
        seen.segments, seen.lamplight, seen.trees = (
            context.seg_data,
            context.rgb_data,
            context.mesh_bvh_id,
        )
        seen.meshes, seen.places, seen.turns = (
            self._model.geom_dataid,
            self._data.geom_xpos,
            self._data.geom_xmat,
        )
        seen.paints = warp.zeros((count, shapes, 2), warp.vec3)
        seen.first_faces = warp.array(geometry.starts[:, 1], int)
        seen.centres = warp.array(geometry.spheres[:, :3], warp.vec3)
        self._turns = warp.clone(seen.turns)
        self._backdrops, self._curves, self._noise = (
            torch.tensor(each, device=DEVICE)
            for each in (self._film.backdrops, self._film.curves, self._film.noise)
        )
        self._unsent = np.zeros(count, bool)
        self._renders: dict[int, Callable[[], None]] = {}

    def draw(self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator) -> Any:
        images = self.draw_tensor(worlds, scenes, props, rng)
        return images.cpu().numpy()

    def draw_tensor(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> torch.Tensor:
        """As `draw`, but the images stay on the GPU."""
        count, grains = len(worlds), self._grains(rng, len(worlds))
        images = torch.empty((count, *self._shape, 3), dtype=torch.uint8, device=DEVICE)
        if not count:
            return images
        self._upload_styles(worlds)
        styles = self.styles[worlds]
        things = things_in(self._cell, scenes, props, styles)
        shots = np.zeros(count, _SHOT)
        for name in _AS_STYLED:
            shots[name] = styles[name]
        shots["world"], shots["grain"] = worlds, grains
        shots["blur_px"] = styles["blur_px"] * (styles["blur_px"] > SHARP_PX)
        shots["eye"], shots["axes"] = styles["camera"][:, :3, 3], styles["camera"][:, :3, :3]
        shots["lens"] = 2 * self._film.lens
        shots["lens"][:, :2] *= styles["zoom"][:, None]
        shots["spot"] = raster.glare_spots(worlds, things, self._geometry, self._film)
        self._arrange(scenes, things, styles, shots)

        # Each size has its own graph, so sizes go in powers of two.
        rows = min(1 << (count - 1).bit_length(), len(self.styles))
        if rows not in self._renders:
            self._renders[rows] = as_graph(partial(self._render, rows))
        self._renders[rows]()
        given, size = warp.array(shots, warp_kernels.Shot), images.shape[:3]
        sharp = warp.empty(tuple(images.shape), warp.uint8)
        film = map(warp.from_torch, (self._backdrops, self._curves, self._noise))
        warp.launch(warp_kernels.develop, size, [given, self._seen, *film, sharp])
        warp.launch(warp_kernels.blur, size, [given, sharp, warp.from_torch(images)])
        warp.synchronize_device()
        return images

    def _prepare(self, worlds: Ints) -> None:
        self._unsent[worlds[self._stale[worlds]]] = True
        super()._prepare(worlds)

    def _upload_styles(self, worlds: Ints) -> None:
        in_slices(lambda _, rows: self._prepare(worlds[rows]), len(worlds), self._threads)
        new = np.flatnonzero(self._unsent)
        for kept, made in (
            (self._backdrops, self._film.backdrops),
            (self._curves, self._film.curves),
        ):
            kept[new] = torch.from_numpy(made[new]).to(DEVICE)
        self._unsent[:] = False

    def _arrange(self, scenes: Floats, things: Records, styles: Records, shots: Records) -> None:
        """Put each image's shapes, camera and lamp in the first worlds of the renderer."""
        geometry, seen, data, robot = (
            self._geometry,
            self._seen,
            self._data,
            len(self._geometry.links),
        )
        poses = raster.shape_poses(scenes, things, geometry)
        meshes = np.hstack([np.tile(np.arange(robot), (len(poses), 1)), robot + things["shape"]])
        scales = np.pad(things["scale"], ((0, 0), (robot, 0), (0, 0)), constant_values=1).clip(1e-6)
        turns, centres = poses[..., :3, :3], scales * geometry.spheres[meshes, :3]
        painted = styles["paints"][:, geometry.paints, None].repeat(2, axis=2)
        half = np.array(self._shape[::-1])
        for array, values in (
            (seen.meshes, meshes),
            (seen.places, poses[..., :3, 3] + np.einsum("...ij,...j->...i", turns, centres)),
            (seen.turns, turns * scales[..., None, :]),
            (self._turns, turns / scales[..., None, :]),
            (seen.paints, np.concatenate([painted, things["colours"]], axis=1)),
            (
                self._model.cam_intrinsic,
                ((shots["lens"] - (0, 0, *half)) * (1, 1, -1, -1))[:, None],
            ),
            (data.cam_xpos, shots["eye"][:, None]),
            (data.cam_xmat, shots["axes"][:, None] * _TO_OPENGL),
            (data.light_xdir, -shots["light"][:, None]),
        ):
            target = warp.to_torch(array)
            target[: len(values), : values.shape[1]] = torch.from_numpy(values).to(target)

    def _render(self, rows: int) -> None:
        """Meshes cannot be scaled, but bounds take a geom's matrix and rays its transpose."""
        data = dataclasses.replace(self._data, nworld=rows)
        mujoco_warp.refit_bvh(self._model, data, self._context)
        warp.copy(data.geom_xmat, self._turns)
        mujoco_warp.render(self._model, data, self._context)


def _model_of(geometry: raster.Geometry, shapes: int, width: int, height: int) -> Any:
    """Every mesh, a geom for each shape in an image, and a white table to show their shadows."""
    spec, spans = mujoco.MjSpec(), list(pairwise(geometry.starts))
    centred = geometry.vertices - geometry.spheres[:, :3].repeat(np.diff(geometry.starts[:, 0]), 0)
    for number, (start, end) in enumerate(spans):
        spec.add_mesh(
            name=str(number),
            uservert=centred[start[0] : end[0]].ravel(),
            userface=geometry.faces[start[1] : end[1]].ravel(),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        )
    world, unseen = spec.worldbody, {"contype": 0, "conaffinity": 0, "rgba": (1, 1, 1, 1)}
    for _ in range(shapes):
        world.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="0", **unseen)
    place = (0, 0, geometry.table_height_m)
    world.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=place, **unseen)
    world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
    world.add_camera(resolution=(width, height), sensor_size=(width, height), focal_length=(1, 1))
    model = spec.compile()
    model.mesh_vert[:] = centred  # the compiler has turned each mesh to its principal axes
    return model
