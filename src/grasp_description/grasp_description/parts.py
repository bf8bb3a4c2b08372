"""The robot's links and their painted shapes, for the URDF, the renderer and the page."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.cell import Cell, Tool
from grasp_core.robot import iiwa, robotiq
from grasp_core.robot.kinematics import link_frames, rotation
from grasp_core.robot.matrices import compose

MESHES = Path(__file__).parent / "meshes"
Detail = Literal["coarse", "fine"]
Vector = tuple[float, float, float]

PAINTS: dict[str, Vector] = {
    "silver": (0.72, 0.73, 0.75),
    "orange": (1.0, 0.424, 0.039),
    "grey": (0.4, 0.4, 0.4),
    "black": (0.1, 0.1, 0.1),
    "pad": (0.2, 0.2, 0.2),
}
TABLE_COLOUR = (0.8, 0.8, 0.78)
TRAY_COLOUR = (0.45, 0.5, 0.58)
_TABLE_THICKNESS_M, _RIM_M, _DIVIDER_M = 0.05, 0.008, 0.01
ARM_LINKS = ("base_link", *(f"link_{i}" for i in range(1, 8)))
SIDES = ("left", "right")
_FINGER_LINKS = ("outer_knuckle", "inner_knuckle", "finger")
LINKS = (*ARM_LINKS, "gripper", *(f"{side}_{link}" for side in SIDES for link in _FINGER_LINKS))

# Pivots of the left finger in the gripper's frame; the right one is turned half round z.
OUTER_PIVOT_M = (0.0, 0.0306, 0.0549)
INNER_PIVOT_M = (0.0, 0.0127, 0.06142)
FINGER_PIVOT_M = (0.0, OUTER_PIVOT_M[1] + robotiq.CRANK_M[0], OUTER_PIVOT_M[2] + robotiq.CRANK_M[1])
_OUTER_FINGER_M = (0.0, 0.0315, -0.0041)
PAD_CENTRE_M = (
    0.0,
    (robotiq.STROKE_M + robotiq.PAD_M[1]) / 2 - FINGER_PIVOT_M[1],
    robotiq.OPEN_TIP_M - robotiq.PAD_M[2] / 2 - FINGER_PIVOT_M[2],
)


class Part(NamedTuple):
    """A shape fixed in a link. `shape` is "box" or "cylinder" (of unit size), or a mesh's name."""

    link: str
    shape: str
    paint: str
    offset_m: Vector = (0.0, 0.0, 0.0)
    scale: Vector = (1.0, 1.0, 1.0)


def parts(tool: Tool) -> list[Part]:
    """Everything that a camera sees of the robot."""
    result = [
        Part(link, mesh.stem, mesh.stem.rpartition("_")[2])
        for link in ARM_LINKS
        for mesh in sorted(MESHES.glob(f"fine/{link}_*.stl"))
    ]
    start_m = iiwa.STANDARD_FLANGE_M
    for end_m, width_m, paint in (
        (tool.flange_m, 0.095, "silver"),
        (tool.flange_m + tool.adapter_m, 0.075, "black"),
    ):
        if end_m > start_m:
            centre, scale = (0.0, 0.0, (start_m + end_m) / 2), (width_m, width_m, end_m - start_m)
            result.append(Part("link_7", "cylinder", paint, centre, scale))
        start_m = end_m
    result.append(Part("gripper", "palm", "black"))
    for side in SIDES:
        result += [
            Part(f"{side}_outer_knuckle", "outer_knuckle", "grey"),
            Part(f"{side}_outer_knuckle", "outer_finger", "black", _OUTER_FINGER_M),
            Part(f"{side}_inner_knuckle", "inner_knuckle", "black"),
            Part(f"{side}_finger", "inner_finger", "black"),
            Part(f"{side}_finger", "box", "pad", PAD_CENTRE_M, robotiq.PAD_M),
        ]
    return result


def table(cell: Cell) -> Part:
    (x0, y0), (x1, y1) = cell.table.min_m, cell.table.max_m
    centre = ((x0 + x1) / 2, (y0 + y1) / 2, cell.table.height_m - _TABLE_THICKNESS_M / 2)
    return Part("world", "box", "table", centre, (x1 - x0, y1 - y0, _TABLE_THICKNESS_M))


def tray_walls(cell: Cell) -> list[Floats]:
    """The 8 corners of each of the four walls, in the base frame; none without a tray."""
    if not (tray := cell.tray):
        return []
    rings = [
        np.column_stack([cell.object.corners(out_m), np.full(4, height_m)])
        for lean_m, height_m in (
            (0.0, cell.floor_height_m),
            (tray.wall_lean_m, cell.floor_height_m + tray.wall_height_m),
        )
        for out_m in (lean_m, lean_m + _RIM_M)
    ]
    return [np.array([ring[i] for ring in rings for i in (side - 1, side)]) for side in range(4)]


def divider_half_size_m(cell: Cell) -> Floats:
    """It spans the tray along the pick area's x, and its ends sink into the walls."""
    assert cell.tray
    across_m = cell.object.area_size_m[0] + cell.tray.wall_lean_m
    return np.array([across_m / 2, _DIVIDER_M / 2, max(cell.tray.divider_height_m / 2, 1e-4)])


def triangles(part: Part, detail: Detail) -> Floats:
    """A part's corners in its link's frame, (n, 3, 3), anticlockwise seen from outside."""
    return np.asarray(shape_triangles(part.shape, detail) * part.scale + part.offset_m)


@cache
def shape_triangles(shape: str, detail: Detail) -> Floats:
    """The corners of a shape at its own size, (n, 3, 3)."""
    if shape == "box":
        return _prism(4, np.sqrt(0.5))
    if shape == "cylinder":
        return _prism(10 if detail == "coarse" else 32, 0.5)
    facet = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("flags", "<u2")])
    return np.fromfile(MESHES / detail / f"{shape}.stl", facet, offset=84)["corners"].astype(float)


def _prism(sides: int, radius: float) -> Floats:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    top = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(sides, 0.5)])
    low = top * [1, 1, -1]
    faces = [(top[0], top[i], top[i + 1]) for i in range(1, sides - 1)]
    faces += [(low[0], low[i + 1], low[i]) for i in range(1, sides - 1)]
    for i in range(sides):
        faces += [(low[i - 1], low[i], top[i]), (low[i - 1], top[i], top[i - 1])]
    return np.array(faces)


@compiled
def link_poses(joints: Floats, opening_m: float, mount: Floats) -> Floats:
    """The base-frame poses of `LINKS`, (15, 4, 4). `mount` is the gripper's frame in link 7."""
    poses = np.empty((15, 4, 4))
    poses[:8] = link_frames(joints)
    poses[8] = compose(poses[7], mount)
    angle, reach_m = robotiq.linkage(opening_m)
    outer, inner, finger = rotation(angle, 0.0, 0.0), rotation(angle, 0.0, 0.0), np.eye(4)
    for i in range(3):
        outer[i, 3], inner[i, 3] = OUTER_PIVOT_M[i], INNER_PIVOT_M[i]
        finger[i, 3] = FINGER_PIVOT_M[i]
    finger[1, 3] -= (robotiq.STROKE_M - opening_m) / 2
    finger[2, 3] += reach_m
    for side in range(2):
        palm = compose(poses[8], rotation(0.0, 0.0, side * np.pi))
        for i, link in enumerate((outer, inner, finger)):
            poses[9 + 3 * side + i] = compose(palm, link)
    return poses
