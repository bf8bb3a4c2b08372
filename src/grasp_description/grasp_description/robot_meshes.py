"""A robot's meshes at two levels of detail, as binary STL files that every engine can read.

The shipped models have both. Those of a lab's own model are derived once, and kept in the cache.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from platformdirs import user_cache_path
from scipy.spatial import KDTree

from grasp_core.arrays import Floats
from grasp_core.files.folders import caching
from grasp_core.files.settings import read_small
from grasp_core.robot.links import Shape
from grasp_core.robot.model_folder import SHIPPED
from grasp_description.hulls import hull_triangles, outline
from grasp_description.mesh_files import MAX_BYTES, read_mesh

if TYPE_CHECKING:
    from trimesh import Trimesh

#: Training's small images show coarse shapes; videos, the page and the examiner show fine ones.
Detail = Literal["coarse", "fine"]
FINE_FACTOR = 12  # times as many triangles
_COARSE_TRIANGLES = 100
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("flags", "<u2")])


def triangles(shape: Shape, detail: Detail) -> Floats:
    """A shape's corners in its link's frame, (n, 3, 3), anticlockwise seen from outside."""
    corners = unit_triangles(shape.form, detail) * shape.scale
    if np.prod(shape.scale) < 0:  # a mirror image is inside out
        corners = corners[:, ::-1]
    return np.asarray(corners @ shape.pose[:3, :3].T + shape.pose[:3, 3])


@cache
def unit_triangles(form: Path | str, detail: Detail) -> Floats:
    """The corners of a mesh file or a primitive at its own size, (n, 3, 3)."""
    sides = 10 if detail == "coarse" else 32
    if isinstance(
        form, Path
    ):  # a prepared file needs no trimesh, whose import would slow all nodes
        return np.fromfile(stl_file(form, detail), _FACET, offset=84)["corners"].astype(float)
    if form == "box":
        return _prism(4, np.sqrt(0.5))
    if form == "cylinder":
        return _prism(sides, 0.5)
    heights = np.linspace(-0.5, 0.5, sides**2 // 3)
    around = np.sqrt(0.25 - heights**2) * np.exp(2.4j * np.arange(len(heights)))  # a golden spiral
    return hull_triangles(np.column_stack([around.real, around.imag, heights]))


@cache
def stl_file(mesh: Path, detail: Detail) -> Path:
    """The prepared file of a mesh, in that mesh's own unit and frame."""
    if mesh.is_relative_to(SHIPPED):
        return mesh if detail == "fine" else mesh.parent / "coarse" / mesh.name
    content = read_small(mesh, MAX_BYTES, "a mesh")
    kept = (
        user_cache_path("grasp") / "robots" / f"{hashlib.sha256(content).hexdigest()}-{detail}.stl"
    )
    if not kept.exists():
        whole, fine = read_mesh(content, mesh), FINE_FACTOR * _COARSE_TRIANGLES
        reduced = (
            decimated(whole, fine) if detail == "fine" else rough_hull(whole, _COARSE_TRIANGLES)
        )
        with caching(kept) as file:
            reduced.export(file, "stl")
    return kept


def decimated(mesh: "Trimesh", most_triangles: int) -> "Trimesh":
    """About that many triangles at most.

    Collapsing edges tears a tangled surface unless it was snapped to a grid first, so this tries
    several grids, and takes the result that lies nearest to the mesh.
    """
    import trimesh

    if len(mesh.faces) <= most_triangles:
        return mesh
    points, tried = trimesh.sample.sample_surface(mesh, 2000, seed=0)[0], []
    for grid in mesh.scale / np.array([1e4, 300, 150, 100, 70, 50, 30]):
        reduced = trimesh.Trimesh((mesh.vertices / grid).round() * grid, mesh.faces, validate=True)
        if len(reduced.faces) > most_triangles:
            reduced = reduced.simplify_quadric_decimation(face_count=most_triangles)
        gaps = KDTree(trimesh.sample.sample_surface(reduced, 20_000, seed=0)[0]).query(points)[0]
        tried.append((len(reduced.faces) > 1.2 * most_triangles, (gaps**2).mean(), reduced))
    return min(tried, key=lambda each: each[:2])[2]


def rough_hull(mesh: "Trimesh", most_triangles: int) -> "Trimesh":
    import trimesh

    prominent = outline(mesh.convex_hull.vertices, most_triangles).points
    hull: Trimesh = trimesh.Trimesh(prominent).convex_hull
    return hull


def _prism(sides: int, radius: float) -> Floats:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    top = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(sides, 0.5)])
    low = top * [1, 1, -1]
    faces = [(top[0], top[i], top[i + 1]) for i in range(1, sides - 1)]
    faces += [(low[0], low[i + 1], low[i]) for i in range(1, sides - 1)]
    for i in range(sides):
        faces += [(low[i - 1], low[i], top[i]), (low[i - 1], top[i], top[i - 1])]
    return np.array(faces)
