"""The shapes that can fill a tray, and the named sets of them."""

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.cell import Cell, with_meshes
from grasp_core.errors import GraspError, suggest
from grasp_core.files.folders import absolute
from grasp_core.robot.model_folder import SHIPPED
from grasp_core.tasks.bin import BinSpec
from grasp_description.hulls import MATTE, REAL_OBJECT
from grasp_description.mesh_files import read_meshes, too_wide

SETS = ("train", "varied", "unseen", "test", "household", "ycb", "parts", "own")
_OWN_SHARE = 0.3  # of the training objects, when a cell names meshes


class Library(NamedTuple):
    """Every shape, with what is known of the real object that it stands for.

    Recordings hold rows of it. A lab's own shapes come before the real objects, so those count
    from the end, and no row changes its meaning.
    """

    objects: Records  # of `REAL_OBJECT`; a mass or a colour that is NaN is drawn at random
    sets: Mapping[str, Ints]

    @property
    def shapes(self) -> Records:
        return self.objects["shape"]

    def draw(self, name: str, rng: np.random.Generator, shape: tuple[int, ...]) -> Ints:
        """Rows from the named set, or from the lab's own for a folder."""
        own, rows = self.sets["own"], self.sets.get(name, self.sets["own"])
        if not len(rows):
            raise GraspError("there are no own objects; name their folder in tray.meshes")
        chances: Floats = np.full(len(rows), 1 / len(rows))
        if name == "varied":
            is_solid = self.shapes["parts"][rows] == 1
            chances = np.where(is_solid, 0.5 / is_solid.sum(), 0.5 / (~is_solid).sum())
        if name in ("train", "varied") and len(own):
            rows = np.append(rows, own)
            chances = np.append((1 - _OWN_SHARE) * chances, [_OWN_SHARE / len(own)] * len(own))
        return rng.choice(rows, shape, p=chances)


def library(cell: Cell) -> Library:
    return _library(BinSpec(cell).tray.meshes)


@cache
def _library(own_folder: str) -> Library:
    with np.load(SHIPPED / "objects" / "shapes.npz") as shipped:
        shapes = dict(shipped)
    shapes["own"] = read_meshes(Path(own_folder)) if own_folder else shapes["test"][:0]
    ends = np.cumsum([len(each) for each in shapes.values()])
    sets = dict(zip(shapes, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    sets["varied"] = sets["train"]
    sets["unseen"] = np.append(sets["test"], sets["household"])
    objects = np.zeros(ends[-1], REAL_OBJECT)
    objects["shape"], objects["finish"] = np.concatenate(list(shapes.values())), MATTE
    objects["mass_kg"] = objects["colour"] = np.nan

    with np.load(SHIPPED / "objects" / "real.npz") as real:
        ycb, parts = real["ycb"], real["parts"]
    sets["ycb"], sets["parts"] = np.split(np.arange(-len(ycb) - len(parts), 0), [len(ycb)])
    return Library(np.concatenate([objects, ycb, parts]), sets)


def for_objects(cell: Cell, objects: str) -> Cell:
    """The cell for a set or a folder of meshes; its own meshes are loaded only if they are used."""
    if objects not in SETS:
        if not absolute(objects).is_dir():
            raise GraspError(
                f"'{objects}' is no set of objects or folder; {suggest(objects, SETS)}"
            )
        cell = with_meshes(cell, str(absolute(objects)))
    elif objects not in ("train", "varied", "own"):
        cell = with_meshes(cell, "")
    library(cell).draw(objects, np.random.default_rng(0), (0, 0))
    if folder := BinSpec(cell).tray.meshes:
        _name_the_too_wide(folder, cell.robot.gripper.stroke_m)
    return cell


@cache
def _name_the_too_wide(folder: str, stroke_m: float) -> None:
    for path, width_m in too_wide(Path(folder), stroke_m):
        print(
            f"{path} cannot be picked: it is at least {1000 * width_m:.0f} mm wide every way, "
            f"and the gripper opens to {1000 * stroke_m:.0f} mm.",
            file=sys.stderr,
        )
