"""MuJoCo, imported with a GL back end that needs no screen. Import `mujoco` from here."""

import os
import sys
from ctypes.util import find_library
from pathlib import Path


def headless_backend() -> str:
    """EGL on an NVIDIA GPU, else OSMesa, else none: only videos and the baseline need one."""
    if Path("/dev/nvidiactl").exists() and find_library("EGL"):
        return "egl"
    return "osmesa" if find_library("OSMesa") else "disable"


if sys.platform == "linux" and "MUJOCO_GL" not in os.environ and "mujoco" not in sys.modules:
    os.environ["MUJOCO_GL"] = headless_backend()
os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads cost more than small frames do

import mujoco
from mujoco import rollout

__all__ = ["mujoco", "rollout"]
