"""A ring of the newest samples, on the learner's GPU if they fit. Images stay uint8."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grasp_learn.common.gpu import Batch, learner_device, storage_device
from grasp_learn.common.trainer import State

#: Arrays or tensors, with a row for each sample.
Samples = dict[str, Any]


class Buffer:
    """A ring buffer of samples, with a tensor for each named column."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added, self._device = capacity, 0, learner_device()
        self._columns: Batch = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, samples: Samples) -> None:
        new = {name: torch.as_tensor(values)[-self._capacity :] for name, values in samples.items()}
        count, start = len(next(iter(new.values()))), self._added % self._capacity
        before_the_end = min(count, self._capacity - start)
        if not self._columns:
            self._make_room(new)
        for name, values in new.items():
            self._columns[name][start : start + before_the_end] = values[:before_the_end]
            self._columns[name][: count - before_the_end] = values[before_the_end:]
        self._added += count

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        """On the learner's device."""
        return self._take(rng.integers(len(self), size=count), list(self._columns))

    def _make_room(self, like: Batch) -> None:
        row_bytes = sum(each.element_size() * each.shape[1:].numel() for each in like.values())
        device = storage_device(self._capacity * row_bytes)
        for name, each in like.items():
            shape = self._capacity, *each.shape[1:]
            self._columns[name] = torch.empty(shape, dtype=each.dtype, device=device)

    def _take(self, rows: NDArray[np.int64], names: list[str]) -> Batch:
        index = torch.from_numpy(rows).to(self._columns[names[0]].device, non_blocking=True)
        return {name: self._columns[name].index_select(0, index).to(self._device) for name in names}

    def cut(self) -> None:
        """The episodes that are under way will not go on; here no sample depends on that."""

    def state(self) -> State:
        filled = {name: _first_rows(rows, len(self)) for name, rows in self._columns.items()}
        return {"added": self._added, "columns": filled}

    def restore(self, state: State) -> None:
        """Into an empty buffer, which may have another capacity than the saved one."""
        if not (columns := state["columns"]):
            return
        count = len(next(iter(columns.values())))
        if count == self._capacity:
            self.add(columns)
            self._added = state["added"]
        else:
            oldest = state["added"] % count
            self.add({name: rows[oldest:] for name, rows in columns.items()})
            self.add({name: rows[:oldest] for name, rows in columns.items()})


def _first_rows(rows: torch.Tensor, count: int) -> torch.Tensor:
    """By way of NumPy, because torch would save a slice with all of its storage."""
    return torch.from_numpy(rows[:count].numpy(force=True))
