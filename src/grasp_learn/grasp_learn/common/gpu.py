"""Where a learner computes, and how its updates become one CUDA graph."""

import copy
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

Batch = dict[str, Tensor]
Step = Callable[[Batch], Batch]
_WARM_UP_CALLS = 3  # torch makes its workspaces and the optimiser its state in these


def learner_device() -> torch.device:
    """The GPU if torch has one; an empty `CUDA_VISIBLE_DEVICES` hides it."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def storage_device(size_bytes: int) -> torch.device:
    """The learner's device, unless samples of that size would take over half of what is free."""
    device = learner_device()
    fits = device.type == "cpu" or 2 * size_bytes < torch.cuda.mem_get_info()[0]
    return device if fits else torch.device("cpu")


def graphed(step: Step, *optimisers: Optimizer) -> Step:
    """On a GPU, one CUDA graph for each size of batch, so `step` must never wait for the host.

    Each result is overwritten by the next. The optimisers are Adams, and take `set_rate`.
    """
    device = learner_device()
    for optimiser in optimisers:
        rate = torch.zeros((), device=device)  # a graph reads it anew each time
        optimiser.param_groups[0].update(lr=rate, fused=True, capturable=device.type == "cuda")
    if device.type != "cuda":
        return step
    graphs: dict[int, Step] = defaultdict(partial(_Graph, step, torch.cuda.Stream()))
    return lambda batch: graphs[len(next(iter(batch.values())))](batch)


def set_rate(optimiser: Optimizer, rate: float) -> None:
    optimiser.param_groups[0]["lr"].fill_(rate)


def restore(part: Module | Optimizer, saved: dict[str, Any]) -> None:
    """An optimiser's settings stay its own, since the run may have come from another device."""
    if isinstance(part, Module):
        part.load_state_dict(saved)
    else:
        part.load_state_dict(part.state_dict() | {"state": copy.deepcopy(saved["state"])})
        set_rate(part, float(saved["param_groups"][0]["lr"]))


class _Graph:
    def __init__(self, step: Step, stream: torch.cuda.Stream) -> None:
        self._step, self._stream, self._calls, self._graph = step, stream, 0, torch.cuda.CUDAGraph()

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
