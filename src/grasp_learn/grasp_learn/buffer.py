"""A ring of the newest samples. Images stay uint8."""

import numpy as np
import torch

from grasp_learn.collect import Samples


class Buffer:
    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._columns: Samples = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, samples: Samples) -> None:
        rows = np.arange(self._added, self._added + len(samples["state"])) % self._capacity
        for name, values in samples.items():
            if name not in self._columns:
                self._columns[name] = np.empty((self._capacity, *values.shape[1:]), values.dtype)
            self._columns[name][rows] = values
        self._added += len(rows)

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        rows = rng.integers(len(self), size=count)
        return {name: torch.from_numpy(values[rows]) for name, values in self._columns.items()}
