"""When a policy's episode ends, and with what outcome: the same in simulation and on the arm."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grasp_core.arrays import Bools, Ints

#: The first that applies counts.
OUTCOMES = ("lifted", "no_object", "gave_up", "timeout")


def lift_counts(may_terminate: bool, terminates: ArrayLike, is_last: ArrayLike) -> Bools:
    """Whether a confirmed lift ends an episode. A policy with a terminate action must say so."""
    return np.asarray(np.logical_or(terminates, is_last) | (not may_terminate))


class EpisodeTracker:
    """Counts the decisions of `count` episodes. `rows` index those, and arguments have one each."""

    def __init__(self, max_decisions: int, patience: int, count: int = 1) -> None:
        self.max_decisions, self._patience = max_decisions, patience
        self.decisions = np.zeros(count, int)
        self._unseen = np.zeros(count, int)  # decisions in a row with no object in sight

    def count(self, rows: Ints, no_object: ArrayLike) -> None:
        """Take note of one decision in each."""
        self.decisions[rows] += 1
        self._unseen[rows] = np.where(no_object, self._unseen[rows] + 1, 0)

    def is_last(self, rows: Ints) -> Bools:
        return np.asarray(self.decisions[rows] >= self.max_decisions)

    def outcomes(self, rows: Ints, lifted: ArrayLike, terminates: ArrayLike) -> NDArray[np.str_]:
        """After a decision has been carried out: one of `OUTCOMES`, or "" to go on."""
        due = lifted, self._unseen[rows] >= self._patience, terminates, self.is_last(rows)
        return np.select(np.broadcast_arrays(*due), OUTCOMES, "")
