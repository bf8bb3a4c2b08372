"""A scripted teacher that sees the true state. It has no memory, so it can label any state."""

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.tasks.success import LIFT_HEIGHT_M
from grasp_sim.tasks.lift.task import Lift

_GAIN = 0.7
# Closing fingertips descend. Rising this much a step, and in all, keeps them from pressing.
_RISE_M, _WHOLE_RISE_M = 0.002, 0.0075
_HOVER_M = 0.0315  # over the cube, less the arc by which open fingertips are higher
_LEAST_HOVER_M = 0.018
_PAD_POINT_M = 0.0078  # heights are those of the point this far above the closed fingertips
_DEEP_GRIP_M = 0.032  # with less of the cube between the pads, tolerances shrink in proportion


def teach(task: Lift, worlds: Ints) -> Floats:
    """Actions, (n, layout.size): line up, descend, close and lift; after a miss, open."""
    limits, size = task.limits, task.cell.object.size_m
    # The student may misjudge a cube's size, so every one is approached as the largest.
    largest, arc_m = task.largest_size_m, task.cell.robot.gripper.arc_m
    poses = task.grip_poses(worlds)
    gripper, gripped = task.worlds.fingers.read(worlds), task.worlds.gripped[worlds]
    offset, turn = task.misalignment(worlds)
    turn *= task.layout.axes > 3

    # Misalignment as a share of what the open fingers tolerate, with room for a student's errors.
    sideways, between = (
        np.abs((offset * poses[:, :3, axis])[:, :2].sum(axis=1)) for axis in (0, 1)
    )
    off = np.max(
        [
            sideways / (0.3 * size),
            between / (0.26 * (limits.stroke_m - largest)),
            np.abs(turn) / 0.3,
        ],
        axis=0,
    )
    table, height = task.cell.table.height_m, poses[:, 2, 3] - limits.tip_m + _PAD_POINT_M
    lowest_tips = max(limits.floor_m, limits.box_min_m[2] - limits.tip_m)
    grip_at = max(table + 0.35 * size, lowest_tips + _PAD_POINT_M + 0.002)
    hover_at = table + largest + max(_HOVER_M - arc_m, _LEAST_HOVER_M)
    depth_share = min((table + size - grip_at + _PAD_POINT_M) / _DEEP_GRIP_M, 1.0)
    around_below = table + size + _PAD_POINT_M * (1 - depth_share)
    around_it = (height < around_below) & (off < 1.6)

    # Heights follow a funnel, so that nearly right beliefs give nearly right actions.
    goal = grip_at + (hover_at - grip_at) * ((off - 0.7) / 0.5).clip(0, 1) * ~around_it
    is_open = gripper.opening_m > 0.9 * limits.stroke_m
    goal = np.where(is_open | around_it, goal, np.maximum(hover_at, height))
    move = np.column_stack([_GAIN * offset[:, :2], np.maximum(goal - height, -0.008)])
    low_beside_it = ~around_it & (height < around_below + largest - size + 0.002)
    move[low_beside_it, :2] *= 0.1

    low = height < grip_at + 0.008 * depth_share
    close = np.where(
        gripper.closing, around_it & (gripper.opening_m > 0.6 * size), is_open & low & (off < 1.1)
    )
    close |= gripper.closing & gripped
    carrying = gripper.holding & gripped
    closing_steps = (limits.stroke_m - size) / (task.cell.gripper.speed_m_s * limits.period_s)
    rise_m = min(_RISE_M, min(arc_m, _WHOLE_RISE_M) / closing_steps)
    move[close] = move[close] * (0.5, 0.5, 0.0) + (0.0, 0.0, rise_m * depth_share**2)
    move[carrying] = 0.0
    move[carrying, 2] = _GAIN * (grip_at + LIFT_HEIGHT_M + 0.045 - height[carrying])
    turn[carrying] = 0.0

    changes = np.column_stack([move, np.zeros((len(worlds), 2)), _GAIN * turn])
    if task.layout.axes == 6:
        changes[:, 3], changes[:, 4] = -_GAIN * poses[:, 1, 2], _GAIN * poses[:, 0, 2]
    return task.layout.encode(changes, close)
