"""Which proposal to carry out: the best one that is safe, and unlike those that have failed."""

import numpy as np
from scipy.spatial import KDTree

from grasp_core.arrays import Floats
from grasp_core.tasks.leftovers import KEPT_SLIPPING, Leftover, find_leftovers
from grasp_core.tasks.proposals import LEAST_SCORE, Proposals
from grasp_core.twin.pick_paths import Pick, PickPaths

_MOST_CHECKED = 120
_FROM_MOVING_M = 0.1
_MOST_MISSES, _MOST_PUSHES = 6, 8  # since the last lift
# A failure takes these shares of a score: of the same grasp, and of any other of that object.
_SAME, _SAME_M, _NEAR, _NEAR_M = 0.85, 0.012, 0.3, 0.03


class PickChoice:
    """It remembers the misses and the pushes in one bin."""

    def __init__(self, stroke_m: float) -> None:
        self._stroke_m = stroke_m
        self._tried: list[np.void] = []
        self._misses = self._pushes = 0

    def note(self, proposal: np.void, lifted: bool) -> None:
        """Take in how a proposal has turned out."""
        if lifted:
            self._misses = self._pushes = 0
            return
        self._tried.append(proposal)
        if proposal["push_m"].any():
            self._pushes += 1
        else:
            self._misses += 1

    def choose(
        self, proposals: Proposals, paths: PickPaths, start: Floats, moving_m: Floats
    ) -> Pick | list[Leftover]:
        """The next pick from those joints, or else what is left in the bin.

        It keeps away from `moving_m`, the x and y of what has not come to rest, (n, 2).
        """
        pushes, scores = proposals["push_m"].any(axis=1), proposals["score"].copy()
        for tried in self._tried:
            scores *= np.where(pushes == tried["push_m"].any(), _after(tried, proposals), 1.0)
        scores[(self._misses >= _MOST_MISSES) | (pushes & (self._pushes >= _MOST_PUSHES))] = 0
        missed = (each for each in self._tried if not each["push_m"].any())
        refused = [Leftover(each["pose"][:2, 3], KEPT_SLIPPING) for each in missed]
        if len(moving_m):
            apart_m = KDTree(moving_m).query(proposals["pose"][:, :2, 3])[0]
            scores[apart_m < _FROM_MOVING_M] = 0
            refused.insert(0, Leftover(moving_m[0], "still moving"))
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= LEAST_SCORE)]
        for proposal in proposals[order[:_MOST_CHECKED]]:
            if isinstance(found := paths.pick(proposal, start), Pick):
                return found
            refused.append(Leftover(proposal["pose"][:2, 3], found))
        return find_leftovers(paths.heightmap, self._stroke_m, refused)


def _after(failed: np.void, proposals: Proposals) -> Floats:
    """The share of each score that a failure leaves."""
    apart_m = np.linalg.norm(proposals["pose"][:, :3, 3] - failed["pose"][:3, 3], axis=1)
    aligned = (proposals["pose"][:, :3, 1] @ failed["pose"][:3, 1]) ** 4
    same = _SAME * aligned * np.exp(-((apart_m / _SAME_M) ** 2) / 2)
    return np.asarray((1 - same) * (1 - _NEAR * np.exp(-((apart_m / _NEAR_M) ** 2) / 2)))
