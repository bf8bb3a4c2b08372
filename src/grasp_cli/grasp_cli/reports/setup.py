"""A measured cell in words, and drawn over the camera's image."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.files.folders import replacing
from grasp_core.findings import Finding
from grasp_core.robot.kinematics import tool_pose
from grasp_core.sensors.lens import undistorted
from grasp_core.sensors.observation import full_lens, project
from grasp_core.tasks.bin import DROP_ZONE_HALF_M, BinSpec
from grasp_description.surfaces import body_of

_SQUARE = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
_HOME_M = 0.01
_TEXT_SHARE = 1 / 45  # of the picture's height


def describe_cell(cell: Cell, findings: Sequence[Finding]) -> list[str]:
    area, tool, space = cell.object, cell.tool, cell.workspace
    place = f"at {_mm(area.area_centre_m)} mm, turned by {area.area_yaw_deg:.1f}°"
    lines = [
        f"Camera: {cell.camera.mount} mount, at {_mm(cell.camera.position_m)} mm",
        f"Tool: an adapter of {1000 * tool.adapter_m:.1f} mm, turned by {tool.yaw_deg:.1f}°",
        f"Table: {1000 * cell.table.height_m:.1f} mm high",
    ]
    if tray := cell.tray:
        lines += [
            f"Bin: a floor of {_mm(area.area_size_m)} mm {place}",
            f"Walls: {1000 * tray.wall_height_m:.1f} mm high, "
            f"{1000 * tray.wall_thickness_m:.1f} mm thick",
            f"Drop zone: at {_mm(tray.drop_zone_m)} mm",
        ]
    else:
        lines.append(
            f"Cube: {1000 * area.size_m:.1f} mm, in an area of {_mm(area.area_size_m)} mm {place}"
        )
    lines.append(f"Workspace: from {_mm(space.min_m)} to {_mm(space.max_m)} mm")
    for check, level, found, fix in findings:
        lines.append(f"{level.upper():5} {check}: {found}" + (f"\n      → {fix}" if fix else ""))
    return lines


def draw_cell(cell: Cell, frame: Pixels, joints: Floats, path: Path) -> None:
    """Over a whole frame that was taken at those joints."""
    camera, lens = cell.camera, full_lens(cell.camera)
    picture = Image.fromarray(undistorted(frame, camera, lens, (camera.height, camera.width)))
    draw, size = ImageDraw.Draw(picture), round(_TEXT_SHARE * camera.height) + 4

    def pixels(points_m: Floats) -> list[tuple[float, float]]:
        seen = project(points_m, cell.camera_pose(joints), lens)
        return [(x, y) for x, y in seen[np.isfinite(seen).all(axis=1)].tolist()]

    draw.point(pixels(body_of(cell.robot).skin(joints)[0]), "lime")
    legend = {"robot": "lime"}
    for name, colour, ring_m in _rings(cell):
        draw.line(pixels(np.vstack([ring_m, ring_m[:1]])), colour, width=2)
        legend[name] = colour
    for row, (name, colour) in enumerate(legend.items()):
        where = size, size * (1 + 1.3 * row)
        draw.text(where, name, colour, font_size=size, stroke_width=2, stroke_fill="black")
    with replacing(path) as file:
        picture.save(file, "PNG")


def _rings(cell: Cell) -> Iterator[tuple[str, str, Floats]]:
    """Names, colours and corners, (4, 3), of level rectangles."""

    def at(corners_m: Floats, height_m: float) -> Floats:
        return np.insert(corners_m, 2, height_m, axis=1)

    table_m, space = cell.table.height_m, cell.workspace
    low_m, high_m = np.array(space.min_m[:2]), np.array(space.max_m[:2])
    yield "workspace, on the table", "yellow", at(np.where(_SQUARE > 0, high_m, low_m), table_m)
    yield "pick area", "cyan", at(cell.object.corners(), cell.floor_height_m)
    if tray := cell.tray:
        for out_m in (tray.wall_lean_m, tray.wall_lean_m + tray.wall_thickness_m):
            yield "rim", "magenta", at(cell.object.corners(out_m), BinSpec(cell).model.rim_m)
        yield "drop zone", "orange", at(tray.drop_zone_m + DROP_ZONE_HALF_M * _SQUARE, table_m)
    home_m = tool_pose(cell.home, cell.robot.to_grip_point)[:3, 3]
    yield "grip point at home", "white", at(home_m[:2] + _HOME_M * _SQUARE, home_m[2])


def _mm(values_m: Sequence[float]) -> str:
    return f"({', '.join(f'{1000 * each:.0f}' for each in values_m)})"
