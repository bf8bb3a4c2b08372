"""The cube, as the rasteriser draws it."""

import numpy as np

from grasp_core.arrays import Floats, Records
from grasp_sim.render.cpu.raster import THING
from grasp_sim.render.things import BOX, OBJECT, Things
from grasp_sim.world import scene


class Cube(Things):
    """One box, in the last of an appearance's paints."""

    def place(self, scenes: Floats, props: Floats, appearances: Records) -> Records:
        cubes = np.zeros((len(scenes), 1), THING)
        cubes["shape"], cubes["kind"], cubes["pose"] = BOX, OBJECT, scene.object_poses(scenes)
        cubes["scale"], cubes["colours"] = props[:, None], appearances["paints"][:, None, -1:]
        return cubes


THINGS = Cube
