"""What lies in a tray: the library of shapes, its sets, and a random fill for each episode."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import grasp_description
from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell, with_meshes
from grasp_core.errors import GraspError, suggest
from grasp_description.mesh_files import read_meshes
from grasp_sim.randomization.dynamics import Records, device_fields, draw_dynamics
from grasp_sim.world.scene import IN_A_TRAY

SETS = ("train", "unseen", "test", "household", "own")
#: What a camera needs besides the scene. It is all floats, so it also travels as one row.
CONTENTS = np.dtype(
    [
        ("divider", "f8", 3),  # x and y (m) and yaw (rad), in the base frame
        ("shapes", "f8", IN_A_TRAY),  # rows of the library
        ("lengths_m", "f8", IN_A_TRAY),
        ("colours", "f8", (IN_A_TRAY, 2, 3)),
    ]
)
_OWN_SHARE = 0.3  # of the training objects, when a cell names meshes
_TWO_TONE_SHARE = 0.4
_HEAVIEST_KG = 0.4
_DIVIDER_SHARE, _DIVIDER_RAD = 0.6, 0.15  # of the way to a wall, and from square
_HIGHEST_M, _TRIES = 0.18, 12  # over the floor: no object starts in the gripper


class Library(NamedTuple):
    """The shapes that can fill a tray, and the named sets of them."""

    shapes: Records  # of `hulls.SHAPE`
    sets: Mapping[str, Ints]

    def chances(self, name: str) -> Floats:
        """Each shape's chance of being drawn from the named set."""
        if name not in SETS:
            raise GraspError(f"no objects '{name}'; {suggest(name, SETS)}")
        own, chances = self.sets["own"], np.zeros(len(self.shapes))
        if not len(rows := self.sets[name]):
            raise GraspError("there are no own objects; name their folder in tray.meshes")
        chances[rows] = 1 / len(rows)
        if name == "train" and len(own):
            chances *= 1 - _OWN_SHARE
            chances[own] = _OWN_SHARE / len(own)
        return chances


def library(cell: Cell) -> Library:
    return _library(cell.tray.meshes if cell.tray else "")


@cache
def _library(own_folder: str) -> Library:
    with np.load(Path(grasp_description.__file__).parent / "objects" / "shapes.npz") as shipped:
        found = dict(shipped)
    found["own"] = read_meshes(Path(own_folder)) if own_folder else found["test"][:0]
    ends = np.cumsum([len(shapes) for shapes in found.values()])
    sets = dict(zip(found, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    sets["unseen"] = np.append(sets["test"], sets["household"])
    return Library(np.concatenate(list(found.values())), sets)


def for_objects(cell: Cell, objects: str) -> Cell:
    """The cell, checked to have that set; its own meshes are not loaded unless they are in it."""
    cell = cell if objects in ("train", "own") else with_meshes(cell, "")
    library(cell).chances(objects)
    return cell


def as_rows(contents: Records) -> Floats:
    return np.ascontiguousarray(contents).view(float).reshape(len(contents), CONTENTS.itemsize // 8)


def as_contents(rows: Floats) -> Records:
    return np.ascontiguousarray(rows, float).view(CONTENTS)[:, 0]


def draw_colours(rng: np.random.Generator, count: int) -> Floats:
    """Two for each object of `count` trays; most objects have the same one twice."""
    shape = count, IN_A_TRAY, 2
    grey, vividness = rng.random((2, *shape, 1))
    colours = grey + (rng.random((*shape, 3)) - grey) * (1.6 * vividness).clip(max=1)
    plain = rng.random(shape[:2]) > _TWO_TONE_SHARE
    colours[plain, 1] = colours[plain, 0]
    return np.asarray(0.03 + 0.94 * colours)


def tray_dynamics(cell: Cell) -> np.dtype[np.void]:
    """The record of a tray's world. Its objects fall from their `poses`."""
    objects = (
        ("contents", CONTENTS),
        ("masses_kg", "f8", IN_A_TRAY),
        ("poses", "f8", (IN_A_TRAY, 7)),
    )
    return np.dtype([*device_fields(cell), *objects])


def fill_trays(cell: Cell, objects: str, rng: np.random.Generator, count: int) -> Records:
    """`count` records of `tray_dynamics`."""
    available, drawn, devices = (
        library(cell),
        np.zeros(count, tray_dynamics(cell)),
        draw_dynamics(cell, rng, count),
    )
    for name, *_ in device_fields(cell):
        drawn[name] = devices[name]
    contents, area = drawn["contents"], cell.object
    along = rng.uniform(-_DIVIDER_SHARE, _DIVIDER_SHARE, (count, 1))
    contents["divider"][:, :2] = area.in_area(along * (0, 1))
    contents["divider"][:, 2] = np.radians(area.area_yaw_deg) + _DIVIDER_RAD * rng.uniform(
        -1, 1, count
    )
    contents["shapes"] = rows = rng.choice(
        len(available.shapes), (count, IN_A_TRAY), p=available.chances(objects)
    )
    shapes = available.shapes[rows]
    contents["lengths_m"] = lengths_m = rng.uniform(*np.moveaxis(shapes["length_m"], -1, 0))
    contents["colours"] = draw_colours(rng, count)
    densities = area.density_kg_m3 * 2.5 ** rng.uniform(-1, 1, rows.shape)
    drawn["masses_kg"] = (densities * shapes["volume"] * lengths_m**3).clip(0.01, _HEAVIEST_KG)
    drawn["poses"] = _scatter(cell, shapes, lengths_m, rng)
    return drawn


def _scatter(cell: Cell, shapes: Records, lengths_m: Floats, rng: np.random.Generator) -> Floats:
    """Poses, (n, IN_A_TRAY, 7), at any turn: over the rim's height, and over any object below."""
    assert cell.tray
    turns = rng.normal(size=(*shapes.shape, 4))
    turns /= np.linalg.norm(turns, axis=-1, keepdims=True)
    matrices = Rotation.from_quat(turns.reshape(-1, 4), scalar_first=True).as_matrix()
    corners = shapes["corners"].reshape(shapes.size, -1, 3).astype(np.float32)
    turned = matrices.astype(np.float32) @ corners.transpose(0, 2, 1)
    low, high = (
        end.reshape(*shapes.shape, 3) * lengths_m[..., None]
        for end in (turned.min(2), turned.max(2))
    )
    places, trays = np.zeros((*shapes.shape, 3)), np.arange(len(shapes))
    rim_m = max(cell.tray.wall_height_m, cell.tray.divider_height_m)
    for i in range(IN_A_TRAY):
        tries = cell.object.in_area(rng.uniform(-1, 1, (_TRIES, len(shapes), 2)), -0.035)
        lows, highs = (places + low)[:, :i], (places + high)[:, :i]
        over = (tries + low[:, i, :2])[:, :, None] < highs[..., :2]
        over &= (tries + high[:, i, :2])[:, :, None] > lows[..., :2]
        heights = (over.all(axis=-1) * highs[..., 2]).max(axis=-1, initial=rim_m) - low[:, i, 2]
        first = np.maximum(heights + high[:, i, 2], _HIGHEST_M).argmin(axis=0)
        places[:, i] = np.column_stack([tries[first, trays], heights[first, trays]])
    return np.concatenate([places + np.array([0, 0, cell.floor_height_m]), turns], axis=-1)
