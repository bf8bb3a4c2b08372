"""Warp and MuJoCo Warp, on the GPU if torch has one. Import them from here."""

from collections.abc import Callable
from functools import partial

from grasp_sim.gl import mujoco  # isort: skip
import mujoco_warp
import torch
import warp

__all__ = ["DEVICE", "as_graph", "mujoco", "mujoco_warp", "warp"]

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
