"""Loose objects as a few small convex parts, which every engine can collide and draw."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull

from grasp_core.arrays import Floats

PARTS, CORNERS = 8, 20
FACES = 2 * CORNERS - 4
#: A shape's longest side is 1, its centre of mass the origin, and its principal axes the axes.
SHAPE = np.dtype(
    [
        ("parts", "u1"),
        ("corners", "f2", (PARTS, CORNERS, 3)),  # a part with fewer repeats its first
        ("faces", "u1", (PARTS, FACES, 3)),  # anticlockwise from outside; spare ones are all 0
        ("volume", "f4"),
        ("inertia", "f4", 3),  # for a mass of 1
        ("radius", "f4"),  # of the furthest corner
        ("length_m", "f4", 2),  # the range of the longest side
    ]
)
#: How a surface takes a depth camera's light.
MATTE, BLACK, SHINY = range(3)
#: A shape of one size, with its true mass and looks.
REAL_OBJECT = np.dtype(
    [("name", "U32"), ("shape", SHAPE), ("mass_kg", "f4"), ("colour", "f4", 3), ("finish", "u1")]
)
_ROUND_M = 0.0004  # how closely a rounded shape follows its surface, as far as its parts suffice


def outline(points: Floats, triangles: int, tolerance: float = 1e-4) -> ConvexHull:
    """A hull of the most prominent points; thin parts would tear if decimated this far."""
    hull = ConvexHull(points[[*points.argmin(axis=0), *points.argmax(axis=0)]], qhull_options="QJ")
    while len(hull.simplices) < triangles:
        outside = (points @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
        if outside.max() < tolerance:
            break
        hull = ConvexHull(
            [*hull.points[hull.vertices], points[outside.argmax()]], qhull_options="QJ"
        )
    return hull


def make_shape(clouds: Sequence[Floats], rounded: bool = False) -> np.void:
    """A record of SHAPE, at its own length, from the points of each convex part.

    With `rounded`, for points in metres, spare parts go to curved surfaces, so that a can rolls.
    """
    from trimesh.triangles import mass_properties  # slow to import, and rarely needed

    unit = np.ptp(np.vstack(clouds), axis=0).max()
    clouds = _fewest(list(clouds))
    if rounded:
        clouds = _split_while_rough(clouds)
    hulls = [outline(cloud / unit, FACES, 2e-4 if rounded else 2e-3) for cloud in clouds]
    triangles = [_outward(hull) for hull in hulls]
    solid = mass_properties(np.vstack([h.points[t] for h, t in zip(hulls, triangles, strict=True)]))
    volume, centre = solid["volume"], solid["center_mass"]
    moments, axes = np.linalg.eigh(solid["inertia"] / volume)
    axes[:, 2] *= np.linalg.det(axes)
    clouds = [(hull.points - centre) @ axes for hull in hulls]
    longest = np.ptp(np.vstack(clouds), axis=0).max()

    shape: np.void = np.zeros(1, SHAPE)[0]
    for part, (cloud, faces) in enumerate(zip(clouds, triangles, strict=True)):
        used, faces = np.unique(faces, return_inverse=True)
        shape["corners"][part] = cloud[used[0]] / longest
        shape["corners"][part, : len(used)] = cloud[used] / longest
        shape["faces"][part, : faces.size // 3] = faces.reshape(-1, 3)
    shape["parts"], shape["length_m"] = len(hulls), unit * longest
    shape["volume"], shape["inertia"] = volume / longest**3, moments / longest**2
    shape["radius"] = np.linalg.norm(np.vstack(clouds), axis=1).max() / longest
    return shape


def shape_triangles(shape: np.void) -> Floats:
    """Its surface, (n, 3, 3)."""
    part, face = np.nonzero(shape["faces"].any(axis=2))
    return np.asarray(shape["corners"][part[:, None], shape["faces"][part, face]], float)


def hull_triangles(points: Floats) -> Floats:
    """The surface of their hull, (n, 3, 3)."""
    return np.asarray(points[_outward(ConvexHull(points))])


def _fewest(clouds: list[Floats]) -> list[Floats]:
    """At most PARTS; the two whose joint hull adds the least volume merge first."""
    while len(clouds) > PARTS:
        volumes = [ConvexHull(cloud, qhull_options="QJ").volume for cloud in clouds]
        added = {
            (i, j): ConvexHull([*clouds[i], *clouds[j]], qhull_options="QJ").volume
            - volumes[i]
            - volumes[j]
            for i, j in combinations(range(len(clouds)), 2)
        }
        i, j = min(added, key=added.__getitem__)
        clouds[i] = np.vstack([clouds[i], clouds.pop(j)])
    return clouds


def _split_while_rough(clouds: list[Floats]) -> list[Floats]:
    while len(clouds) < PARTS and max(errors_m := [*map(_roughness, clouds)]) > _ROUND_M:
        cloud = clouds.pop(int(np.argmax(errors_m)))
        axes = np.linalg.svd(cloud - cloud.mean(axis=0), full_matrices=False)[2]
        clouds += min(
            (_halves(cloud, axis) for axis in axes), key=lambda two: sum(map(_roughness, two))
        )
    return clouds


def _roughness(cloud: Floats) -> float:
    """How far the points stand out of one part's hull."""
    planes = outline(cloud, FACES, 1e-6).equations
    return float((cloud @ planes[:, :3].T + planes[:, 3]).max())


def _halves(cloud: Floats, axis: Floats) -> list[Floats]:
    """The points of its hull's two halves, across that axis."""
    along = cloud @ axis
    along -= (along.min() + along.max()) / 2
    faces = ConvexHull(cloud, qhull_options="QJ").simplices
    a, b = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    a, b = a[crossing := along[a] * along[b] < 0], b[crossing]
    cut = cloud[a] + (cloud[b] - cloud[a]) * (along[a] / (along[a] - along[b]))[:, None]
    return [np.vstack([cloud[side * along >= 0], cut]) for side in (-1, 1)]


def _outward(hull: ConvexHull) -> np.typing.NDArray[np.int32]:
    a, b, c = hull.points[hull.simplices].transpose(1, 0, 2)
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
    return np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)
