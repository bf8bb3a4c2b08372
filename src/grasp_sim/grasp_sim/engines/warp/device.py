"""Warp and MuJoCo Warp, on the GPU if torch has one. Import them from here."""

from collections.abc import Callable
from functools import partial
from typing import Any

from grasp_core.gl import mujoco  # isort: skip
import mujoco_warp
import torch
import warp
from numpy.typing import NDArray

__all__ = ["DEVICE", "as_graph", "mujoco", "mujoco_warp", "to_host", "warp"]

warp.config.log_level = warp.LOG_WARNING  # its greeting would land in --json's output
warp.config.enable_backward = False
warp.set_device(DEVICE := "cuda:0" if torch.cuda.is_available() else "cpu")


def as_graph(launches: Callable[[], None]) -> Callable[[], None]:
    """What repeats some launches on the same arrays; on a GPU, as one CUDA graph."""
    if DEVICE == "cpu":
        return launches
    with warp.ScopedCapture() as capture:
        launches()
    return partial(warp.capture_launch, capture.graph)


def to_host(values: torch.Tensor) -> NDArray[Any]:
    """A NumPy copy, by way of pinned memory: that is ten times as fast."""
    pinned = torch.empty(values.shape, dtype=values.dtype, pin_memory=values.is_cuda)
    return pinned.copy_(values).numpy()
