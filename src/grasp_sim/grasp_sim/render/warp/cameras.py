"""The cameras of the `warp` engine: the rasteriser's appearances and shapes, drawn on the GPU."""

from typing import Any

import numpy as np
import torch

from grasp_core.arrays import Floats, Ints, Pixels, Records, compiled
from grasp_sim.engines.warp.device import DEVICE, to_host, warp
from grasp_sim.render.cpu import raster
from grasp_sim.render.cpu.cameras import SHARP_PX, Cameras
from grasp_sim.render.warp import kernels
from grasp_sim.threads import in_slices

_kernels: Any = kernels
_MOST_SAMPLES = 2**26  # at once; each takes 8 bytes


class WarpCameras(Cameras):
    """The CPU paints what stands still, once for each appearance, and draws any depth."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        geometry, buffers, count = self._geometry, self._buffers, len(self.appearances)
        firsts, sizes = geometry.starts[:-1, 0], np.diff(geometry.starts[:, 1])
        corners = geometry.vertices[geometry.faces + firsts.repeat(sizes)[:, None]]
        things = [geometry.largest[1]] * self._things.count
        rooms = [*sizes[: len(geometry.links)], *things]
        slots = [(shape, face) for shape, room in enumerate(rooms) for face in range(room)]
        self._meshes = (
            warp.array(slots, warp.vec2i),
            warp.array(corners, warp.vec3),
            warp.array(geometry.normals, warp.vec3),
        )
        self._glaring = len(slots) - int(rooms[-1])
        self._kept = [
            torch.tensor(each, device=DEVICE) for each in (buffers.backdrops, buffers.curves)
        ]
        self._sent_buffers = [*map(warp.from_torch, self._kept), warp.array(buffers.noise)]
        self._unsent = np.zeros(count, bool)
        height, width = 2 * self._shape[0], 2 * self._shape[1]
        rows = min(count, max(_MOST_SAMPLES // (height * width), 1))
        records = (rows, _kernels.Shot), ((rows, len(rooms)), _kernels.Shape)
        self._staged = [warp.empty(*each, "cpu", pinned=DEVICE != "cpu") for each in records]
        self._sent = [warp.empty(*each) for each in records]
        self._samples = warp.empty((rows, height, width), warp.int64)
        self._colours = warp.empty((rows, len(slots)), warp.vec3)
        self._sharp = warp.empty((rows, *self._shape, 3), warp.uint8)

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels:
        return to_host(self.render_tensor(worlds, scenes, props, rng))

    def render_tensor(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> torch.Tensor:
        """As `draw`, but the images stay on the GPU."""
        count, grains, most = len(worlds), self._grains(rng, len(worlds)), len(self._staged[0])
        images = torch.empty((count, *self._shape, 3), dtype=torch.uint8, device=DEVICE)
        self._send_appearances(worlds)
        things = self._things.place(scenes, props, self.appearances.take(worlds))
        for start in range(0, count, most):
            rows = slice(start, start + most)
            self._draw(images[rows], worlds[rows], scenes[rows], things[rows], grains[rows])
        return images

    def _prepare(self, worlds: Ints) -> None:
        self._unsent[worlds[self._stale[worlds]]] = True
        super()._prepare(worlds)

    def _send_appearances(self, worlds: Ints) -> None:
        stale = np.unique(worlds[self._stale[worlds]])
        in_slices(lambda _, rows: self._prepare(stale[rows]), len(stale), self._threads)
        if len(new := np.flatnonzero(self._unsent)):
            made = self._buffers.backdrops, self._buffers.curves
            for kept, values in zip(self._kept, made, strict=True):
                kept[new] = torch.from_numpy(values[new]).to(DEVICE)
            self._unsent[:] = False

    def _draw(self, images: torch.Tensor, *columns: Any) -> None:
        """Returns before the GPU is done. Warp's stream and torch's default one take turns."""
        count, arranged = len(images), [each.numpy() for each in self._staged]

        def work(_: int, rows: slice) -> None:
            shot = (each[rows] for each in (*columns, *arranged))
            _arrange(self._geometry, self._buffers, *shot)

        in_slices(work, count, self._threads, row_us=2)
        for sent, staged in zip(self._sent, self._staged, strict=True):
            warp.copy(sent[:count], staged[:count])
        warp.synchronize_device()  # the next call overwrites what is staged
        (shots, shapes), scanned = self._sent, [self._samples, self._colours]
        self._samples[:count].zero_()
        faces, pixels = (count, 2, self._colours.shape[1]), images.shape[:3]
        warp.launch(_kernels.scan, faces, [shots, shapes, *self._meshes, *scanned])
        buffers = [self._glaring, *self._sent_buffers, self._sharp]
        warp.launch(_kernels.post_process, pixels, [shots, *scanned, *buffers])
        warp.launch(_kernels.blur, pixels, [shots, self._sharp, warp.from_torch(images)])


@compiled
def _arrange(
    geometry: raster.Geometry,
    buffers: raster.CameraBuffers,
    worlds: Ints,
    scenes: Floats,
    things: Records,
    grains: Ints,
    shots: Records,
    shapes: Records,
) -> None:
    """Fill a `Shot` for each image, and a row of `Shape`s."""
    poses, robot = raster.shape_poses(scenes, things, geometry), len(geometry.links)
    spots, lens = raster.glare_spots(worlds, things, geometry, buffers), 2 * buffers.lens
    for row, world in enumerate(worlds):
        shot, appearance = shots[row], buffers.appearances[world]
        shot["world"], shot["grain"], shot["seed"] = world, grains[row], appearance["seed"]
        shot["view"][:] = raster.projection(appearance, lens, 0.0, np.bool_(False))
        shot["shadow_view"][:] = raster.projection(
            appearance, lens, geometry.table_height_m, np.bool_(True)
        )
        shot["to_eye"][:], shot["light"][:] = -appearance["camera"][:3, 2], appearance["light"]
        shot["lighting"][:], shot["falloff"][:] = appearance["lighting"], appearance["falloff"]
        shot["spot"][:], shot["glare"] = spots[row], appearance["glare"]
        shot["noise"], shot["mottle"] = appearance["noise"], appearance["mottle"]
        shot["saturation"] = appearance["saturation"]
        shot["blur_px"] = appearance["blur_px"] * (appearance["blur_px"] > SHARP_PX)
        for number in range(shapes.shape[1]):
            shape, thing = shapes[row, number], things[row, max(number - robot, 0)]
            mesh = number if number < robot else robot + thing["shape"]
            shape["first_face"] = geometry.starts[mesh, 1]
            shape["faces"] = geometry.starts[mesh + 1, 1] - geometry.starts[mesh, 1]
            for i in range(3):
                for j in range(3):
                    shape["turn"][i, j] = poses[row, number, i, j]
                shape["place"][i] = poses[row, number, i, 3]
                if number < robot:
                    paint = appearance["paints"][geometry.paints[number], i]
                    shape["scale"][i], shape["paint"][i], shape["second_paint"][i] = 1, paint, paint
                else:
                    shape["scale"][i], shape["paint"][i] = thing["scale"][i], thing["colours"][0, i]
                    shape["second_paint"][i] = thing["colours"][1, i]
