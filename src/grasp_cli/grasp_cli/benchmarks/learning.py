"""Each learner by the sample, with its simulation, on all cores; and the shipped policies."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.benchmarks.simulation import WORLDS
from grasp_cli.benchmarks.timing import Stepper, rate, timed_loop
from grasp_core.cell import Cell
from grasp_core.collision.registration import Sighting
from grasp_core.memory import keep_freed_memory
from grasp_core.policy import Policy
from grasp_core.twin.perception import find_bin
from grasp_core.twin.pick_choice import PickChoice
from grasp_core.twin.pick_paths import PickPaths
from grasp_description.surfaces import body_of
from grasp_learn.common.trainer import find_trainer
from grasp_learn.evaluation.evaluate import task_for
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.runs.recipe import Recipe, load_recipe

# Each recipe, and what brings its usual work into its first rounds.
_RECIPES: dict[str, list[str]] = {
    "lift-quick": [],
    "lift": [],
    "rcan": [],
    "lift-rl": ["sac.random_samples=0"],
    "thesis-cal": ["ppo.steps=16"],
    "bin-maps": [],
    "bin-qtopt": ["worlds=32", "qtopt.scripted_share=0"],
}
_WARM_UP_ROUNDS = 4


def measure(bench: Bench) -> Iterator[Row]:
    keep_freed_memory()
    for name, changes in _RECIPES.items():
        recipe = load_recipe(name, changes)
        if recipe.method in ("ppo", "sac") and not find_spec("stable_baselines3"):
            continue
        cell = recipe.load_cell(None)
        training = partial(
            _rounds,
            recipe,
            recipe.changed(bench.cell) if cell.task.name == bench.cell.task.name else cell,
        )
        yield timed_loop(f"train {name}", "sample", training, bench.seconds)
    for name in ("lift", "bin-maps"):
        policy = Policy.load(name)  # the first time also imports parts of torch
        yield Row(
            f"load {name}",
            "call",
            1 / rate(partial(_once, partial(Policy.load, name)), bench.seconds / 6),
        )
        for count in (1, WORLDS):
            acting = partial(_actions, policy, count)
            yield timed_loop(f"{name} acts, {count} at once", "image", acting, bench.seconds / 3)
    yield from _picker(bench.seconds / 3)


def _picker(seconds: float) -> Iterator[Row]:
    """The three computations of a pick, on one core, in a Euro box of 15 objects."""
    threads, policy = torch.get_num_threads(), Policy.load("bin")
    cell, limits = policy.card.cell, policy.card.cell.limits(mapped=True)
    (bench := Rehearsal(policy.card, cell, objects="unseen")).set_up(np.random.default_rng(0))
    bench.run_episode(policy)
    capture, body, joints = bench.capture(), body_of(cell.robot), bench.task.worlds.joints[0].copy()
    mapper = find_bin(cell, [Sighting(capture.depth_m, *body.skin(joints))])
    build = partial(mapper.build, capture.depth_m, capture.colour, body.points(joints, 0.0))
    propose = partial(policy.planner.propose, heightmap := build())
    proposals, choice = propose(), PickChoice(limits.stroke_m)

    def check() -> object:
        paths = PickPaths(cell, limits, body, heightmap, mapper.empty)
        return choice.choose(proposals, paths, joints, np.empty((0, 2)))

    torch.set_num_threads(1)
    for name, work in (("maps", build), ("proposes", propose), ("checks", check)):
        yield Row(f"the picker {name}", "call", 1 / rate(partial(_once, work), seconds))
    torch.set_num_threads(threads)


def _once(work: Callable[[], object]) -> int:
    work()
    return 1


def _rounds(recipe: Recipe, cell: Cell) -> Stepper:
    trainer = find_trainer(recipe)(recipe, cell, 0)

    def step() -> int:
        before = trainer.samples
        trainer.round()
        return trainer.samples - before

    for _ in range(_WARM_UP_ROUNDS * (recipe.method == "qtopt")):
        step()
    return step


def _actions(policy: Policy, count: int) -> Stepper:
    task = task_for(policy.card, count, "random", "mujoco", np.random.default_rng(0))
    task.reset(task.all)
    seen = task.observe(task.all)
    return lambda: len(policy.act(seen))
