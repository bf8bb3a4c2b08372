"""What a task needs of a batch of cameras, whichever engine draws for them."""

from pkgutil import resolve_name
from typing import Protocol

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, Records
from grasp_core.cell import Cell
from grasp_description.robot_meshes import Detail
from grasp_sim.engines import WARP, find_engine
from grasp_sim.randomization.looks import Look
from grasp_sim.render.wrist import WristCameras


class CameraBatch(Protocol):
    """One simulated camera for each world of a batch.

    Methods take one scene and one row of `Worlds.props` for each of `worlds`.
    """

    #: One record for each world, with at least `camera`, `zoom`, `delay_s` and `noise`.
    appearances: Records

    def resample(self, worlds: Ints, rng: np.random.Generator) -> None:
        """Draw a new appearance for these worlds."""

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels:
        """sRGB images, (n, height, width, 3)."""

    def render_depth(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats:
        """Depth (m) along the optical axis, (n, height, width), with noise and NaN holes."""


def make_cameras(
    engine: str,
    cell: Cell,
    look: Look,
    lens: Floats,
    shape: tuple[int, int],
    count: int = 1,
    threads: int = 1,
    detail: Detail = "coarse",
) -> CameraBatch:
    """Cameras of `shape` (height, width), through `lens` (fx, fy, cx, cy, from the corner)."""
    options = cell, look, lens, shape, count, threads, detail
    if cell.camera.on_wrist:  # the picker takes few images, so they need no GPU
        kind = resolve_name(find_engine("mujoco" if engine == WARP else engine, look).cameras)
        return WristCameras(kind(*options), cell)
    cameras: CameraBatch = resolve_name(find_engine(engine, look).cameras)(*options)
    return cameras
