"""What lies in a tray: a random fill for each episode."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats, Records
from grasp_core.cell import Cell
from grasp_core.tasks.bin import BinSpec
from grasp_sim.randomization.dynamics import device_fields, draw_dynamics
from grasp_sim.tasks.bin.library import library

_TWO_TONE_SHARE = 0.4
_MASS_KG = 0.01, 0.4  # of a shape that has no true mass
_DIVIDER_SHARE, _DIVIDER_RAD = 0.6, 0.15  # of the way to a wall, and from square
_LOW_M, _TRIES = 0.18, 12  # an object starts at the first place that is that low, or at the lowest
_OFF_THE_WALL_M = 0.035
_VARIED_SCALES, _SHORTEST_M = (0.5, 1.7), 0.02
_WIDEST_M, _LONGEST_M, _LONGEST_LUMPY_M = 0.075, 0.22, 0.12
_STEEL_SHARE, _STEEL_KG_M3 = 0.25, 7850.0


@cache
def contents_type(objects: int) -> np.dtype[np.void]:
    """What a camera needs besides the scene. It is all floats, so it also travels as one row."""
    return np.dtype(
        [
            ("divider", "f8", 3),  # x and y (m) and yaw (rad), in the base frame
            ("shapes", "f8", (objects,)),  # rows of the library
            ("lengths_m", "f8", (objects,)),
            ("colours", "f8", (objects, 2, 3)),
        ]
    )


def tray_dynamics(cell: Cell) -> np.dtype[np.void]:
    """The record of a tray's world. Its objects start at their `poses`."""
    count = cell.task.object_count
    objects = ("masses_kg", "f8", (count,)), ("poses", "f8", (count, 7))
    return np.dtype([*device_fields(cell), ("contents", contents_type(count)), *objects])


def as_rows(contents: Records) -> Floats:
    return np.ascontiguousarray(contents).view(float).reshape(len(contents), contents.itemsize // 8)


def as_contents(rows: Floats) -> Records:
    return np.ascontiguousarray(rows, float).view(contents_type((rows.shape[1] - 3) // 8))[:, 0]


def draw_colours(rng: np.random.Generator, trays: int, objects: int) -> Floats:
    """Two for each object; most objects have the same one twice."""
    shape = trays, objects, 2
    grey, vividness = rng.random((2, *shape, 1))
    colours = grey + (rng.random((*shape, 3)) - grey) * (1.6 * vividness).clip(max=1)
    plain = rng.random(shape[:2]) > _TWO_TONE_SHARE
    colours[plain, 1] = colours[plain, 0]
    return np.asarray(0.03 + 0.94 * colours)


def fill_trays(cell: Cell, objects: str, rng: np.random.Generator, count: int) -> Records:
    """`count` records of `tray_dynamics`, with the objects about to fall in."""
    drawn, devices = np.zeros(count, tray_dynamics(cell)), draw_dynamics(cell, rng, count)
    for name, *_ in device_fields(cell):
        drawn[name] = devices[name]
    contents, area = drawn["contents"], cell.object
    along = rng.uniform(-_DIVIDER_SHARE, _DIVIDER_SHARE, (count, 1))
    contents["divider"][:, :2] = area.in_area(along * (0, 1))
    askew_rad = _DIVIDER_RAD * rng.uniform(-1, 1, count)
    contents["divider"][:, 2] = np.radians(area.area_yaw_deg) + askew_rad

    contents["shapes"] = rows = library(cell).draw(objects, rng, drawn["masses_kg"].shape)
    chosen = library(cell).objects[rows]
    shapes, true_kg, true_colours = chosen["shape"], chosen["mass_kg"], chosen["colour"][:, :, None]
    contents["lengths_m"] = lengths_m = rng.uniform(*np.moveaxis(shapes["length_m"], -1, 0))
    if objects == "varied":
        scales = rng.uniform(*_VARIED_SCALES, (count, 1)) * rng.uniform(0.6, 1.3, rows.shape)
        widths = np.sort(np.ptp(shapes["corners"][..., 0, :, :].astype(float), axis=-2))[..., 1]
        most_m = np.minimum(_WIDEST_M / widths, _LONGEST_M)
        most_m = np.where(shapes["parts"] == 1, most_m, _LONGEST_LUMPY_M)
        scaled_m = (lengths_m * scales).clip(_SHORTEST_M, most_m)
        lengths_m = np.where(np.isin(rows, library(cell).sets["own"]), lengths_m, scaled_m)
        contents["lengths_m"] = lengths_m
    contents["colours"] = np.where(
        np.isnan(true_colours), draw_colours(rng, *rows.shape), true_colours
    )
    densities = area.density_kg_m3 * 2.5 ** rng.uniform(-1, 1, rows.shape)
    if objects == "varied":
        densities = np.where(rng.random(rows.shape) < _STEEL_SHARE, _STEEL_KG_M3, densities)
    guessed_kg = (densities * shapes["volume"] * lengths_m**3).clip(*_MASS_KG)
    drawn["masses_kg"] = np.where(np.isnan(true_kg), guessed_kg, true_kg)
    drawn["poses"] = _scatter(cell, shapes, lengths_m, rng)
    return drawn


def bounds(shapes: Records, lengths_m: Floats, quaternions: Floats) -> tuple[Floats, Floats]:
    """The least and greatest corner, (..., 3), of turned objects from their centres."""
    turns = Rotation.from_quat(quaternions.reshape(-1, 4), scalar_first=True).as_matrix()
    corners = shapes["corners"].astype(np.float32)
    is_spare = np.arange(corners.shape[-3]) >= shapes["parts"][..., None]
    corners = np.where(is_spare[..., None, None], corners[..., :1, :, :], corners)
    turned = turns.astype(np.float32) @ corners.reshape(shapes.size, -1, 3).transpose(0, 2, 1)
    low, high = (end.reshape(*shapes.shape, 3) for end in (turned.min(2), turned.max(2)))
    return low * lengths_m[..., None], high * lengths_m[..., None]


def _scatter(cell: Cell, shapes: Records, lengths_m: Floats, rng: np.random.Generator) -> Floats:
    """Poses, (trays, objects, 7), at any turn: clear of the walls, and over any object below."""
    tray, half_m = BinSpec(cell).tray, np.divide(cell.object.area_size_m, 2)
    turns = rng.normal(size=(*shapes.shape, 4))
    turns /= np.linalg.norm(turns, axis=-1, keepdims=True)
    low, high = bounds(shapes, lengths_m, turns)
    radii_m = np.linalg.norm(np.maximum(-low, high)[..., :2], axis=-1).clip(_OFF_THE_WALL_M)
    rim_m = max(tray.wall_height_m, tray.divider_height_m)
    lowest_m = np.where(radii_m < half_m.min(), tray.divider_height_m + 0.002, rim_m)
    places, trays = np.zeros((*shapes.shape, 3)), np.arange(len(shapes))
    for i in range(shapes.shape[1]):
        room = (1 - radii_m[:, i, None] / half_m).clip(0)
        tries = cell.object.in_area(room * rng.uniform(-1, 1, (_TRIES, len(shapes), 2)))
        lows, highs = (places + low)[:, :i], (places + high)[:, :i]
        over = (tries + low[:, i, :2])[:, :, None] < highs[..., :2]
        over &= (tries + high[:, i, :2])[:, :, None] > lows[..., :2]
        under_m = (over.all(axis=-1) * highs[..., 2]).max(axis=-1, initial=0)
        heights = np.maximum(under_m, lowest_m[:, i]) - low[:, i, 2]
        first = np.maximum(heights + high[:, i, 2], _LOW_M).argmin(axis=0)
        places[:, i] = np.column_stack([tries[first, trays], heights[first, trays]])
    return np.concatenate([places + np.array([0, 0, cell.floor_height_m]), turns], axis=-1)
