"""From OSC actions to joint targets within the limits: the same code in training and on the arm."""

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, compiled
from grasp_core.control import osc
from grasp_core.control.actions import ActionLayout
from grasp_core.control.limits import FLOOR, Limits, lowest_point, margins
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.kinematics import difference, displace, manipulability, solve, tool_pose

MAX_SETTLE_S = 15.0
_SETTLED_RAD = 3e-4
_SLOWEST = 0.1
_RECOVERY_M = 0.002
_ROUNDING = 1e-6
# Targets stop this short of the limits, so that an arm which overshoots one still keeps them.
_STANDOFF_M, _STANDOFF_RAD = 0.001, 0.005


class ActionController:
    """Moves `count` arms toward the goals that actions set, one control period at a time.

    In `stream` mode call `aim` and `step` each period. In `settle` mode call `aim` once and
    `step` until `settled`. `arms` picks rows of the batch; the other arguments have one row for
    each of those, and joints are always the measured ones.
    """

    def __init__(self, limits: Limits, layout: ActionLayout, count: int = 1) -> None:
        self.layout = layout
        self.limits = limits.inside_joint_limits(_STANDOFF_RAD)._replace(
            box_min_m=limits.box_min_m + _STANDOFF_M,
            box_max_m=limits.box_max_m - _STANDOFF_M,
            floor_m=limits.floor_m + _STANDOFF_M,
            tilt_rad=limits.tilt_rad - _STANDOFF_RAD,
        )
        self._goals = np.zeros((count, 4, 4))
        #: The fingertips' height (m) when the held object was gripped; NaN with none.
        self.grip_height_m = np.full(count, np.nan)
        self._velocities = np.zeros((count, 6))  # of the published controller
        self._steps_closed = np.zeros(count, int)

    def reset(self, arms: Ints) -> None:
        """Start from rest, with the gripper open."""
        self.grip_height_m[arms] = np.nan
        self._velocities[arms] = self._steps_closed[arms] = 0

    def aim(self, arms: Ints, joints: Floats, changes: Floats) -> Floats:
        """Set goals `changes` (n, 6) away. Under six axes the tool also turns to point down.

        Returns the changes with that turn, and with the published controller's floor.
        """
        velocities, layout = self._velocities[arms], self.layout
        self._goals[arms], asked = _goals(
            joints, changes, velocities, self.limits, layout.axes < 6, layout.response == "osc"
        )
        self._velocities[arms] = velocities
        return asked

    def grip(self, arms: Ints, close: Bools) -> Floats:
        """The gripper's target gaps (m), (n,), one step on from the last ones."""
        steps = self.layout.grip_steps
        self._steps_closed[arms] = closed = (self._steps_closed[arms] + 2 * close - 1).clip(
            0, steps
        )
        return np.asarray(self.limits.stroke_m * (1 - closed / steps))

    def step(self, arms: Ints, joints: Floats, gripper: GripperReading) -> Floats:
        """The next joint targets, (n, joints)."""
        heights = fingertip_heights(joints, self.limits)
        self.note_grip(arms, heights, gripper)
        # Open fingers enter the slow zone slowly and closed ones not at all: what they report as
        # held may have fallen, and lie under them.
        descent = np.where(gripper.closing, 0.0, self.limits.slow_step_m)
        slow = np.minimum(heights, self.limits.slow_below_m) - descent
        floors = np.fmax(np.maximum(slow, self.limits.floor_m), self.grip_height_m[arms])
        return _steps(joints, self._goals[arms], floors, self.limits)

    def note_grip(self, arms: Ints, heights_m: Floats, gripper: GripperReading) -> None:
        """Bring `grip_height_m` up to date, given the fingertips' heights now."""
        gripped = self.grip_height_m[arms]
        gripped = np.where(gripper.holding & np.isnan(gripped), heights_m, gripped)
        may_hold = np.logical_and(gripper.closing, np.logical_or(gripper.holding, gripper.moving))
        self.grip_height_m[arms] = np.where(may_hold, gripped, np.nan)


def settled(targets: Floats, joints: Floats, earlier: Floats) -> Bools:
    """Whether arms have nowhere left to go and stood still since `earlier`; all (n, joints)."""
    spread = np.maximum(np.abs(targets - joints), np.abs(joints - earlier))
    return np.asarray(spread.max(axis=1) < _SETTLED_RAD)


@compiled
def fingertip_heights(joints: Floats, limits: Limits) -> Floats:
    """The height (m) that the floor applies to, for each row of joints."""
    heights = np.empty(len(joints))
    for i in range(len(joints)):
        heights[i] = lowest_point(tool_pose(joints[i], limits.chain), limits)
    return heights


@compiled
def _goals(
    joints: Floats, changes: Floats, velocities: Floats, limits: Limits, level: bool, lag: bool
) -> tuple[Floats, Floats]:
    goals, asked = np.empty((len(joints), 4, 4)), np.empty((len(joints), 6))
    for i in range(len(joints)):
        start = pose = tool_pose(joints[i], limits.chain)
        if level:
            upright = np.zeros(6)  # the cross product of the tool's z and straight down
            upright[3], upright[4] = -pose[1, 2], pose[0, 2]
            pose = displace(pose, upright)
        goals[i] = displace(pose, changes[i])
        asked[i] = difference(start, goals[i])
        if lag:
            asked[i, 2] = max(asked[i, 2], limits.table_m + osc.LOWEST_GOAL_M - start[2, 3])
            made = osc.respond(joints[i], limits.chain, asked[i], velocities[i], limits.period_s)
            goals[i] = displace(start, made)
    return goals, asked


@compiled
def _steps(joints: Floats, goals: Floats, floors: Floats, limits: Limits) -> Floats:
    targets = np.empty_like(joints)
    for i in range(len(joints)):
        targets[i] = step_toward(joints[i], goals[i], floors[i], limits)
    return targets


@compiled
def step_toward(joints: Floats, goal: Floats, floor_m: float, limits: Limits) -> Floats:
    """The joints furthest along the straight line to `goal` that one period's limits allow."""
    change = difference(tool_pose(joints, limits.chain), goal)
    start = _back_inside(joints, floor_m, limits)
    origin, room = tool_pose(start, limits.chain), margins(start, limits, floor_m)
    # A moving arm drifts past a target when the next one turns it, so fixed limits are approached
    # by halves. `floor_m` is this step's own and may be reached.
    keep = np.minimum(room, room / 2)
    above = room[FLOOR] + floor_m - limits.floor_m
    keep[FLOOR] = min(room[FLOOR], max(room[FLOOR] - above / 2, 0.0))
    dexterity = manipulability(joints, limits.chain) / limits.dexterous
    step_rad = limits.step_rad * min(max(dexterity, _SLOWEST), 1.0)

    share = 1.0
    for _ in range(12):
        target, found = solve(start, displace(origin, share * change), limits.chain)
        if not found:
            share *= 0.3
            continue
        # Every limit is close to linear over one step, so a secant lands just inside it.
        fits = 1.0
        for i in range(len(joints)):
            if abs(target[i] - joints[i]) > step_rad[i]:
                fits = min(fits, step_rad[i] / abs(target[i] - joints[i]))
        left = margins(target, limits, floor_m)
        for i in range(len(left)):
            if left[i] < keep[i] - _ROUNDING:
                fits = min(fits, (room[i] - keep[i]) / (room[i] - left[i]))
        if fits == 1.0:
            return target
        share *= 0.99 * fits
    return start


@compiled
def _back_inside(joints: Floats, floor_m: float, limits: Limits) -> Floats:
    """Joints nudged toward the box and floor, so that small overshoots cannot add up."""
    room = margins(joints, limits, floor_m)
    nudge = np.zeros(6)
    for i in range(3):
        nudge[i] = min(max(-room[i], 0.0), _RECOVERY_M)
        nudge[i] -= min(max(-room[3 + i], 0.0), _RECOVERY_M)
    if room[FLOOR] < 0.0:
        nudge[2] = min(-room[FLOOR], _RECOVERY_M)
    nudged, found = solve(joints, displace(tool_pose(joints, limits.chain), nudge), limits.chain)
    for i in range(len(joints)):
        too_far = abs(nudged[i] - joints[i]) > limits.step_rad[i] / 2
        low, high = min(limits.low_rad[i], joints[i]), max(limits.high_rad[i], joints[i])
        if not found or too_far or not low <= nudged[i] <= high:
            return joints.copy()
    return nudged
