"""Joint paths through poses, and the targets that keep a lagging arm on one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, compiled
from grasp_core.control.limits import Limits, margins
from grasp_core.robot.kinematics import Chain, difference, displace, solve, tool_pose

_STEP_M, _STEP_RAD = 0.002, 0.008  # the most between waypoints
_JUMP_RAD = 0.1  # of a joint between two; only near a singularity is it more
_STANDOFF = 0.0003  # m or rad, inside each limit
_ASTRAY_M = 0.001  # the most by which the straight way to a target may leave the path
_ARRIVED_M, _ARRIVED_RAD, _ROUGHLY = 0.0005, 0.003, 10


class Path(NamedTuple):
    """Waypoints that lie close together."""

    joints: Floats  # (n, joints)
    tips_m: Floats  # (n, 3), where they put the chain's tool

    @property
    def top(self) -> int:
        """The last waypoint of the rise straight up with which it starts; 0 if there is none."""
        steps_m = np.diff(self.tips_m, axis=0)
        rising = (np.abs(steps_m[:, :2]).max(axis=1, initial=0) < 1e-7) & (steps_m[:, 2] > 0)
        return int(np.append(rising, False).argmin())

    def then(self, other: "Path") -> "Path":
        """This and another, which starts where it ends."""
        return Path(*(np.vstack([a[:-1], b]) for a, b in zip(self, other, strict=True)))

    def back(self, joints: Floats, waypoint: int) -> "Path":
        """The other way, from where it comes nearest to some joints to an earlier waypoint."""
        nearest = waypoint + int(np.abs(self.joints[waypoint:] - joints).sum(axis=1).argmin())
        return Path(*(each[waypoint : nearest + 1][::-1].copy() for each in self))


def plan_path(
    start: Floats, poses: Sequence[Floats], chain: Chain, limits: Limits, blend_m: float = 0.0
) -> Path | None:
    """From some joints along straight lines through poses, if that keeps every limit.

    Each corner is rounded off from up to `blend_m` before it. An arm that starts beyond a limit may
    move, but no further beyond it.
    """
    corners = [tool_pose(start, chain)]
    for pose in poses:
        if np.abs(difference(corners[-1], pose)).max() > 1e-4:
            corners.append(pose)
    legs = [difference(*ends) for ends in pairwise(corners)]
    shares = [min(blend_m / max(float(np.linalg.norm(leg[:3])), 1e-9), 0.5) for leg in legs]
    pieces, begun = [np.array(corners[:1])], 0.0
    for i, leg in enumerate(legs):
        is_last = i == len(legs) - 1
        left = displace(corners[i], leg * (1.0 if is_last else 1 - shares[i]))
        entered = displace(corners[i], leg * begun)
        pieces.append(_curve(entered, displace(entered, difference(entered, left) / 2), left))
        if not is_last:
            begun = shares[i + 1]
            pieces.append(
                _curve(left, corners[i + 1], displace(corners[i + 1], legs[i + 1] * begun))
            )
    goals = np.concatenate(pieces)
    joints, found = _track(start, goals, chain, limits)
    return Path(joints, goals[:, :3, 3].copy()) if found else None


@compiled
def _curve(start: Floats, corner: Floats, end: Floats) -> Floats:
    """Poses along a quadratic Bézier curve, without its start."""
    before, after = difference(start, corner), difference(corner, end)
    length_m = max(np.linalg.norm(before[:3]), np.linalg.norm(after[:3]))
    turn_rad = max(np.linalg.norm(before[3:]), np.linalg.norm(after[3:]))
    count = int(np.ceil(2 * max(length_m / _STEP_M, turn_rad / _STEP_RAD) - 1e-6))
    poses = np.empty((count, 4, 4))
    for i in range(count):
        share = (i + 1) / count
        one, other = displace(start, share * before), displace(corner, share * after)
        poses[i] = displace(one, share * difference(one, other))
    return poses


@compiled
def _track(start: Floats, goals: Floats, chain: Chain, limits: Limits) -> tuple[Floats, bool]:
    path, joints = np.empty((len(goals), len(start))), start
    least = np.minimum(margins(start, limits, limits.floor_m) - _STANDOFF, _STANDOFF)
    for i in range(len(goals)):
        path[i], found = solve(joints, goals[i], chain)
        within = (margins(path[i], limits, limits.floor_m) >= least).all()
        if not (found and within and np.abs(path[i] - joints).max() < _JUMP_RAD):
            return path, False
        joints = path[i]
    return path, True


class PathFollower:
    """Pure pursuit: each target is the furthest waypoint that the speed limits allow.

    Below `limits.slow_below_m` the tool descends at the slow speed, and with `slowly` it moves at
    that speed everywhere.
    """

    def __init__(self, path: Path, chain: Chain, limits: Limits, slowly: bool = False) -> None:
        self._path, self._chain, self._step_rad = path, chain, limits.step_rad
        steps_m = np.diff(path.tips_m, axis=0, prepend=path.tips_m[:1])
        slow_m = -steps_m[:, 2].clip(max=0) * (path.tips_m[:, 2] < limits.slow_below_m)
        if slowly:
            slow_m = np.linalg.norm(steps_m, axis=1)
        #: The periods that the slow zone takes up to each waypoint.
        self._periods = slow_m.cumsum() / limits.slow_step_m
        self._passed, self._target = 0, 0.0
        #: No target goes beyond this waypoint.
        self.last: float = len(path.joints) - 1

    def target(self, joints: Floats) -> Floats:
        """For the coming period, from the measured joints."""
        waypoints, last = self._path.joints, len(self._path.joints) - 1
        ahead = waypoints[self._passed : int(self._target) + 2]
        self._passed += int(np.abs(ahead - joints).sum(axis=1).argmin())
        place = float(_furthest(self._path, self._chain, joints, self._passed, self._step_rad))
        allowed = np.interp(self._target, np.arange(last + 1), self._periods) + 1
        if self._periods[int(place)] > allowed:
            after = int(np.searchsorted(self._periods, allowed, "right"))
            place = float(
                np.interp(allowed, self._periods[after - 1 : after + 1], (after - 1, after))
            )
        self._target = place = min(place, self.last)
        row = min(int(place), max(last - 1, 0))
        target = waypoints[row] + (place - row) * (waypoints[min(row + 1, last)] - waypoints[row])
        way = target - joints
        return np.asarray(joints + way / max((np.abs(way) / self._step_rad).max(), 1.0))

    def has_arrived(self, joints: Floats, roughly: bool = False) -> bool:
        slack = _ROUGHLY if roughly else 1
        left_m = np.linalg.norm(tool_pose(joints, self._chain)[:3, 3] - self._path.tips_m[-1])
        left_rad = np.abs(joints - self._path.joints[-1]).max()
        return bool(left_m < slack * _ARRIVED_M and left_rad < slack * _ARRIVED_RAD)

    def has_passed(self, waypoint: int) -> bool:
        return self._passed >= waypoint

    @property
    def least_periods(self) -> float:
        """That the whole path takes at the speed limits."""
        moves = np.abs(np.diff(self._path.joints, axis=0)) / self._step_rad
        return float(moves.max(axis=1, initial=0).sum() + self._periods[-1])


@compiled
def _furthest(path: Path, chain: Chain, joints: Floats, passed: int, step_rad: Floats) -> int:
    """The arm goes straight in joint space, so a target around a bend would cut it."""
    tips_m = tool_pose(joints, chain)[:3, 3]
    off_m = np.linalg.norm(tips_m - path.tips_m[passed])
    for ahead in range(passed + 3, len(path.joints)):
        if (np.abs(path.joints[ahead - 1] - joints) > step_rad).any():
            return ahead - 1
        midway_m, apart_m = tool_pose((joints + path.joints[ahead]) / 2, chain)[:3, 3], np.inf
        for i in range(passed, ahead):
            leg_m, from_m = path.tips_m[i + 1] - path.tips_m[i], midway_m - path.tips_m[i]
            share = min(max((leg_m * from_m).sum() / ((leg_m**2).sum() + 1e-18), 0.0), 1.0)
            apart_m = min(apart_m, float(np.linalg.norm(from_m - share * leg_m)))
        if apart_m > _ASTRAY_M + off_m / 2:
            return ahead - 1
    return len(path.joints) - 1
