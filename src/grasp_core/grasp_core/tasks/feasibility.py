"""Whether the arm can do its task in a cell whose values are each valid. See docs/cell.md."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.robot.kinematics import heading, pointing_down, solve_along_line, tool_pose

if TYPE_CHECKING:
    from grasp_core.cell import Cell

_LEAST_GRIP_M = 0.01  # of the object's height, between the pads
_LIFT_HEADROOM_M = 0.022  # a grip is above the floor, and a lift is confirmed with a margin
_TRAVEL_HEADROOM_M = 0.01
_LEAST_SPARE_M = 0.02  # of the stroke, beyond the object


def flaws(cell: "Cell") -> Iterator[str]:
    """Each reason why the cell cannot work, with its key and its remedy; the likeliest first."""
    yield from _room_to_grip(cell)
    yield from _room_to_lift(cell)
    if broken := cell.limits().broken_by(cell.home):
        yield f"arm.home_rad is {broken}"
    yield from _reach(cell)
    yield from _obstacles(cell)
    yield from _workspace_reach(cell)


def _room_to_grip(cell: "Cell") -> Iterator[str]:
    # A tray's objects count as the default cube.
    gripper = cell.robot.gripper
    if cell.object.size_m > (widest_m := gripper.stroke_m - _LEAST_SPARE_M):
        yield f"object.size_m is too large for the {gripper.title}; make it at most {widest_m:.3f}"
    most_m = cell.object.size_m - _LEAST_GRIP_M
    if cell.lowest_tips_m <= most_m + 1e-9:
        return
    cause = (
        f"keeps the fingertips {1000 * cell.lowest_tips_m:.0f} mm up, which leaves no room to grip "
        f"an object of {1000 * cell.object.size_m:.0f} mm"
    )
    if cell.workspace.floor_margin_m > most_m + 1e-9:
        yield f"workspace.floor_margin_m {cause}; make it at most {most_m:.3f}"
    else:
        yield f"workspace.min_m {cause}; lower its z to the table's height"


def _room_to_lift(cell: "Cell") -> Iterator[str]:
    top_m, limits = cell.workspace.max_m[2], cell.limits()
    if top_m < (least_m := _lift_height_m(cell) + _LIFT_HEADROOM_M):
        yield (
            f"workspace.max_m leaves no room to lift the object: its z is {top_m:g}; "
            f"raise it to {least_m + 0.0005:.3f} or more"
        )
    if top_m < (least_m := limits.slow_below_m + limits.tip_m + _TRAVEL_HEADROOM_M):
        yield (
            "workspace.slow_height_m leaves no room to travel above the slow zone; "
            f"lower it, or raise the z of workspace.max_m to {least_m + 0.0005:.3f} or more"
        )


def _grip_height_m(cell: "Cell") -> float:
    """Of the grip point, in the base frame, at its lowest."""
    return cell.floor_height_m + cell.lowest_tips_m + cell.limits().tip_m


def _lift_height_m(cell: "Cell") -> float:
    """Of the grip point, in the base frame, with an object lifted."""
    return cell.task.carry_height_m + cell.robot.tip_m


def _reach(cell: "Cell") -> Iterator[str]:
    area, low_m, high_m = cell.object, _grip_height_m(cell), _lift_height_m(cell)
    half_m = np.array(area.area_size_m) / 2
    to_base_m = area.from_centre(np.zeros(2)).clip(-half_m, half_m)
    nearest = area.in_area(to_base_m[None] / np.maximum(half_m, 1e-9))
    for x, y in np.vstack([nearest, area.corners()]):
        for z in (low_m, high_m):
            if cause := _why_unreachable(cell, np.array([x, y, z])):
                yield (
                    f"object.area_centre_m and area_size_m: the pick area's point "
                    f"({x:.2f}, {y:.2f}) is {cause}"
                )
    for key, zone_m in cell.task.drop_zones.items():
        if cause := _why_unreachable(cell, np.array([*zone_m, high_m])):
            yield f"{key} is {cause}"


def _why_unreachable(cell: "Cell", point_m: Floats) -> str:
    """Why the tool cannot point straight down at a grip point, (3,), and the remedy; or ""."""
    limits, arm = cell.limits(), cell.robot.arm
    home = tool_pose(cell.home, limits.chain)
    swing_rad = np.arctan2(point_m[1], point_m[0]) - np.arctan2(home[1, 3], home[0, 3])
    goal = pointing_down(float(heading(home)) + swing_rad)  # so that the last joint need not turn
    goal[:3, 3] = point_m
    joints, found = solve_along_line(cell.home, goal, limits.chain)
    beyond = np.flatnonzero(((joints < limits.low_rad) | (joints > limits.high_rad))[:-1])
    if found and not beyond.size:
        return ""

    wrist_m = (goal @ np.linalg.inv(limits.chain.origins[-1]))[:3, 3]
    distance_m, (folded_m, stretched_m) = np.linalg.norm(wrist_m - arm.shoulder_m), arm.reach_m
    if distance_m > stretched_m:
        beyond_mm = 1000 * (distance_m - stretched_m)
        return f"out of the arm's reach by {beyond_mm:.0f} mm; move it nearer to the base"
    if distance_m < folded_m:
        return "too near the arm's base to reach; move it further out"
    if not found:
        return "out of the arm's reach from arm.home_rad; move the two nearer to each other"
    return (
        f"out of reach within the limit of joint {beyond[0] + 1}; "
        "move it, or widen arm.joint_limits_deg"
    )


def _tool_length_m(cell: "Cell") -> float:
    """From the origin of the arm's last link to the grip point."""
    return float(np.linalg.norm(cell.robot.to_grip_point.origins[-1, :3, 3]))


def _obstacles(cell: "Cell") -> Iterator[str]:
    low_m, high_m = np.array(cell.workspace.min_m), np.array(cell.workspace.max_m)
    radius_m = cell.robot.gripper.radius_m
    clearance_m = cell.robot.arm.file.base_radius_m + radius_m
    if np.linalg.norm(np.zeros(2).clip(low_m[:2], high_m[:2])) < clearance_m:
        yield (
            "workspace.min_m and max_m let the gripper hit the arm's base; "
            f"keep the box {clearance_m + 0.005:.2f} m or more from the base's axis"
        )
    if cell.camera.on_wrist:
        return
    camera_m = np.array(cell.camera.position_m)
    # The gripper and the wrist stand above the grip point.
    above_m = np.array([0.0, 0.0, _tool_length_m(cell)]) + radius_m
    if (camera_m > low_m - radius_m).all() and (camera_m < high_m + above_m).all():
        yield (
            "workspace.min_m and max_m let the arm hit the camera at camera.position_m; keep the "
            f"box {radius_m + 0.005:.2f} m or more to its side, or {above_m[2]:.2f} m below it"
        )


def _workspace_reach(cell: "Cell") -> Iterator[str]:
    """A box's corners may be out of reach, but a whole side that is limits nothing."""
    arm = cell.robot.arm
    reach_m = arm.reach_m[1] + _tool_length_m(cell)
    # The height floor bounds the box from below.
    sides = {"min_m": cell.workspace.min_m[:2], "max_m": cell.workspace.max_m}
    for key, bounds_m in sides.items():
        for axis, bound_m, shoulder_m in zip("xyz", bounds_m, arm.shoulder_m, strict=False):
            if abs(bound_m - shoulder_m) > reach_m:
                yield (
                    f"workspace.{key}: its {axis} of {bound_m:g} m is beyond the arm's reach of "
                    f"{reach_m:.2f} m from the shoulder; fit the box to the space that is free"
                )
