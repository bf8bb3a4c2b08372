"""The robot and the cube as one mesh for the rasteriser."""

import numpy as np

from grasp_core.cell import Cell
from grasp_description import parts
from grasp_sim.render import raster


def geometry(cell: Cell, detail: parts.Detail) -> raster.Geometry:
    robot = parts.parts(cell.tool)
    shapes = [parts.triangles(part, detail) for part in robot]
    shapes.append(2 * parts.shape_triangles("box", detail))
    vertices, faces, spheres, starts = [], [], [], [(0, 0)]
    for corners in shapes:
        unique, index = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
        centre = (unique.min(axis=0) + unique.max(axis=0)) / 2
        spheres.append([*centre, np.linalg.norm(unique - centre, axis=1).max()])
        vertices.append(unique)
        faces.append(index.reshape(-1, 3) + starts[-1][0])
        starts.append((starts[-1][0] + len(unique), starts[-1][1] + len(corners)))
    a, b, c = np.concatenate(shapes).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return raster.Geometry(
        vertices=np.concatenate(vertices),
        faces=np.concatenate(faces).astype(np.uint32),
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-20),
        starts=np.array(starts),
        links=np.array([*(parts.LINKS.index(part.link) for part in robot), 0]),
        paints=np.array([*(list(parts.PAINTS).index(part.paint) for part in robot), -1]),
        spheres=np.array(spheres),
        mount=cell.tool.frame(0.0),
        table_height_m=cell.table.height_m,
    )
