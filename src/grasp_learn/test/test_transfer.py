"""RCAN, depth and an empty table, from recipe to policy folder."""

import itertools

import numpy as np
import pytest
import torch

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_learn.algorithms.rcan.generator_learner import pairwise_error
from grasp_learn.algorithms.rcan.trainer import RcanTrainer
from grasp_learn.evaluation.evaluate import run_episodes, task_for
from grasp_learn.runs.recipe import load_recipe
from grasp_learn.runs.runner import train
from grasp_sim.world import scene

CELL = load_cell()
SMALL = ["samples=64", "worlds=16", "batch=16", "image_size=36"]


def started(policy, count=2, look="heavy"):
    task = task_for(policy.card, count, look, "mujoco", np.random.default_rng(0))
    task.reset(task.all)
    return task


def test_mpse_is_the_mean_over_all_pairs():
    predicted, wanted = torch.rand(2, 1, 7, generator=torch.Generator().manual_seed(0))
    pairs = itertools.combinations(zip(predicted[0], wanted[0], strict=True), 2)
    errors = [((a - b) - (true_a - true_b)) ** 2 for (a, true_a), (b, true_b) in pairs]
    assert pairwise_error(predicted, wanted).item() == pytest.approx(np.mean(errors), rel=1e-5)


def test_the_generator_learns_all_three_outputs_against_a_discriminator():
    trainer = RcanTrainer(
        load_recipe("rcan", [*SMALL, "samples=960", "rcan.share=1", "replay=0.1"]), CELL, 0
    )
    first, *_, last = (trainer.round() for _ in range(50))
    assert all(
        last[f"rcan/{name}"] < first[f"rcan/{name}"] / 2 for name in ("colour", "mask", "depth")
    )
    assert last["rcan/judge"] < first["rcan/judge"]


def test_a_generator_travels_with_the_policies_behind_it(tmp_path):
    train(load_recipe("rcan", SMALL), CELL, 0, tmp_path / "rcan")
    assert list((tmp_path / "rcan").glob("pictures/*.png"))
    behind = [*SMALL, f"generator={tmp_path / 'rcan'}", "stacked=true"]
    train(load_recipe("lift-quick", behind), CELL, 0, tmp_path / "stacked")
    alone, stacked = (Policy.load(tmp_path / name) for name in ("rcan", "stacked"))
    seen = started(alone).observe(np.arange(2))
    both = np.concatenate([alone.look(seen["image"]), seen["image"]], axis=-1)
    assert np.array_equal(stacked.look(seen["image"]), both)


@pytest.mark.parametrize(("sensor", "uses_colour"), [("rgbd", True), ("depth", False)])
def test_a_depth_policy_uses_what_its_sensor_gives(tmp_path, sensor, uses_colour):
    with pytest.raises(GraspError, match="step_mode settle"):
        load_recipe("lift-quick", [f"sensor={sensor}"]).card(CELL)
    recipe = load_recipe("lift-quick", [*SMALL, f"sensor={sensor}", "action.step_mode=settle"])
    train(recipe, CELL, 0, tmp_path)
    policy = Policy.load(tmp_path)
    seen, changed = started(policy).observe(np.arange(2)), []
    for kept in ((0, 0, 0, 1), (1, 1, 1, 0)):
        blanked = seen | {"image": seen["image"] * np.array(kept, np.uint8)}
        changed.append(not np.array_equal(policy.act(blanked), policy.act(seen)))
    assert changed == [uses_colour, True]


@pytest.mark.parametrize("change", ["engine=bullet", "look=held-out"])
def test_nothing_trains_on_what_it_is_judged_by(change):
    with pytest.raises(GraspError, match="no recipe may train on it"):
        load_recipe("lift", [change])


def test_over_an_empty_table_the_shipped_policy_rises_and_gives_up():
    policy = Policy.load("lift")
    task = started(policy, 8, "random")
    away = task.worlds.scenes.copy()
    away[:, scene.OBJECT_POSITION.start] = 1.6
    task.worlds.engine.put_object(task.all, away)
    task.step(task.all, np.tile([0, 0, 0, 0, -1.0], (8, 1)))
    task.step(task.all, np.tile([0, 0, 0, 0, -1.0], (8, 1)))
    before = task.observe(task.all)["state"][:, 2]
    episodes = run_episodes(task, policy.decide)
    assert episodes["saw_no_object"].all() and not episodes["halt"].any()
    assert (task.observe(task.all)["state"][:, 2] > before).all() and not episodes["grips"].any()
