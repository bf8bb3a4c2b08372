"""The rasteriser as a camera for each world of a batch."""

from threading import Lock

import cv2
import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, Records, compiled
from grasp_core.cell import Cell
from grasp_description.robot_meshes import Detail
from grasp_sim.randomization.looks import Look
from grasp_sim.randomization.visual import APPEARANCE, as_canonical, sample_appearances
from grasp_sim.render import scenery, shading
from grasp_sim.render.backdrop import backdrop_ground_truth, paint_backdrops
from grasp_sim.render.cpu import raster
from grasp_sim.render.depth_noise import lost_at_full_size, with_holes
from grasp_sim.render.geometry import geometry
from grasp_sim.render.textures import Textures
from grasp_sim.render.things import ARM, things_of
from grasp_sim.threads import in_slices

SHARP_PX = 0.3  # a smaller blur changes nothing
_FULL_SIZE_PX = 520  # larger than any policy's image
_ADORNING = Lock()


class Cameras:
    """The rasteriser's `CameraBatch`. See `grasp_sim.render.cameras` for the interface."""

    def __init__(
        self,
        cell: Cell,
        look: Look,
        lens: Floats,
        shape: tuple[int, int],
        count: int = 1,
        threads: int = 1,
        detail: Detail = "coarse",
    ) -> None:
        self._cell, self._look, self._shape, self._threads = cell, look, shape, threads
        self._geometry, self._textures = (
            geometry(cell, detail),
            Textures(look, cell.task.object_colour),
        )
        self._table = np.array([cell.floor_height_m, *cell.table.min_m, *cell.table.max_m])
        self._things, self._walls = things_of(cell), cell.task.walls
        self._stale = np.ones(count, bool)
        self._distractors: dict[int, list[scenery.Thing]] = {}  # of worlds whose appearance has any
        self.appearances: Records = np.zeros(count, APPEARANCE)
        self._buffers = raster.CameraBuffers(
            lens=lens,
            appearances=self.appearances,
            backdrops=np.zeros((count, *shape, 4), np.uint8),
            curves=np.zeros((count, 3, shading.LEVELS), np.uint8),
            noise=np.random.default_rng(0).standard_normal(6 * shape[0] * shape[1], np.float32),
        )

    def resample(self, worlds: Ints, rng: np.random.Generator) -> None:
        self._set_appearances(
            worlds, sample_appearances(self._cell, self._look, self._textures, rng, len(worlds))
        )

    def move(self, worlds: Ints, poses: Floats) -> None:
        self._stale[worlds] |= (self.appearances["camera"][worlds] != poses).any(axis=(1, 2))
        self.appearances["camera"][worlds] = poses

    def show_canonical(self, worlds: Ints, appearances: Records) -> None:
        """Show the canonical look from where those appearances have their cameras."""
        self._set_appearances(worlds, as_canonical(appearances, self._cell, self._textures))

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels:
        grains = self._grains(rng, len(worlds))
        images = np.empty((len(worlds), *self._shape, 3), np.uint8)
        self._expose(worlds, scenes, props, grains, images)
        for row in np.flatnonzero(self.appearances["blur_px"][worlds] > SHARP_PX):
            cv2.GaussianBlur(
                images[row], (5, 5), self.appearances["blur_px"][worlds[row]], images[row]
            )
        return images

    def render_ground_truth(
        self, worlds: Ints, scenes: Floats, props: Floats
    ) -> tuple[Floats, Pixels]:
        """The true depth (m) and the index into CLASSES, each (n, height, width)."""
        buffers, things = (
            self._buffers,
            self._things.place(scenes, props, self.appearances[worlds]),
        )
        depths = np.empty((len(worlds), *self._shape), np.float32)
        classes = np.empty(depths.shape, np.uint8)

        def work(_: int, rows: slice) -> None:
            still = worlds[rows], self.appearances, buffers.lens, self._table, self._walls
            backdrop_ground_truth(*still, depths[rows], classes[rows])
            self._prepare(worlds[rows])
            for world, depth_m in zip(worlds[rows], depths[rows], strict=True):
                if self.appearances[world]["distractors"]:
                    scenery.paint_depths(depth_m, self._distractors[world])
            shot = worlds[rows], scenes[rows], things[rows]
            raster.render_ground_truth(
                *shot, self._geometry, buffers, depths[rows], classes[rows], ARM
            )

        in_slices(work, len(worlds), self._threads)
        return depths, classes

    def render_depth(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats:
        depths, classes = self.render_ground_truth(worlds, scenes, props)
        spoilt = with_holes(depths, classes == ARM, rng)
        if min(self._shape) >= _FULL_SIZE_PX or self._cell.camera.on_wrist:
            spoilt[lost_at_full_size(depths, classes, self._buffers.lens[0], rng)] = np.nan
        return spoilt

    def _grains(self, rng: np.random.Generator, count: int) -> Ints:
        """Where each image starts in the noise."""
        return rng.integers(len(self._buffers.noise) // 2, size=count)

    def _set_appearances(self, worlds: Ints, appearances: Records) -> None:
        self._textures.make(appearances["texture"].ravel())
        self.appearances[worlds], self._stale[worlds] = appearances, True

    def _expose(
        self, worlds: Ints, scenes: Floats, props: Floats, grains: Ints, out: Pixels
    ) -> None:
        things = self._things.place(scenes, props, self.appearances[worlds])

        def work(_: int, rows: slice) -> None:
            self._prepare(worlds[rows])
            shot = worlds[rows], scenes[rows], things[rows], grains[rows]
            raster.render(*shot, self._geometry, self._buffers, out[rows])

        in_slices(work, len(worlds), self._threads)

    def _prepare(self, worlds: Ints) -> None:
        """Paint what stands still, for those of these worlds that have a new appearance."""
        if not len(worlds := worlds[self._stale[worlds]]):
            return
        buffers, appearances, textures = (
            self._buffers,
            self.appearances.take(worlds),
            self._textures,
        )
        paint_backdrops(
            worlds,
            self.appearances,
            buffers.lens,
            self._table,
            self._walls,
            textures.pixels,
            buffers.backdrops,
        )
        adorned = (
            (appearances["photo"] >= 0)
            | (appearances["distractors"] > 0)
            | (appearances["blotches"] > 0)
        )
        _draw_curves(worlds, self.appearances, buffers.curves)
        with _ADORNING:  # its calls are so short that threads would only fight for the GIL
            for world in worlds[adorned]:
                self._adorn(world)
        self._stale[worlds] = False

    def _adorn(self, world: int) -> None:
        appearance, backdrop, lens = (
            self.appearances[world],
            self._buffers.backdrops[world],
            self._buffers.lens,
        )
        if appearance["photo"] >= 0:
            photo = self._textures.backdrops[appearance["photo"]]
            scenery.paint_photo(backdrop, photo, self._cell, lens, appearance)
        self._distractors[world] = things = scenery.distractors(appearance, self._cell, lens)
        if things or appearance["blotches"]:
            scenery.paint_things(backdrop, things, appearance)


@compiled
def _draw_curves(worlds: Ints, appearances: Records, curves: Pixels) -> None:
    for world in worlds:
        gamma = appearances[world]["gamma"]
        gains = appearances[world]["gain"] ** gamma
        for level in range(shading.LEVELS):
            light = (level / 255) ** gamma
            for channel in range(3):
                curves[world, channel, level] = np.rint(255 * min(gains[channel] * light, 1.0))
