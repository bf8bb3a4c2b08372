"""From a heightmap to ranked proposals."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import expit

from grasp_core.arrays import Bools, Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.collision.heightmap import Heightmap
from grasp_core.robot.gripper import GripperModel
from grasp_core.tasks.proposals import Proposals
from grasp_description.surfaces import hand_of
from grasp_policy.picker.pushes import find_pushes
from grasp_policy.picker.search import Grasps, GraspSearch
from grasp_policy.picker.segments import Segments

#: From the patches and features of n grasps: the log-odds of a lift and of a halt, each (n,).
Ranking = Callable[[Pixels, Floats], tuple[Floats, Floats]]
_MOST_PROPOSALS, _GOOD_SCORE = 400, 0.7
_TILT_ROOM_DEG = 2.0  # a lagging arm strays from its path
_HALT_COST = 30.0  # in failed attempts


class Planner:
    """Plans for one gripper. `error_m` is the margin that the heightmaps have."""

    def __init__(
        self, gripper: GripperModel, lean_rad: float, error_m: float, ranking: Ranking
    ) -> None:
        self._search, self._ranking = GraspSearch(gripper, lean_rad, error_m), ranking
        self._hand, self._lean_rad = hand_of(gripper), lean_rad

    @classmethod
    def for_cell(cls, cell: Cell, ranking: Ranking) -> Self:
        lean_rad = float(np.radians(cell.workspace.max_tilt_deg - _TILT_ROOM_DEG))
        return cls(cell.robot.gripper, lean_rad, cell.camera.error_m, ranking)

    def grasps(self, heightmap: Heightmap, wanted: Bools | None = None) -> Grasps:
        """The best first. `wanted` are the cells of the objects to take; by default all."""
        wanted = heightmap.objects if wanted is None else wanted
        found = self._search(heightmap, Segments.of(heightmap), wanted)
        if len(found.proposals):
            lifts, halts = expit(self._ranking(found.patches, found.features))
            found.proposals["score"] = lifts * (1 - halts) ** _HALT_COST
        return found.rows(np.argsort(-found.proposals["score"], kind="stable")[:_MOST_PROPOSALS])

    def pushes(self, heightmap: Heightmap) -> Proposals:
        return find_pushes(heightmap, self._hand, self._lean_rad)

    def propose(self, heightmap: Heightmap) -> Proposals:
        """The grasps and, if none is good, pushes; the best first."""
        proposals = self.grasps(heightmap).proposals
        if proposals["score"].max(initial=0) < _GOOD_SCORE:
            proposals = np.append(proposals, self.pushes(heightmap))
        return proposals[np.argsort(-proposals["score"], kind="stable")]
