"""Rebuild the shipped objects from their sources (see objects/NOTICE.md).

./dev run python src/grasp_description/derive_objects.py
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from grasp_description.hulls import make_shape
from grasp_description.mesh_files import convex_parts

OUT = Path(__file__).parent / "grasp_description" / "objects" / "shapes.npz"
BULLET = Path(str(distribution("pybullet").locate_file("pybullet_data")))
ROBOSUITE = Path(str(distribution("robosuite").locate_file("robosuite/models/assets/objects")))
PROCEDURAL_M = (0.075, 0.115)
BROKEN = 168  # its vertices are NaN
# Each is scaled so that some way round it fits between the fingers.
HOUSEHOLD = {
    ROBOSUITE / "meshes/bottle.stl": (0.09, 0.13),
    ROBOSUITE / "meshes/bread.stl": (0.045, 0.065),
    ROBOSUITE / "meshes/can.stl": (0.06, 0.09),
    ROBOSUITE / "meshes/cereal.stl": (0.07, 0.1),
    ROBOSUITE / "meshes/lemon.stl": (0.04, 0.06),
    ROBOSUITE / "meshes/milk.stl": (0.09, 0.13),
    BULLET / "objects/mug.obj": (0.06, 0.085),
    BULLET / "lego/lego.obj": (0.03, 0.05),
    BULLET / "teddy2_VHACD_CHs.obj": (0.065, 0.1),
}


def sized(clouds: list[np.ndarray], length_m: tuple[float, float]) -> np.void:
    shape = make_shape(clouds)
    shape["length_m"] = length_m
    return shape


def procedural(numbers: range) -> Iterator[np.void]:
    """Each file lists its convex parts as OBJ objects."""
    for number in sorted(set(numbers) - {BROKEN}):
        text = (BULLET / f"random_urdfs/{number:03}/{number:03}.obj").read_text("ascii")
        clouds = [
            np.array([line.split()[1:] for line in part.splitlines() if line[:2] == "v "], float)
            for part in text.split("o convex")[1:]
        ]
        yield sized(clouds, PROCEDURAL_M)


def solids(count: int) -> Iterator[np.void]:
    """Boxes, cylinders, cones and lumps, of which the procedural shapes have none."""
    rng = np.random.default_rng(0)
    turns = np.exp(2j * np.pi * np.arange(10) / 10)
    for number in range(count):
        if number % 4 == 0:
            cloud = np.mgrid[-1:2:2, -1:2:2, -1:2:2].reshape(3, -1).T
        elif number % 4 == 3:
            cloud = rng.normal(size=(60, 3))
            cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
        else:
            rings = np.append(turns, turns * (1 if number % 4 == 1 else rng.uniform(0.3, 0.9)))
            cloud = np.column_stack([rings.real, rings.imag, np.repeat([-1, 1], 10)])
        sides_m = rng.uniform((0.02, 0.025, 0.03), (0.055, 0.065, 0.11))
        if number % 4 in (1, 2):
            sides_m[1] = sides_m[0]
        shape = make_shape([cloud * sides_m / 2])
        shape["length_m"] *= (0.85, 1.15)
        yield shape


if __name__ == "__main__":
    household = (sized(convex_parts(p.read_bytes(), p), m) for p, m in HOUSEHOLD.items())
    sets = {
        "train": [*procedural(range(900)), *solids(200)],
        "test": [*procedural(range(900, 1000))],
        "household": [*household],
    }
    np.savez_compressed(OUT, **{name: np.array(shapes) for name, shapes in sets.items()})
