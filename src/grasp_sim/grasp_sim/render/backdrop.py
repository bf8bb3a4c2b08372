"""What stands still in an image, by ray casting: table, wall, floor and a tray's floor."""

import numpy as np

from grasp_core.arrays import Floats, Ints, Pixels, Records, compiled
from grasp_core.control.limits import Walls, wall_height
from grasp_sim.render.things import BACKGROUND, TABLE

FLOOR_BELOW_TABLE_M = 0.8


@compiled
def paint_backdrops(
    worlds: Ints,
    appearances: Records,
    lens: Floats,
    table: Floats,
    walls: Walls,
    textures: Pixels,
    out: Pixels,
) -> None:
    """Fill `out[world]`, (height, width, 4): unlit colour, then 1 on the table and else 0.

    `table` is its height, least x and y, and greatest x and y.
    """
    side = textures.shape[1]
    for world in worlds:
        appearance = appearances[world]
        camera, axes, colours = (
            appearance["camera"],
            appearance["texture_axes"],
            appearance["surface_colours"],
        )
        texture = appearance["texture"]
        eye_x, eye_y, eye_z = camera[0, 3], camera[1, 3], camera[2, 3]
        per_x, per_y = 1 / (lens[0] * appearance["zoom"]), 1 / (lens[1] * appearance["zoom"])
        for row in range(out.shape[1]):
            down = (row + 0.5 - lens[3]) * per_y
            for column in range(out.shape[2]):
                x, y, z = _way(camera, (column + 0.5 - lens[2]) * per_x, down)
                per_z = 1 / min(z, -1e-3)
                surface, way = 0, (table[0] - eye_z) * per_z
                a, b = eye_x + way * x, eye_y + way * y
                if not (table[1] <= a <= table[3] and table[2] <= b <= table[4]):
                    surface, way = 2, way - FLOOR_BELOW_TABLE_M * per_z
                    a, b = eye_x + way * x, eye_y + way * y
                    if a < table[1] < eye_x:
                        surface, way = 1, (table[1] - eye_x) / x
                        a, b = eye_z + way * z, eye_y + way * y
                elif wall_height(a, b, walls) < walls.height_m:
                    surface = 3
                u = side * (axes[surface, 0, 0] * a + axes[surface, 0, 1] * b + axes[surface, 0, 2])
                v = side * (axes[surface, 1, 0] * a + axes[surface, 1, 1] * b + axes[surface, 1, 2])
                i, j = int(np.floor(v)) & (side - 1), int(np.floor(u)) & (side - 1)
                for channel in range(3):
                    low, high = colours[surface, 0, channel], colours[surface, 1, channel]
                    texel = textures[texture[surface], i, j, channel]
                    out[world, row, column, channel] = 255 * low + (high - low) * texel
                out[world, row, column, 3] = surface in (0, 3)


@compiled
def backdrop_ground_truth(
    worlds: Ints,
    appearances: Records,
    lens: Floats,
    table: Floats,
    walls: Walls,
    depths_m: Floats,
    classes: Pixels,
) -> None:
    """Fill both, (n, height, width). With a tray, only its floor is of class TABLE."""
    for n, world in enumerate(worlds):
        camera, zoom = appearances[world]["camera"], appearances[world]["zoom"]
        per_x, per_y, above_m = 1 / (lens[0] * zoom), 1 / (lens[1] * zoom), camera[2, 3] - table[0]
        for row in range(classes.shape[1]):
            for column in range(classes.shape[2]):
                x, y, z = _way(
                    camera, (column + 0.5 - lens[2]) * per_x, (row + 0.5 - lens[3]) * per_y
                )
                per_z = 1 / max(-z, 0.05)
                a, b = camera[0, 3] + x * above_m * per_z, camera[1, 3] + y * above_m * per_z
                on_table = table[1] < a < table[3] and table[2] < b < table[4]
                depths_m[n, row, column] = (above_m + FLOOR_BELOW_TABLE_M * (not on_table)) * per_z
                classes[n, row, column] = (
                    TABLE if on_table and not wall_height(a, b, walls) else BACKGROUND
                )


@compiled
def _way(camera: Floats, right: float, down: float) -> tuple[float, float, float]:
    """A ray's way in the base frame for a metre of depth."""
    return (
        camera[0, 0] * right + camera[0, 1] * down + camera[0, 2],
        camera[1, 0] * right + camera[1, 1] * down + camera[1, 2],
        camera[2, 0] * right + camera[2, 1] * down + camera[2, 2],
    )
