"""Turns the picker's proposals into paths, and lets through only those that clear everything."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.cell import Cell
from grasp_core.collision.body import Body, ball
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.collision.swept_volume import Obstacles, penetration, penetrations
from grasp_core.control.limits import Limits
from grasp_core.control.paths import Path, plan_path
from grasp_core.robot.kinematics import (
    heading,
    pointing_down,
    rotation,
    solve_along_line,
    tool_pose,
)
from grasp_core.tasks.bin import DROP_ZONE_HALF_M, BinSpec
from grasp_core.tasks.leftovers import NO_ROOM, OUT_OF_REACH
from grasp_core.tasks.proposals import LONGEST_M, PUSH_SLOPE, nearly_shut_m
from grasp_core.tasks.success import CARRY_HEIGHT_M

_OVER_M = 0.012  # between what travels sideways and the highest thing under it
_BLENDS_M = 0.04, 0.0
_CLOSING_CHECKS = 5
_RETREAT_M = 0.04  # the first part of a lift, which drifts away from the walls
_SPOTS = np.mgrid[-2:3, -2:3].reshape(2, -1).T * DROP_ZONE_HALF_M / 4  # around the drop zone
_NEARER = 0.3  # how much higher a spot may be, for each metre that it is nearer to the middle


class Pick(NamedTuple):
    """A proposal with its checked paths."""

    proposal: np.void
    approach: Path
    entry: int  # its waypoint from which the fingers must have the proposal's opening
    push: Path | None
    carry: Path  # up, and over to the drop zone
    top: int  # its waypoint at which it has risen


class PickPaths:
    """Plans on one heightmap. Poses are those of the closed fingertips.

    A heightmap has nothing over free space, so a move straight up can only get clearer of it, and
    is checked against the cell's obstacles alone.
    """

    def __init__(
        self, cell: Cell, limits: Limits, body: Body, heightmap: Heightmap, empty: Heightmap
    ) -> None:
        """`empty` is the heightmap with no objects."""
        self._cell, self._limits, self._body, self.heightmap = cell, limits, body, heightmap
        self._fixed = Obstacles.of(cell)
        self._all, self._bin = self._fixed.with_map(heightmap), self._fixed.with_map(empty)
        self._ceiling_m = float(limits.box_max_m[2]) - limits.tip_m - 0.002
        rows, columns = heightmap.cells(heightmap.bin.corners())
        over_bin_m = heightmap.clearance_m[rows.min() : rows.max(), columns.min() : columns.max()]
        self._bin_top_m = float(over_bin_m.max())

    @property
    def travel_height_m(self) -> float:
        """Where the fingertips are over all that the heightmap has, if the workspace allows."""
        return min(self._all.top_m + 2 * _OVER_M, self._ceiling_m)

    def pick(self, proposal: np.void, start: Floats) -> Pick | str:
        """The paths from some joints, or why there are none."""
        refusal = OUT_OF_REACH
        for pose, joints in self._turns(proposal["pose"], start):
            if not self._has_room(proposal, joints):
                refusal = NO_ROOM
            elif found := self._paths(proposal, pose, start):
                return found
        return refusal

    def depths_m(self, path: Floats, opening_m: float) -> Floats:
        """How far the robot is in anything's margin, at each row of joints."""
        return penetrations(path, opening_m, self._body, self._all)

    def can_take(self, proposal: np.void) -> bool:
        """Whether the arm reaches a grasp and has room there, whatever the way to it."""
        turns = self._turns(proposal["pose"], self._cell.home)
        return any(self._has_room(proposal, joints) for _, joints in turns)

    def carry(self, start: Floats, place_m: Floats, held_m: float, opening_m: float) -> Path | None:
        """Up and over to some x and y, with an object that reaches that far from the tips."""
        lowest_m = max(self._bin_top_m + held_m, self._limits.table_m + CARRY_HEIGHT_M) + _OVER_M
        up = tool_pose(start, self._body.chain)
        swing_rad = np.arctan2(place_m[1], place_m[0]) - np.arctan2(up[1, 3], up[0, 3])
        over = pointing_down(float(heading(up) + swing_rad))  # the last joint need not turn
        over[:2, 3], here_m = place_m, up[2, 3]
        for height_m in self._heights(lowest_m):
            up[2, 3], over[2, 3] = max(height_m, here_m), height_m
            if path := next(self._clear_paths(start, [up, over], opening_m, held_m), None):
                return path
        return None

    def lower(self, start: Floats, held_m: float, opening_m: float, spread: bool) -> Path | None:
        """Down to where the object clears all below it, however it hangs.

        With `spread` it goes to the lowest spot nearby, so that no tall heap grows.
        """
        over, limits = tool_pose(start, self._body.chain), self._limits
        spots_m = _SPOTS if spread else np.zeros((1, 2))
        around_m = ball(max(held_m, opening_m / 2 + _OVER_M))
        under_m = self.heightmap.clearance_m[
            self.heightmap.cells(over[:2, 3] + spots_m[:, None] + around_m[:, :2])
        ]
        touching_m = (under_m - around_m[:, 2].clip(-held_m)).max(axis=1)
        heights_m = touching_m.clip(limits.floor_m) + CELL_M
        for spot in np.argsort(heights_m + _NEARER * np.linalg.norm(spots_m, axis=1)):
            beside, down = over.copy(), over.copy()
            beside[:2, 3] = down[:2, 3] = over[:2, 3] + spots_m[spot]
            for height_m in (*np.arange(heights_m[spot], over[2, 3], 2 * _OVER_M), over[2, 3]):
                down[2, 3] = height_m
                if not (path := plan_path(start, [beside, down], self._body.chain, limits, 0.02)):
                    break
                if self._clears(path, [opening_m]):
                    return path
        return None

    def _turns(self, pose: Floats, start: Floats) -> list[tuple[Floats, Floats]]:
        """The pose and its half turn with their joints, where in reach; the nearer first."""
        found = []
        for turned in (pose.copy(), pose @ rotation(0.0, 0.0, np.pi)):
            joints, solved = solve_along_line(self._cell.home, turned, self._body.chain)
            if solved and not self._limits.broken_by(joints):
                found.append((turned, joints))
        return sorted(found, key=lambda each: abs(each[1][-1] - start[-1]))

    def _has_room(self, proposal: np.void, joints: Floats) -> bool:
        """At the grasp and while it closes. Once at the object, only the bin is in its way."""
        opening_m = proposal["opening_m"]
        near_m = nearly_shut_m(opening_m, proposal["width_m"], self._cell.camera.error_m)
        stretches = (self._all, opening_m, near_m), (self._bin, near_m, 0.0)
        return not any(
            penetrations(joints[None], gap_m, self._body, obstacles)[0]
            for obstacles, from_m, to_m in stretches
            for gap_m in np.linspace(from_m, to_m, _CLOSING_CHECKS)
        )

    def _paths(self, proposal: np.void, pose: Floats, start: Floats) -> Pick | None:
        opening_m = proposal["opening_m"]
        if not (found := next(self._approaches(pose, opening_m, start), None)):
            return None
        approach, entered = found
        end, push = approach.joints[-1], None
        if proposal["push_m"].any():
            if not (push := self._push(proposal, end)):
                return None
            end = push.joints[-1]
        if not (retreat := self._retreat(proposal, end)):
            return None
        held_m = 0.0 if push else max(proposal["extent_m"], self._heap_extent_m(pose[:3, 3]))
        zone_m = np.array(BinSpec(self._cell).tray.drop_zone_m)
        if not (up_and_over := self.carry(retreat.joints[-1], zone_m, held_m, opening_m)):
            return None
        top = len(retreat.joints) - 1 + up_and_over.top
        return Pick(proposal, approach, entered, push, retreat.then(up_and_over), top)

    def _approaches(
        self, pose: Floats, opening_m: float, start: Floats
    ) -> Iterator[tuple[Path, int]]:
        """The clear ways to a pose, each with its `Pick.entry`; the quickest first."""
        stroke_m, up, entry = (
            self._body.hand.stroke_m,
            tool_pose(start, self._body.chain),
            pose.copy(),
        )
        here_m, lower_finger_m = up[2, 3], abs(pose[2, 1]) * stroke_m / 2
        for height_m in self._heights(self._bin_top_m + lower_finger_m + _OVER_M):
            up[2, 3] = max(height_m, here_m)
            entry[:3, 3] = pose[:3, 3] + pose[:3, 2] * (height_m - pose[2, 3]) / pose[2, 2]
            for path in self._clear_paths(start, [up, entry, pose], opening_m):
                # Until then the fingers may be at any opening.
                entered = int(np.flatnonzero(path.tips_m[:, 2] > height_m - _OVER_M / 2)[-1])
                if self._clears(Path(*(each[: entered + 1] for each in path)), [0.0, stroke_m]):
                    yield path, entered

    @cached_property
    def _heaps(self) -> tuple[Floats, Ints]:
        """The x and y of each cell of an object, (n, 2), and the number of its heap."""
        cells = np.nonzero(self.heightmap.objects)
        return self.heightmap.places(*cells), self.heightmap.heaps()[cells]

    @cached_property
    def _without_pads(self) -> Body:
        hand = self._body.hand
        behind_pads = hand.points_m[0, :, 2] < -self._cell.robot.gripper.file.pad_m[2]
        points_m = np.ascontiguousarray(hand.points_m[:, behind_pads])
        return self._body._replace(hand=hand._replace(points_m=points_m))

    def _heap_extent_m(self, tips_m: Floats) -> float:
        """How far all that touches a grasp's place reaches from it: that may all be one object."""
        places_m, heaps = self._heaps
        apart_m = np.linalg.norm(places_m - tips_m[:2], axis=1)
        own = np.isin(heaps, heaps[apart_m < self._body.hand.stroke_m / 2])
        extent_m = np.hypot(apart_m[own].max(initial=0), tips_m[2] - self.heightmap.bin.floor_m)
        return float(min(extent_m, LONGEST_M))

    def _push(self, proposal: np.void, start: Floats) -> Path | None:
        pushed = tool_pose(start, self._body.chain)
        pushed[:3, 3] += *proposal["push_m"], PUSH_SLOPE * np.linalg.norm(proposal["push_m"])
        path = plan_path(start, [pushed], self._body.chain, self._limits)
        return path if path and self._only_pads_touch(path, proposal["opening_m"]) else None

    def _retreat(self, proposal: np.void, start: Floats) -> Path | None:
        """The first rise, with as much of the proposal's drift as is clear."""
        error_m = self._cell.camera.error_m
        near_m = nearly_shut_m(proposal["opening_m"], proposal["width_m"], error_m)
        for drift in np.outer((1.0, 0.5, 0.0), proposal["drift"]):
            goal = tool_pose(start, self._body.chain)
            goal[:3, 3] += min(_RETREAT_M, self._ceiling_m - goal[2, 3]) * np.append(drift, 1.0)
            clears = self._only_pads_touch if drift.any() else self._clears_the_cell
            path = plan_path(start, [goal], self._body.chain, self._limits)
            if path and clears(path, near_m):
                return path
        return None

    def _only_pads_touch(self, path: Path, opening_m: float) -> bool:
        """Whether the pads clear the bin, and the rest of the robot its objects too."""
        checks = (self._without_pads, self._all), (self._body, self._bin)
        return not any(penetrations(path.joints[1:], opening_m, *each).any() for each in checks)

    def _clears_the_cell(self, path: Path, opening_m: float) -> bool:
        return not penetrations(path.joints[1:], opening_m, self._body, self._fixed).any()

    def _heights(self, lowest_m: float) -> list[float]:
        """To travel at: the least that may do, and then ones that clear more."""
        heights_m = lowest_m, max(self.travel_height_m, lowest_m), self._ceiling_m
        return sorted({min(each, self._ceiling_m) for each in heights_m})

    def _clear_paths(
        self, start: Floats, poses: list[Floats], opening_m: float, held_m: float = 0.0
    ) -> Iterator[Path]:
        for blend_m in _BLENDS_M:
            if not (path := plan_path(start, poses, self._body.chain, self._limits, blend_m)):
                return
            if self._clears(path, [opening_m], held_m):
                yield path

    def _clears(self, path: Path, openings_m: Sequence[float], held_m: float = 0.0) -> bool:
        top = path.top + 1
        for opening_m in openings_m:
            for rows, obstacles in ((np.s_[1:top], self._fixed), (np.s_[top:], self._all)):
                if penetrations(path.joints[rows], opening_m, self._body, obstacles).any():
                    return False
        boxes_only, around_m = self._fixed._replace(table_m=-np.inf), ball(held_m)
        return not len(boxes_only.boxes_m) or not any(
            penetration(around_m + tips_m, np.eye(4), boxes_only, boxes_only.for_hand_m)
            for tips_m in path.tips_m[top::4]
        )
