"""`grasp bench`: control steps a second with the camera, beside stock robosuite in the same run."""

import logging
import time
from argparse import Namespace
from collections import deque
from collections.abc import Callable
from itertools import cycle
from statistics import median
from typing import Any

import gymnasium
import numpy as np

from grasp_cli.verbs import Result
from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.picking import Picker
from grasp_core.tray_grid import TrayGrid
from grasp_learn.random_grasps import grasp_at_random
from grasp_sim import gl
from grasp_sim.teacher import teach
from grasp_sim.threads import cores

_WORLDS = 256
_ROUNDS = 3
Stepper = Callable[[], int]  # takes one step, and says how many control steps that was


def run(arguments: Namespace) -> Result:
    cell = load_cell(arguments.cell)
    rows = {
        "robosuite": ("stock robosuite Lift, one core", _robosuite()),
        "single": ("gymnasium.make, one core", _single(cell)),
        "one_core": (f"make_vec, {_WORLDS} worlds, one core", _batched(cell, 1)),
        "all_cores": (f"make_vec, {_WORLDS} worlds, {cores()} cores", _batched(cell, cores())),
        "one_core_grasping": (
            "the same while grasping, one core",
            _batched(cell, 1, grasping=True),
        ),
        "one_core_heavy": ("the heavy look, one core", _batched(cell, 1, look="heavy")),
        "one_core_bin": ("grasp/Bin-v0, blind grasps, one core", _bin()),
    }
    # Taking turns spreads any drift of the machine's speed over all rows alike.
    rounds = [
        [_rate(step, arguments.seconds / _ROUNDS) for _, step in rows.values()]
        for _ in range(_ROUNDS)
    ]
    rates = dict(zip(rows, map(median, zip(*rounds, strict=True)), strict=True))
    figures: dict[str, Any] = {
        "steps_per_s": {name: round(rate, 1) for name, rate in rates.items()},
        "times_robosuite_a_core": round(rates["one_core"] / rates["robosuite"], 1),
        "cores": cores(),
        "scaling": round(rates["all_cores"] / rates["one_core"], 2),
        "robosuite_2000_steps_s": round(2000 / rates["robosuite"], 1),
    }
    lines = ["Control steps a second with an 84×84 camera:"]
    lines += [
        f"  {label:38}{rates[name]:9,.1f}{rates[name] / rates['robosuite']:7.0f}×"
        for name, (label, _) in rows.items()
    ]
    lines.append(f"{cores()} cores give {figures['scaling']} times one.")
    return Result("\n".join(lines), figures)


def _rate(step: Stepper, seconds: float) -> float:
    step()
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        steps += step()
    return steps / elapsed


def _robosuite() -> Stepper:
    """Its resets are left out of the timing, which favours it; ours are counted."""
    if gl.headless_backend() == "disable":
        raise GraspError("robosuite needs a GL library to draw with; install libosmesa6")
    logging.disable(logging.WARNING)
    import robosuite

    env = robosuite.make(
        "Lift",
        robots="IIWA",
        gripper_types="Robotiq85Gripper",
        control_freq=10,
        camera_heights=84,
        camera_widths=84,
        ignore_done=True,
        # A hard reset leaves a GL context behind. Once that is collected, robosuite stops drawing.
        hard_reset=False,
    )
    env.reset()
    logging.disable(logging.NOTSET)
    moves = np.random.default_rng(0).uniform(-1, 1, (50, env.action_dim))
    actions = cycle(sign * move for move in moves for sign in (1, -1))  # stays in the picture
    pictures = deque[bytes](maxlen=30)

    def step() -> int:
        observation = env.step(next(actions))[0]
        pictures.append(observation["agentview_image"][2:].tobytes())
        if pictures.count(pictures[0]) == pictures.maxlen:
            raise GraspError("robosuite's camera has stopped drawing, so its speed means nothing")
        return 1

    return step


def _single(cell: Cell) -> Stepper:
    env = gymnasium.make("grasp/Lift-v0", cell=cell)
    env.reset(seed=0)

    def step() -> int:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        return 1

    return step


def _bin() -> Stepper:
    """A decision has one image and many control periods; those are what is counted."""
    envs: Any = gymnasium.make_vec("grasp/Bin-v0", _WORLDS // 4, threads=1)
    task, seen = envs.task, envs.reset(seed=0)[0]
    picker = Picker(TrayGrid(task.cell), task.layout)

    def step() -> int:
        before = task.control_periods
        seen.update(envs.step(grasp_at_random(picker, task.rng, seen))[0])
        return int(task.control_periods - before)

    return step


def _batched(cell: Cell, threads: int, grasping: bool = False, look: str = "random") -> Stepper:
    envs: Any = gymnasium.make_vec("grasp/Lift-v0", _WORLDS, cell=cell, threads=threads, look=look)
    envs.reset(seed=0)
    task = envs.task

    def step() -> int:
        before = task.control_periods
        envs.step(teach(task, task.all) if grasping else envs.action_space.sample())
        return int(task.control_periods - before)

    return step
