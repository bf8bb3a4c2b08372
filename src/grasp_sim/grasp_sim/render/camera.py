"""A simulated camera for each world of a batch."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels
from grasp_core.cell import Cell
from grasp_description import parts
from grasp_sim import scene
from grasp_sim.dynamics import Records
from grasp_sim.engines import find_engine
from grasp_sim.looks import STYLE, Look, draw_styles
from grasp_sim.processes import in_processes
from grasp_sim.render import raster
from grasp_sim.render.backdrop import paint_backdrops
from grasp_sim.render.textures import texture_bank
from grasp_sim.threads import in_slices

#: What an engine's own renderer is given for each image.
SHOT = np.dtype(
    [("style", STYLE), ("scene", "f8", scene.SIZE), ("half_size_m", "f8", 3), ("lens", "f8", 4)]
)


class Cameras:
    """Draws images of `shape` (height, width) through `lens` (fx, fy, cx, cy, from the corner)."""

    def __init__(
        self,
        cell: Cell,
        look: Look,
        lens: Floats,
        shape: tuple[int, int],
        count: int = 1,
        threads: int = 1,
        detail: parts.Detail = "coarse",
        engine: str = "mujoco",
    ) -> None:
        renderer = find_engine(engine).renderer
        self._render = partial(resolve_name(renderer), cell, look, shape) if renderer else None
        self._cell, self._look, self._shape, self._threads = cell, look, shape, threads
        self._geometry = _geometry(cell, detail)
        self._textures = texture_bank(look.table_texture, look.wall_texture)
        self._table = np.array([cell.table.height_m, *cell.table.min_m, *cell.table.max_m])
        self._stale = np.ones(count, bool)
        self.styles: Records = np.zeros(count, STYLE)
        self._film = raster.Film(
            lens=lens,
            styles=self.styles,
            half_sizes=np.zeros((count, 3)),
            backdrops=np.zeros((count, *shape, 4), np.uint8),
            curves=np.zeros((count, 3, raster.LEVELS), np.uint8),
            noise=np.random.default_rng(0).standard_normal(6 * shape[0] * shape[1], np.float32),
        )

    def restyle(self, worlds: Ints, rng: np.random.Generator) -> None:
        """Draw a new appearance for these worlds."""
        self.styles[worlds] = draw_styles(self._cell, self._look, rng, len(worlds))
        self._stale[worlds] = True

    def draw(
        self, worlds: Ints, scenes: Floats, half_sizes_m: Floats, rng: np.random.Generator
    ) -> Pixels:
        """sRGB images, (n, height, width, 3), of one scene and cube size for each world."""
        film = self._film
        film.half_sizes[worlds] = half_sizes_m
        grains = rng.integers(len(film.noise) // 2, size=len(worlds))
        images = np.empty((len(worlds), *self._shape, 3), np.uint8)

        def work(_: int, rows: slice) -> None:
            self._prepare(worlds[rows][self._stale[worlds[rows]]])
            raster.draw(
                worlds[rows], scenes[rows], grains[rows], self._geometry, film, images[rows]
            )

        if self._render:
            self._draw_by_engine(self._render, worlds, scenes, grains, images)
        else:
            in_slices(work, len(worlds), self._threads)
        return images

    def _draw_by_engine(
        self,
        render: Callable[[Records], Pixels],
        worlds: Ints,
        scenes: Floats,
        grains: Ints,
        out: Pixels,
    ) -> None:
        """The engine's picture takes the place of a backdrop that is lit already."""
        shots, film = np.zeros(len(worlds), SHOT), self._film
        shots["style"], shots["scene"] = self.styles[worlds], scenes
        shots["lens"], shots["half_size_m"] = film.lens, film.half_sizes[worlds]
        self._prepare(worlds[self._stale[worlds]])
        film.backdrops[worlds, ..., :3] = in_processes(render, shots, self._threads)
        film = film._replace(styles=self.styles.copy())
        film.styles["lighting"] = 1, 0, 0, 0
        nothing = np.full(np.multiply(self._shape, 2), -1, np.int32), np.empty((0, 3), np.float32)
        for world, grain, image in zip(worlds, grains, out, strict=True):
            raster.develop(film, world, *nothing, film.noise[grain:], image)

    def _prepare(self, worlds: Ints) -> None:
        if not len(worlds):
            return
        film, styles = self._film, self.styles[worlds]
        paint_backdrops(worlds, self.styles, film.lens, self._table, self._textures, film.backdrops)
        light = np.arange(raster.LEVELS) / 255
        gamma = styles["gamma"][:, None, None]
        curves = styles["gain"][..., None] ** gamma * light**gamma
        film.curves[worlds] = np.rint(255 * curves.clip(0, 1))
        self._stale[worlds] = False


def _geometry(cell: Cell, detail: parts.Detail) -> raster.Geometry:
    robot = parts.parts(cell.tool)
    shapes = [parts.triangles(part, detail) for part in robot]
    shapes.append(2 * parts.shape_triangles("box", detail))
    vertices, faces, spheres, starts = [], [], [], [(0, 0)]
    for corners in shapes:
        unique, index = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
        centre = (unique.min(axis=0) + unique.max(axis=0)) / 2
        spheres.append([*centre, np.linalg.norm(unique - centre, axis=1).max()])
        vertices.append(unique)
        faces.append(index.reshape(-1, 3) + starts[-1][0])
        starts.append((starts[-1][0] + len(unique), starts[-1][1] + len(corners)))
    a, b, c = np.concatenate(shapes).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return raster.Geometry(
        vertices=np.concatenate(vertices),
        faces=np.concatenate(faces).astype(np.uint32),
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20),
        starts=np.array(starts),
        links=np.array([*(parts.LINKS.index(part.link) for part in robot), 0]),
        paints=np.array([*(list(parts.PAINTS).index(part.paint) for part in robot), -1]),
        spheres=np.array(spheres),
        mount=cell.tool.frame(0.0),
        table_height_m=cell.table.height_m,
    )
