"""From maps of the grasps in a tray to the next action: hover, look again, descend, close, lift.

Nothing is remembered. The gripper's height and status tell which step comes next.
"""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Bools, Floats
from grasp_core.cell import Cell
from grasp_core.control.actions import ActionLayout
from grasp_core.control.limits import lowest_point
from grasp_core.policy_card import PolicyCard
from grasp_core.robot.kinematics import heading, tool_pose
from grasp_core.sensors.observation import CLOSING, HOLDING, state_poses
from grasp_core.tasks.bin import BinSpec
from grasp_core.tasks.success import CARRY_HEIGHT_M
from grasp_core.tasks.tray_grid import (
    ANGLES,
    REACH_M,
    STEP_M,
    TrayGrid,
    grasp_scores,
    with_extrinsic_error,
)

#: Above the slow zone: where it hovers, and where it rises to after an empty grasp.
HOVER_M, RETREAT_M = 0.005, 0.05
AT_M = 0.004  # how near a height counts as there
_LINED_UP_M, _LINED_UP_RAD = 0.012, 0.3
_NEAR_M = 0.02
_KEEP, _SHUN = 0.6, 0.8  # shares of a score, for a grasp that near
_LEAST_SCORE = 0.1  # below it, a grasp stops the arm nearly as often as it lifts
_WRIST_ROOM_RAD = 0.08
_AROUND = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T


class Grasps(NamedTuple):
    """One top-down grasp for each of n trays."""

    places_m: Floats  # (n, 2), base frame
    headings: Floats
    scores: Floats


class Picker:
    """Turns maps of grasp chances into the actions of a top-down pick.

    Heights, limits and the drop zone come from the grid's cell, which the arm is in.
    """

    def __init__(self, grid: TrayGrid, layout: ActionLayout) -> None:
        self.grid, self._layout, cell = grid, layout, grid.cell
        self._limits = limits = cell.limits()
        #: The grip point's height while it hovers.
        self.hover_m = limits.slow_below_m + limits.tip_m + HOVER_M
        self._carry_m = (
            limits.table_m + limits.tip_m + CARRY_HEIGHT_M + limits.walls.height_m + 0.01
        )
        home = tool_pose(cell.home, limits.chain)
        bearing_rad = np.arctan2(home[1, 3], home[0, 3])
        self._wrist_rad = limits.wrist_rad(cell.home) + heading(home) - bearing_rad

    @classmethod
    def for_policy(cls, card: PolicyCard, cell: Cell) -> Self:
        """On a policy's grid, laid over the tray of the cell that it acts in."""
        return cls(TrayGrid(cell, TrayGrid(card.cell).shape), card.action)

    def act(self, chances: Floats, extrinsic_errors: Floats, state: Floats) -> tuple[Floats, Bools]:
        """Actions and whether no grasp is in sight, from `GraspMaps`' output as chances."""
        best = self.best(chances, extrinsic_errors, poses := state_poses(state))
        looking = (poses[:, 2, 3] > self.hover_m - AT_M) & (state[:, CLOSING] == 0)
        return self.toward(best, state), looking & (best.scores < _LEAST_SCORE)

    def best(self, chances: Floats, extrinsic_errors: Floats, poses: Floats) -> Grasps:
        """Hovering, it holds to the grasp below; after a miss, it prefers any other."""
        grid, rows = self.grid, np.arange(len(poses))
        scores = grasp_scores(chances[:, :ANGLES], chances[:, ANGLES:])
        here = with_extrinsic_error(
            grid.cell.object.from_centre(poses[:, None, :2, 3]), extrinsic_errors
        )
        apart = np.square(grid.centres() - here[:, None]).sum(axis=-1, dtype=np.float32)
        turns = np.sin(grid.headings - heading(poses)[:, None]).astype(np.float32) ** 2
        over_m = poses[:, 2, 3] - self.hover_m
        liking = _KEEP * (np.abs(over_m) < AT_M) - _SHUN * (np.abs(over_m - RETREAT_M) < AT_M)
        near = (liking[:, None, None] * np.exp(-apart / _NEAR_M**2 / 2)).astype(np.float32)
        turns = turns[..., None, None]
        liked = scores * (1 - 0.1 * turns + near[:, None] * (1 - turns))
        peak = np.column_stack(
            np.unravel_index(liked.reshape(len(rows), -1).argmax(1), liked.shape[1:])
        )

        angle, row, column = np.moveaxis(peak[:, None] + _AROUND, -1, 0)
        row, column = row.clip(0, grid.shape[0] - 1), column.clip(0, grid.shape[1] - 1)
        weights = scores[rows[:, None], angle % ANGLES, row, column].astype(float) ** 4 + 1e-30
        peak_at = peak + weights @ _AROUND / weights.sum(axis=1, keepdims=True)
        seen_m = (peak_at[:, 1:] + 0.5) * STEP_M - grid.half_m - extrinsic_errors[..., 2]
        true_m = np.linalg.solve(
            np.eye(2) + extrinsic_errors[..., :2] / REACH_M, seen_m[..., None]
        )[..., 0]
        headings = grid.yaw_rad + peak_at[:, 0] * np.pi / ANGLES
        return Grasps(grid.to_base(true_m), headings, scores[rows, *peak.T])

    def toward(self, grasps: Grasps, state: Floats) -> Floats:
        """The next actions on the way to these grasps."""
        poses, tray = state_poses(state), BinSpec(self.grid.cell).tray
        place, height_m, unseen = poses[:, :2, 3], poses[:, 2, 3], grasps.scores < _LEAST_SCORE
        way_m = np.where(unseen[:, None], tray.drop_zone_m, grasps.places_m) - place
        turn = self._turn(grasps, heading(poses)) * ~unseen
        lined_up = (np.linalg.norm(way_m, axis=1) < _LINED_UP_M) & (np.abs(turn) < _LINED_UP_RAD)
        closing, holding = state[:, CLOSING] > 0, state[:, HOLDING] > 0
        steps = (
            (holding, self._carry_m, False),
            (closing, self.hover_m + RETREAT_M, False),
            (at_floor := self._room_m(poses) < AT_M, height_m, False),
            (height_m < self.hover_m - AT_M, self.hover_m, False),
            (unseen, self._carry_m, True),
            (lined_up & (height_m < self.hover_m + AT_M), self._limits.floor_m, True),
        )
        due, heights_m, travels = zip(*steps, strict=True)
        travel = np.select(due, travels, True)
        changes = np.zeros((len(state), 6))
        changes[:, :2], changes[:, 5] = way_m * travel[:, None], turn * travel
        changes[:, 2] = np.select(due, heights_m, self.hover_m) - height_m
        carried = holding & (height_m > self._carry_m - AT_M)
        return self._layout.encode(changes, holding | (at_floor & ~closing), carried)

    def _room_m(self, poses: Floats) -> Floats:
        """How far each pose may still descend."""
        limits = self._limits
        over_floor_m = [lowest_point(pose, limits) - limits.floor_m for pose in poses]
        return np.asarray(np.minimum(over_floor_m, poses[:, 2, 3] - limits.box_min_m[2]))

    def _turn(self, grasps: Grasps, headings: Floats) -> Floats:
        """The shorter of the two ways to each heading, unless the wrist would run out of room."""
        turn = (grasps.headings - headings + np.pi / 2) % np.pi - np.pi / 2
        bearing = np.arctan2(grasps.places_m[:, 1], grasps.places_m[:, 0])
        wrist = (self._wrist_rad + bearing - headings - turn + np.pi) % (2 * np.pi) - np.pi
        beyond = np.abs(wrist) > self._limits.wrist_room_rad - _WRIST_ROOM_RAD
        return np.asarray(turn + np.pi * np.sign(wrist) * beyond)
