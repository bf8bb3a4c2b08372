"""Random actions that last for some decisions. A lagging arm hardly follows shorter ones."""

import numpy as np

from grasp_core.arrays import Bools, Floats

_DECISIONS = (3, 9)


class ActionPerturbation:
    """Overrides the actions of `count` worlds with random ones, now and then.

    Each takes over a whole action, or with `one_value` pushes one value to an end.
    """

    def __init__(self, count: int, size: int, one_value: bool = False) -> None:
        self._values, self._left = np.zeros((count, size)), np.zeros(count, int)
        self._one_value = one_value

    def disturb(self, actions: Floats, rate: float, rng: np.random.Generator) -> Floats:
        """`rate` is the chance that one begins, for each row of `actions`."""
        count, size = actions.shape
        new = (rng.random(count) < rate) & (self._left == 0)
        values = rng.uniform(-1, 1, (new.sum(), size))
        if self._one_value:
            chosen = rng.integers(size, size=(len(values), 1)) == np.arange(size)
            values = np.where(chosen, np.sign(values), np.nan)
        self._values[new], self._left[new] = values, rng.integers(*_DECISIONS, new.sum())
        going_on = self._left > 0
        self._left -= going_on
        return np.where(going_on[:, None] & ~np.isnan(self._values), self._values, actions)

    def end(self, rows: Bools) -> None:
        self._left[rows] = 0
