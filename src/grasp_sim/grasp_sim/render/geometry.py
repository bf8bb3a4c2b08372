"""Every shape that the rasteriser may draw."""

from functools import cache

import numpy as np

from grasp_core.cell import Cell
from grasp_description.parts import mechanism, parts
from grasp_description.robot_meshes import Detail, triangles, unit_triangles
from grasp_sim.render.cpu import raster
from grasp_sim.render.things import things_of, welded


@cache
def geometry(cell: Cell, detail: Detail) -> raster.Geometry:
    robot = parts(cell.robot)
    meshes = [welded(triangles(part.shape, detail)) for part in robot]
    meshes.append(welded(2 * unit_triangles("box", detail)))
    meshes += things_of(cell).meshes()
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
