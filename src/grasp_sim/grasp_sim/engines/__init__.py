"""An engine steps a batch of worlds. Rewards, success and randomisation live above it."""

from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, Protocol

from grasp_core.arrays import Bools, Floats, Ints, Records
from grasp_core.cell import Cell
from grasp_core.errors import GraspError, suggest
from grasp_sim.randomization.looks import Look, examiner_looks


class Kind(NamedTuple):
    """Where an engine's parts are, as module:name."""

    cameras: str
    engines: dict[str, str]  # by task
    devices: str = "grasp_sim.world.devices:DEVICES"


EXAMINER, WARP = "bullet", "warp"
ENGINES = {
    "mujoco": Kind(
        "grasp_sim.render.cpu.cameras:Cameras",
        {
            "lift": "grasp_sim.engines.mujoco.engine:MujocoEngine",
            "bin": "grasp_sim.engines.mujoco.tray:MujocoTrayEngine",
        },
    ),
    WARP: Kind(
        "grasp_sim.render.warp.cameras:WarpCameras",
        {
            "lift": "grasp_sim.engines.warp.engine:WarpEngine",
            "bin": "grasp_sim.engines.warp.engine:WarpTrayEngine",
        },
    ),
    "robosuite": Kind(
        "grasp_sim.engines.robosuite.cameras:RobosuiteCameras",
        {"lift": "grasp_sim.engines.robosuite.engine:RobosuiteEngine"},
    ),
    EXAMINER: Kind(
        "grasp_sim.engines.bullet.cameras:BulletCameras",
        {
            "lift": "grasp_sim.engines.bullet.engine:BulletEngine",
            "bin": "grasp_sim.engines.bullet.tray:BulletTrayEngine",
        },
        "grasp_sim.engines.bullet.devices:DEVICES",
    ),
}
_DRIVERS = Path("/dev/nvidiactl"), Path("/dev/dxg")  # Linux and WSL


class Trace(NamedTuple):
    """What happened in n worlds over some cycles."""

    scenes: Floats  # (n, cycles, scene.size(cell))
    # (n, 4), what touches an object at the end: the left and the right pad's inner face, a
    # fingertip's underside, any other part of the gripper
    touches: Bools
    force_n: Floats  # (n,), the largest net force on the robot, as a mean over one cycle
    last_force_n: Floats  # (n, 3), that force in the last cycle, in the base frame
    hit_table: Bools
    on_tray: Bools  # a pad touches a tray's wall or divider at the end
    unstable: Bools  # the physics failed; nothing else about that world holds


class Engine(Protocol):
    """The contact physics of a batch of worlds. `worlds` index the batch."""

    def reset(self, worlds: Ints, dynamics: Records, scenes: Floats) -> None:
        """Put worlds at rest in the given scenes."""

    def put_object(self, worlds: Ints, scenes: Floats) -> None:
        """Put only the objects at rest where the scenes have them."""

    def step(
        self, worlds: Ints, joint_path: Floats, drive_path: Floats, asked: Floats | None = None
    ) -> Trace:
        """Follow joints (n, cycles, joints) and the gripper drive's gap (n, cycles).

        A compliant arm also gets the OSC goals that the path answers, as changes of pose (n, 6).
        It gives way to contact, and its next path starts from where it got to.
        """


def default_engine() -> str:
    """`warp` where it is installed and torch has a GPU. Without a driver, torch stays unloaded."""
    if find_spec("mujoco_warp") and any(path.exists() for path in _DRIVERS):
        import torch

        if torch.cuda.is_available():
            return WARP
    return "mujoco"


def find_engine(name: str, look: Look | None = None) -> Kind:
    """The named engine, without importing it, if it can show the look."""
    if name not in ENGINES:
        raise GraspError(f"no engine '{name}'; {suggest(name, ENGINES)}")
    if look and look.room and name != EXAMINER:
        raise GraspError(f"a look with a room is the examiner's; choose the {EXAMINER} engine")
    if look and name == EXAMINER and (look.spread or look.backdrops):
        raise GraspError(
            f"the {EXAMINER} engine shows none of training's randomisation or backdrops; "
            f"choose from {', '.join(examiner_looks())}, or a file without them"
        )
    return ENGINES[name]


def make_engine(name: str, cell: Cell, count: int, threads: int, compliant: bool) -> Engine:
    kind, task = find_engine(name), cell.task
    if task.name not in kind.engines:
        others = ", ".join(other for other in ENGINES if task.name in ENGINES[other].engines)
        raise GraspError(f"the {name} engine has no cell {task.setting}; choose from {others}")
    engine: Engine = resolve_name(kind.engines[task.name])(cell, count, threads, compliant)
    return engine
