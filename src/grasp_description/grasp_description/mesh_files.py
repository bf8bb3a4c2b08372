"""Reads a lab's own meshes. Splitting one into convex parts takes seconds, so results are kept."""

import hashlib
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from platformdirs import user_cache_path
from scipy.spatial import ConvexHull

from grasp_core.arrays import Floats, Ints
from grasp_core.errors import GraspError
from grasp_core.files.folders import caching, list_files
from grasp_core.files.settings import read_small
from grasp_description.hulls import PARTS, SHAPE, make_shape, shape_triangles

if TYPE_CHECKING:
    from trimesh import Trimesh

MAX_MESHES, MAX_BYTES = 2000, 64 << 20
LENGTH_M = (0.015, 0.25)
_SUFFIXES = (".obj", ".stl", ".ply", ".off", ".glb")
_SIZE_SHARE = 0.1
_THINNEST = 0.01  # of the longest side
_LONGEST_FLAW = 1.0  # of the longest side; a scan may have holes whose rims add up to that
_WALL_SHARE = 0.02  # of an open surface's size
_CONVEX_SHARE = 0.92  # of its hull's volume


def read_meshes(folder: Path) -> np.typing.NDArray[np.void]:
    """Records of SHAPE, in the order of the files' names."""
    return np.array([_kept(path) for path in _mesh_files(folder)])


def too_wide(folder: Path, stroke_m: float) -> Iterator[tuple[Path, float]]:
    """The solid meshes that fit between no fingers of that stroke, with their least widths (m)."""
    for path, shape in zip(_mesh_files(folder), read_meshes(folder), strict=True):
        length_m, points = shape["length_m"].mean(), shape_triangles(shape).reshape(-1, 3)
        hull = ConvexHull(points)
        width_m = length_m * np.ptp(points @ hull.equations[:, :3].T, axis=0).min()
        if width_m > stroke_m and shape["volume"] > hull.volume / 2:  # else it has a rim to take
            yield path, float(width_m)


def _mesh_files(folder: Path) -> list[Path]:
    return list_files(folder, _SUFFIXES, MAX_MESHES, "meshes")


def read_mesh(content: bytes, path: Path) -> "Trimesh":
    """All surfaces of a mesh file as one, in the file's own unit."""
    import trimesh

    try:
        mesh = trimesh.load_mesh(io.BytesIO(content), path.suffix.lower()[1:], skip_materials=True)
    except Exception:  # each of trimesh's parsers has errors of its own
        mesh = trimesh.Trimesh()
    if len(mesh.faces) < 4:
        raise GraspError(f"{path} is damaged, or holds no solid")
    return mesh


def convex_parts(content: bytes, path: Path) -> list[Floats]:
    """The points of each convex part of a mesh file, in its own unit."""
    mesh = read_mesh(content, path)
    spread = np.linalg.svd(mesh.vertices - mesh.vertices.mean(axis=0), compute_uv=False)
    if not spread[-1] > _THINNEST * spread[0]:
        raise GraspError(f"{path} is flat, so it cannot be gripped")
    return split_mesh(mesh)


def split_mesh(mesh: "Trimesh") -> list[Floats]:
    """The points of each convex part. An open surface, such as a cup's, gets thin walls."""
    import coacd

    mesh.merge_vertices(merge_tex=True, merge_norm=True)  # a texture's seams are no rims
    hull, rim = mesh.convex_hull, _rim(mesh)
    rim_length = np.linalg.norm(np.diff(mesh.vertices[rim], axis=1), axis=2).sum()
    is_closed = rim_length < _LONGEST_FLAW * mesh.extents.max()
    if is_closed and abs(mesh.volume) > _CONVEX_SHARE * hull.volume:
        return [np.array(hull.vertices)]
    if not is_closed:
        mesh = _thickened(mesh)
    coacd.set_log_level("off")
    search = {"mcts_nodes": 6, "mcts_iterations": 20, "mcts_max_depth": 2, "resolution": 500}
    found = coacd.run_coacd(
        coacd.Mesh(mesh.vertices, mesh.faces), 0.1, PARTS, preprocess_resolution=30, **search
    )
    return [vertices for vertices, _ in found]


def _rim(mesh: "Trimesh") -> Ints:
    """The edges that have only one face, as pairs of vertices."""
    edges = mesh.edges_unique_inverse
    return np.asarray(mesh.edges[np.bincount(edges)[edges] == 1])


def _thickened(mesh: "Trimesh") -> "Trimesh":
    """A solid wall behind an open surface."""
    import trimesh

    count, rim = len(mesh.vertices), _rim(mesh)
    behind = mesh.vertices - _WALL_SHARE * mesh.extents.max() * mesh.vertex_normals
    a, b = rim.T
    sides = [np.column_stack(corners) for corners in ((b, a, a + count), (b, a + count, b + count))]
    faces = np.vstack([mesh.faces, mesh.faces[:, ::-1] + count, *sides])
    return trimesh.Trimesh(np.vstack([mesh.vertices, behind]), faces, process=False)


def _kept(path: Path) -> np.void:
    content = read_small(path, MAX_BYTES, "a mesh")
    name = hashlib.sha256(f"rounded {SHAPE}".encode() + content).hexdigest()
    kept = user_cache_path("grasp") / "shapes" / name
    with suppress(OSError, ValueError, IndexError):
        shape: np.void = np.frombuffer(kept.read_bytes(), SHAPE)[0]
        return shape
    print(f"Splitting {path.name} into convex parts…", file=sys.stderr, flush=True)
    clouds = convex_parts(content, path)
    length = float(make_shape(clouds)["length_m"][0])
    length_m = _in_metres(length, path)
    shape = make_shape([cloud * length_m / length for cloud in clouds], rounded=True)
    shape["length_m"] = length_m * (1 - _SIZE_SHARE), length_m * (1 + _SIZE_SHARE)
    with suppress(OSError), caching(kept) as file:
        file.write(shape.tobytes())
    return shape


def _in_metres(length: float, path: Path) -> float:
    """Mesh files state no unit, but only one of metres and millimetres can fit the tray."""
    for unit in (1.0, 0.001):
        if LENGTH_M[0] <= length * unit <= LENGTH_M[1]:
            return length * unit
    raise GraspError(
        f"{path} is {length:.3g} long; an object must be from {100 * LENGTH_M[0]:g} to "
        f"{100 * LENGTH_M[1]:g} cm, in metres or millimetres"
    )
