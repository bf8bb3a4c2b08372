"""A tray and its objects, as the rasteriser draws them."""

import numpy as np

from grasp_core.arrays import Floats, Records
from grasp_core.tasks.bin import BinSpec
from grasp_description.hulls import CORNERS, hull_triangles
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.randomization.visual import Dice
from grasp_sim.render.cpu.raster import THING
from grasp_sim.render.textures import Textures
from grasp_sim.render.things import BOX, DIVIDER, OBJECT, TABLE, Mesh, Things, welded
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.objects import as_contents
from grasp_sim.world import scene

_WALLS, _LIBRARY = BOX + 1, BOX + 2
_FLOOR = 3  # of an appearance's surfaces


class FilledTray(Things):
    """The walls, the divider, and then the objects."""

    surfaces, allows_scraps = 4, False

    @property
    def count(self) -> int:
        return 2 + super().count

    def meshes(self) -> list[Mesh]:
        meshes = [welded(np.vstack([*map(hull_triangles, tray_walls(self.cell))]))]
        for shape in library(self.cell).shapes:
            part, face = np.nonzero(shape["faces"].any(axis=2))
            corners = shape["corners"][: shape["parts"]].reshape(-1, 3).astype(float)
            meshes.append((corners, shape["faces"][part, face] + CORNERS * part[:, None]))
        return meshes

    def paint(self, appearances: Records, textures: Textures, dice: Dice) -> None:
        """Walls and divider are mostly of the floor's material, which makes them hard to see."""
        (rng, count, spread), texture = dice, appearances["texture"][:, _FLOOR]
        low, high = appearances["surface_colours"][:, _FLOOR].transpose(1, 0, 2)
        textures.make(texture)
        texels = textures.pixels[texture, ::16, ::16].mean(axis=(1, 2)) / 255
        floor = (low + (high - low) * texels)[:, None] * (1 + 0.15 * dice.around(2, 1))
        other = rng.random((count, 2, 1)) < 0.35 * spread
        appearances["tray"] = np.where(other, rng.random((count, 2, 3)), floor.clip(0, 1))

    def place(self, scenes: Floats, props: Floats, appearances: Records) -> Records:
        things, contents = np.zeros((len(scenes), self.count), THING), as_contents(props)
        walls, divider, objects = things[:, 0], things[:, 1], things[:, 2:]
        objects["shape"], objects["kind"] = (
            _LIBRARY + contents["shapes"] % len(library(self.cell).objects),
            OBJECT,
        )
        objects["pose"], objects["colours"] = scene.object_poses(scenes), contents["colours"]
        objects["scale"] = contents["lengths_m"][..., None]
        things["colours"][:, :2] = appearances["tray"][:, :, None]
        walls["shape"], walls["kind"], walls["scale"], walls["pose"][:, 3] = _WALLS, TABLE, 1, 1

        task, half_m = BinSpec(self.cell), divider_half_size_m(self.cell)
        x, y, yaw = contents["divider"].T
        divider["kind"], divider["scale"] = DIVIDER, half_m if task.tray.divider_height_m else 0.0
        divider["pose"][:, [0, 1, 3, 6]] = np.column_stack([x, y, np.cos(yaw / 2), np.sin(yaw / 2)])
        divider["pose"][:, 2] = task.floor_height_m + half_m[2]
        return things


THINGS = FilledTray
