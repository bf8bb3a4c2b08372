"""The rasteriser as a camera for each world of a batch."""

from threading import Lock

import cv2
import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, compiled
from grasp_core.cell import Cell
from grasp_description import parts
from grasp_sim.randomization.dynamics import Records
from grasp_sim.randomization.looks import Look
from grasp_sim.randomization.visual import STYLE, as_canonical, draw_styles
from grasp_sim.render import scenery, shading
from grasp_sim.render.backdrop import paint_backdrops, survey_backdrops
from grasp_sim.render.cpu import raster
from grasp_sim.render.depth_noise import with_holes
from grasp_sim.render.geometry import ARM, geometry, things_in
from grasp_sim.render.textures import Textures
from grasp_sim.threads import in_slices

SHARP_PX = 0.3  # a smaller blur changes nothing
_ADORNING = Lock()


class Cameras:
    """See `grasp_sim.render.cameras` for the interface."""

    def __init__(
        self,
        cell: Cell,
        look: Look,
        lens: Floats,
        shape: tuple[int, int],
        count: int = 1,
        threads: int = 1,
        detail: parts.Detail = "coarse",
    ) -> None:
        self._cell, self._look, self._shape, self._threads = cell, look, shape, threads
        self._geometry, self._textures = geometry(cell, detail), Textures(look, cell.object_colour)
        self._table = np.array([cell.floor_height_m, *cell.table.min_m, *cell.table.max_m])
        self._walls = cell.limits().walls
        self._stale = np.ones(count, bool)
        self._distractors: dict[int, list[scenery.Thing]] = {}  # of worlds whose style has any
        self.styles: Records = np.zeros(count, STYLE)
        self._film = raster.Film(
            lens=lens,
            styles=self.styles,
            backdrops=np.zeros((count, *shape, 4), np.uint8),
            curves=np.zeros((count, 3, shading.LEVELS), np.uint8),
            noise=np.random.default_rng(0).standard_normal(6 * shape[0] * shape[1], np.float32),
        )

    def restyle(self, worlds: Ints, rng: np.random.Generator) -> None:
        self._wear(worlds, draw_styles(self._cell, self._look, self._textures, rng, len(worlds)))

    def restyle_as_canonical(self, worlds: Ints, styles: Records) -> None:
        """Show the canonical look from where those styles have their cameras."""
        self._wear(worlds, as_canonical(styles, self._cell, self._textures))

    def draw(self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator) -> Pixels:
        grains = self._grains(rng, len(worlds))
        images = np.empty((len(worlds), *self._shape, 3), np.uint8)
        self._expose(worlds, scenes, props, grains, images)
        for row in np.flatnonzero(self.styles["blur_px"][worlds] > SHARP_PX):
            cv2.GaussianBlur(images[row], (5, 5), self.styles["blur_px"][worlds[row]], images[row])
        return images

    def survey(self, worlds: Ints, scenes: Floats, props: Floats) -> tuple[Floats, Pixels]:
        """The true depth (m) and the index into CLASSES, each (n, height, width)."""
        film, things = self._film, things_in(self._cell, scenes, props, self.styles[worlds])
        depths = np.empty((len(worlds), *self._shape), np.float32)
        classes = np.empty(depths.shape, np.uint8)

        def work(_: int, rows: slice) -> None:
            still = worlds[rows], self.styles, film.lens, self._table, self._walls
            survey_backdrops(*still, depths[rows], classes[rows])
            self._prepare(worlds[rows])
            for world, depth_m in zip(worlds[rows], depths[rows], strict=True):
                if self.styles[world]["distractors"]:
                    scenery.paint_depths(depth_m, self._distractors[world])
            shot = worlds[rows], scenes[rows], things[rows]
            raster.survey(*shot, self._geometry, film, depths[rows], classes[rows], ARM)

        in_slices(work, len(worlds), self._threads)
        return depths, classes

    def sound(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats:
        depths, classes = self.survey(worlds, scenes, props)
        return with_holes(depths, classes == ARM, rng)

    def _grains(self, rng: np.random.Generator, count: int) -> Ints:
        """Where each image starts in the noise."""
        return rng.integers(len(self._film.noise) // 2, size=count)

    def _wear(self, worlds: Ints, styles: Records) -> None:
        self._textures.make(styles["texture"].ravel())
        self.styles[worlds], self._stale[worlds] = styles, True

    def _expose(
        self, worlds: Ints, scenes: Floats, props: Floats, grains: Ints, out: Pixels
    ) -> None:
        things = things_in(self._cell, scenes, props, self.styles[worlds])

        def work(_: int, rows: slice) -> None:
            self._prepare(worlds[rows])
            shot = worlds[rows], scenes[rows], things[rows], grains[rows]
            raster.draw(*shot, self._geometry, self._film, out[rows])

        in_slices(work, len(worlds), self._threads)

    def _prepare(self, worlds: Ints) -> None:
        """Paint what stands still, for those of these worlds that have a new style."""
        if not len(worlds := worlds[self._stale[worlds]]):
            return
        film, styles, textures = self._film, self.styles.take(worlds), self._textures
        paint_backdrops(
            worlds,
            self.styles,
            film.lens,
            self._table,
            self._walls,
            textures.pixels,
            film.backdrops,
        )
        adorned = (styles["photo"] >= 0) | (styles["distractors"] > 0) | (styles["blotches"] > 0)
        _draw_curves(worlds, self.styles, film.curves)
        with _ADORNING:  # its calls are so short that threads would only fight for the GIL
            for world in worlds[adorned]:
                self._adorn(world)
        self._stale[worlds] = False

    def _adorn(self, world: int) -> None:
        style, backdrop, lens = self.styles[world], self._film.backdrops[world], self._film.lens
        if style["photo"] >= 0:
            photo = self._textures.backdrops[style["photo"]]
            scenery.paint_photo(backdrop, photo, self._cell, lens, style)
        self._distractors[world] = things = scenery.distractors(style, self._cell, lens)
        if things or style["blotches"]:
            scenery.paint_things(backdrop, things, style)


@compiled
def _draw_curves(worlds: Ints, styles: Records, curves: Pixels) -> None:
    for world in worlds:
        gamma = styles[world]["gamma"]
        gains = styles[world]["gain"] ** gamma
        for level in range(shading.LEVELS):
            light = (level / 255) ** gamma
            for channel in range(3):
                curves[world, channel, level] = np.rint(255 * min(gains[channel] * light, 1.0))
