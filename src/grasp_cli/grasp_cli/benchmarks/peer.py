"""Control steps a second with an 84×84 camera, beside stock robosuite in the same run."""

import logging
from collections import deque
from collections.abc import Iterator
from itertools import cycle
from statistics import median

import numpy as np

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.simulation import WORLDS, bin_steps, lift_steps, single_steps
from grasp_cli.benchmarks.timing import Stepper, rate
from grasp_core import gl
from grasp_core.errors import GraspError
from grasp_sim.threads import cores

_ROUNDS = 3


def measure(bench: Bench) -> Iterator[Row]:
    cell, batch = bench.cell, f"make_vec, {WORLDS} worlds"
    rows = {
        "robosuite": ("stock robosuite Lift, one core", _robosuite()),
        "single": ("gymnasium.make, one core", single_steps("Lift", cell=cell)),
        "one_core": (f"{batch}, one core", lift_steps(cell)),
        "all_cores": (f"{batch}, {cores()} cores", lift_steps(cell, threads=cores())),
        "one_core_grasping": ("the same while grasping, one core", lift_steps(cell, True)),
        "one_core_heavy": ("the heavy look, one core", lift_steps(cell, look="heavy")),
        "one_core_bin": ("grasp/Bin-v0, blind grasps, one core", bin_steps(WORLDS // 4)),
    }
    for _, step in rows.values():
        step()
    # Taking turns spreads any drift of the machine's speed over all rows alike.
    rounds = [[rate(step, bench.seconds / 2) for _, step in rows.values()] for _ in range(_ROUNDS)]
    rates = dict(zip(rows, map(median, zip(*rounds, strict=True)), strict=True))
    bench.metrics |= {
        "steps_per_s": {name: round(each, 1) for name, each in rates.items()},
        "times_robosuite_a_core": round(rates["one_core"] / rates["robosuite"], 1),
        "scaling": round(rates["all_cores"] / rates["one_core"], 2),
        "robosuite_2000_steps_s": round(2000 / rates["robosuite"], 1),
    }
    for name, (label, _) in rows.items():
        note = f"{rates[name]:,.1f} a second, {rates[name] / rates['robosuite']:.0f}×"
        yield Row(label, "step", 1 / rates[name], note=note)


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
