"""Each task and engine through Gymnasium, by the control period, with resets counted."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.timing import Stepper, timed_loop
from grasp_core.cell import Cell
from grasp_core.picking import Picker
from grasp_core.tasks.tray_grid import TrayGrid
from grasp_learn.algorithms.qtopt.random_grasps import grasp_at_random
from grasp_sim.engines import EXAMINER
from grasp_sim.tasks.lift.teacher import teach

WORLDS = 256
_FEW_WORLDS = 4
_ONE_CORE: dict[str, Any] = {"engine": "mujoco", "threads": 1}


def measure(bench: Bench) -> Iterator[Row]:
    def timed(name: str, make: Callable[..., Stepper], *arguments: Any, **options: Any) -> Row:
        unit = "world" if make is _resets else "step"
        return timed_loop(name, unit, partial(make, *arguments, **options), bench.seconds)

    cell = bench.cell
    for size, sensor in product((84, 256), ("rgb", "rgbd")):
        seen, label = {"cell": cell, "image_size": size, "sensor": sensor}, f"{size} px, {sensor}"
        yield timed(f"Lift, 1 world, {label}", single_steps, "Lift", **seen)
        yield timed(f"Lift, {WORLDS} worlds, {label}", lift_steps, **seen)
    yield timed("Bin, 1 world, random actions", single_steps, "Bin")
    yield timed(f"Bin, {WORLDS} worlds, rgbd", bin_steps, WORLDS, sensor="rgbd")
    yield timed("Lift, reset and first image", _resets, "Lift", WORLDS, cell=cell)
    yield timed("Bin, reset and first image", _resets, "Bin", WORLDS // 8)
    if find_spec("pybullet"):
        exam = {"engine": EXAMINER, "look": "exam-wood"}
        yield timed(f"Lift on {EXAMINER}", lift_steps, cell, True, _FEW_WORLDS, **exam)
        yield timed(f"Bin on {EXAMINER}", bin_steps, _FEW_WORLDS, **exam)
    if find_spec("robosuite"):
        yield timed("Lift on robosuite", lift_steps, cell, True, _FEW_WORLDS, engine="robosuite")


def single_steps(task: str, **options: Any) -> Stepper:
    env: Any = gymnasium.make(f"grasp/{task}-v0", **options)
    env.reset(seed=0)
    env.action_space.seed(0)

    def step() -> None:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()

    return _in_periods(env.unwrapped.task, step)


def lift_steps(
    cell: Cell, grasping: bool = False, count: int = WORLDS, on_gpu: bool = False, **options: Any
) -> Stepper:
    envs: Any = gymnasium.make_vec("grasp/Lift-v0", count, cell=cell, **_ONE_CORE | options)
    if on_gpu:
        envs.task.leave_images_on_gpu()
    envs.reset(seed=0)
    envs.action_space.seed(0)
    task = envs.task
    task.decisions[:] = task.rng.integers(task.horizon, size=count)  # so that resets come at once
    return _in_periods(
        task, lambda: envs.step(teach(task, task.all) if grasping else envs.action_space.sample())
    )


def bin_steps(count: int, **options: Any) -> Stepper:
    """Blind grasps. A decision has one image and many control periods."""
    envs: Any = gymnasium.make_vec("grasp/Bin-v0", count, **_ONE_CORE | options)
    task, seen = envs.task, envs.reset(seed=0)[0]
    picker = Picker(TrayGrid(task.cell), task.layout)
    return _in_periods(
        task, lambda: seen.update(envs.step(grasp_at_random(picker, task.rng, seen))[0])
    )


def _resets(task: str, count: int, **options: Any) -> Stepper:
    envs: Any = gymnasium.make_vec(f"grasp/{task}-v0", count, **_ONE_CORE | options)
    envs.np_random = np.random.default_rng(0)
    return lambda: len(envs.reset()[0]["state"])


def _in_periods(task: Any, step: Any) -> Stepper:
    def counted() -> int:
        before = task.control_periods
        step()
        return int(task.control_periods - before)

    return counted
