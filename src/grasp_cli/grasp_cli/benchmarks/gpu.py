"""The `warp` engine through Gymnasium, and whole runs on it. Nothing, without a GPU."""

from collections.abc import Iterator
from functools import partial

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.commands import timed_training
from grasp_cli.benchmarks.simulation import bin_steps, lift_steps
from grasp_cli.benchmarks.timing import rate
from grasp_sim.engines import WARP, default_engine

_MANY = 16_384


def measure(bench: Bench) -> Iterator[Row]:
    if default_engine() != WARP:
        return
    lift = partial(lift_steps, bench.cell, engine=WARP, threads=None, on_gpu=True)
    loops = {
        **{f"Lift, {count} worlds": partial(lift, count=count) for count in (256, 4096, _MANY)},
        "the same into NumPy": partial(lift, count=_MANY, on_gpu=False),
        "the same while grasping": partial(lift, True, _MANY),
        "Lift, 1024 worlds, 256 px": partial(lift, count=1024, image_size=256),
        "Lift, 256 worlds, on mujoco": partial(lift, engine="mujoco"),
        "Bin, 256 worlds": partial(bin_steps, 256, engine=WARP, threads=None),
        "Bin, 256 worlds, on mujoco": partial(bin_steps, 256, threads=None),
    }
    for name, make in loops.items():
        (step := make())()
        per_s = rate(step, bench.seconds)
        yield Row(name, "step", 1 / per_s, note=f"{per_s:,.0f} a second")
    for recipe in ("lift-quick", "lift-rl"):
        yield timed_training(recipe, bench.scratch / f"gpu-{recipe}")
