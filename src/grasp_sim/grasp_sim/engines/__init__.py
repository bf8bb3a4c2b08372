"""An engine steps a batch of worlds. Rewards, success and randomisation live above it."""

from importlib import import_module
from typing import NamedTuple, Protocol

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.cell import Cell
from grasp_core.errors import GraspError, suggest
from grasp_sim.dynamics import Records

ENGINES = {"mujoco": ("grasp_sim.engines.mujoco_engine", "MujocoEngine")}


class Trace(NamedTuple):
    """What happened in n worlds over some cabinet cycles."""

    scenes: Floats  # (n, cycles, scene.SIZE)
    # (n, 4), what touches the object at the end: the left and the right pad's inner face, a
    # fingertip's underside, any other part of the gripper
    touches: Bools
    force_n: Floats  # (n,), the largest outside force on the gripper
    hit_table: Bools
    unstable: Bools  # the physics failed; nothing else about that world holds


class Engine(Protocol):
    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        """Put worlds at rest in the given scenes."""

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        """Put only the objects at rest where the scenes have them."""

    def step(self, worlds: Ints, joint_path: Floats, drive_path: Floats) -> Trace:
        """Follow joints (n, cycles, 7) and the gripper drive's gap (n, cycles)."""


def find_engine(name: str) -> tuple[str, str]:
    """The engine's module and class, without importing them."""
    if name not in ENGINES:
        raise GraspError(f"no engine '{name}'; {suggest(name, ENGINES)}")
    return ENGINES[name]


def make_engine(name: str, cell: Cell, count: int, threads: int) -> Engine:
    module, kind = find_engine(name)
    engine: Engine = getattr(import_module(module), kind)(cell, count, threads)
    return engine
