"""Every shape that the rasteriser may draw, and where the loose ones are in a scene."""

from functools import cache

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_description.hulls import CORNERS, hull_triangles
from grasp_description.parts import mechanism, parts
from grasp_description.robot_meshes import Detail, triangles, unit_triangles
from grasp_description.tray import divider_half_size_m, tray_walls
from grasp_sim.randomization.dynamics import Records
from grasp_sim.render.cpu import raster
from grasp_sim.world import scene
from grasp_sim.world.objects import as_contents, library

#: The classes of a mask. Without a tray the table stands for one.
CLASSES = ("object", "table", "divider", "arm", "background")
OBJECT, TABLE, DIVIDER, ARM, BACKGROUND = range(5)
_BOX, _WALLS, _LIBRARY = range(3)  # the shapes after the robot's


@cache
def geometry(cell: Cell, detail: Detail) -> raster.Geometry:
    robot = parts(cell.robot)
    meshes = [_welded(triangles(part.shape, detail)) for part in robot]
    meshes.append(_welded(2 * unit_triangles("box", detail)))
    if cell.tray:
        meshes.append(_welded(np.vstack([*map(hull_triangles, tray_walls(cell))])))
        for shape in library(cell).shapes:
            part, face = np.nonzero(shape["faces"].any(axis=2))
            corners = shape["corners"][: shape["parts"]].reshape(-1, 3).astype(float)
            meshes.append((corners, shape["faces"][part, face] + CORNERS * part[:, None]))
    centres = [(points.min(axis=0) + points.max(axis=0)) / 2 for points, _ in meshes]
    radii = [np.linalg.norm(m[0] - c, axis=1).max() for m, c in zip(meshes, centres, strict=True)]
    a, b, c = np.concatenate([points[faces] for points, faces in meshes]).transpose(1, 0, 2)
    normals, sizes = np.cross(b - a, c - a), np.array([[*map(len, mesh)] for mesh in meshes])
    return raster.Geometry(
        vertices=np.concatenate([points for points, _ in meshes]),
        faces=np.concatenate([faces for _, faces in meshes]).astype(np.uint32),
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20),
        starts=np.vstack([(0, 0), sizes.cumsum(axis=0)]),
        largest=sizes.max(axis=0),
        links=np.array([part.link for part in robot]),
        paints=np.array([part.paint for part in robot]),
        spheres=np.column_stack([centres, radii]),
        mechanism=mechanism(cell.robot),
        table_height_m=cell.floor_height_m,
    )


def without_robot(shapes: raster.Geometry) -> raster.Geometry:
    """The same shapes, with each of the robot's shrunk to a point."""
    vertices = shapes.vertices.copy()
    vertices[: shapes.starts[len(shapes.links), 0]] = 0.0
    return shapes._replace(vertices=vertices)


def things_in(cell: Cell, scenes: Floats, props: Floats, appearances: Records) -> Records:
    """Records of THING, (n, things): the cube, or a tray's walls, divider and objects."""
    poses = scene.object_poses(scenes)
    things = np.zeros((len(scenes), poses.shape[1] + (2 if cell.tray else 0)), raster.THING)
    objects = things[:, -poses.shape[1] :]
    objects["pose"], objects["kind"] = poses, OBJECT
    if not cell.tray:
        objects["scale"], objects["colours"] = props[:, None], appearances["paints"][:, None, -1:]
        return things
    contents, walls, divider = as_contents(props), things[:, 0], things[:, 1]
    objects["shape"], objects["scale"] = (
        _LIBRARY + contents["shapes"],
        contents["lengths_m"][..., None],
    )
    objects["colours"], things["colours"][:, :2] = (
        contents["colours"],
        appearances["tray"][:, :, None],
    )
    walls["shape"], walls["kind"], walls["scale"], walls["pose"][:, 3] = _WALLS, TABLE, 1, 1
    half_m, (x, y, yaw) = divider_half_size_m(cell), contents["divider"].T
    divider["kind"], divider["scale"] = DIVIDER, half_m if cell.tray.divider_height_m else 0.0
    divider["pose"][:, [0, 1, 3, 6]] = np.column_stack([x, y, np.cos(yaw / 2), np.sin(yaw / 2)])
    divider["pose"][:, 2] = cell.floor_height_m + half_m[2]
    return things


def _welded(corners: Floats) -> tuple[Floats, Ints]:
    points, index = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return points, index.reshape(-1, 3)
