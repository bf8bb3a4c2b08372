"""A ring of the newest samples. Images stay uint8."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grasp_learn.trainer import State

Samples = dict[str, NDArray[Any]]


class Buffer:
    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._columns: Samples = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, samples: Samples) -> None:
        count = len(next(iter(samples.values())))
        rows = np.arange(self._added, self._added + count) % self._capacity
        for name, values in samples.items():
            if name not in self._columns:
                self._columns[name] = np.empty((self._capacity, *values.shape[1:]), values.dtype)
            self._columns[name][rows] = values
        self._added += len(rows)

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        return self._take(rng.integers(len(self), size=count))

    def _take(self, rows: NDArray[np.int64]) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(values[rows]) for name, values in self._columns.items()}

    def cut(self) -> None:
        """The episodes that are under way will not go on; here no sample depends on that."""

    def state(self) -> State:
        filled = {name: torch.from_numpy(rows[: len(self)]) for name, rows in self._columns.items()}
        return {"added": self._added, "columns": filled}

    def restore(self, state: State) -> None:
        if state["columns"]:
            self.add({name: rows.numpy() for name, rows in state["columns"].items()})
        if len(self) == self._capacity:
            self._added = state["added"]
