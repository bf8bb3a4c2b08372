"""Where a learner computes, and how its updates become one CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

Batch = dict[str, Tensor]
_WARM_UP_CALLS = 3  # torch makes its workspaces and the optimiser its state in these


def learner_device() -> torch.device:
    """The GPU if torch has one; an empty `CUDA_VISIBLE_DEVICES` hides it."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def storage_device(size_bytes: int) -> torch.device:
    """The learner's device, unless samples of that size would take over half of what is free."""
    device = learner_device()
    fits = device.type == "cpu" or 2 * size_bytes < torch.cuda.mem_get_info()[0]
    return device if fits else torch.device("cpu")


class Graphed:
    """Replays a step on the GPU, which must keep its shapes and never wait for the host.

    Each result is overwritten by the next.
    """

    def __init__(self, step: Callable[[Batch], Batch]) -> None:
        self._step, self._calls, self._graph = step, 0, torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream()

    def __call__(self, batch: Batch) -> Batch:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                results = self._step(batch)
            torch.cuda.synchronize()
            return results
        if self._calls == _WARM_UP_CALLS + 1:
            self._inputs = {name: each.clone() for name, each in batch.items()}
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._results = self._step(self._inputs)
        for name, each in self._inputs.items():
            each.copy_(batch[name])
        self._graph.replay()
        return self._results
