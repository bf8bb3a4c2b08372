"""The teacher and the `bin` policy act on the cell that they are in."""

import numpy as np
import pytest

from grasp_core.cell import BIN_CELL, check_cell, load_cell
from grasp_core.files.settings import merged
from grasp_core.picking import Grasps
from grasp_core.policy import Policy
from grasp_sim.tasks.bin.task import Bin
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.tasks.lift.teacher import teach


def changed(path, changes):
    return check_cell(merged(load_cell(path).model_dump(), changes, "test"), "test")


def lifts(task, act):
    task.reset(worlds := task.all)
    count = 0
    while len(worlds):
        outcome = task.step(worlds, act(worlds))
        count, worlds = count + outcome.lifted.sum(), worlds[~outcome.over]
    return count


@pytest.mark.parametrize(
    "changes",
    [
        {"object": {"size_m": 0.015}},
        {"workspace": {"floor_margin_m": 0.025}},
        {"workspace": {"max_m": [0.8, 0.3, 0.085]}},
        {"tool": {"grip_point_m": 0.13}},
    ],
)
def test_the_teacher_lifts_in_cells_that_are_only_just_accepted(changes):
    task = Lift(changed(None, changes), 4, threads=1, rng=np.random.default_rng(0))
    assert lifts(task, lambda worlds: teach(task, worlds)) == 4


@pytest.mark.parametrize(
    "workspace",
    [{"floor_margin_m": 0.008, "slow_height_m": 0.1}, {"min_m": [0.45, -0.25, 0.02]}],
)
def test_the_bin_policy_closes_at_the_running_floor(workspace):
    cell, policy = changed(BIN_CELL, {"workspace": workspace}), Policy.load("bin-maps")
    policy.card.require_fit(cell)
    policy, rng = policy.in_cell(cell), np.random.default_rng(0)
    card = policy.card
    task = Bin(cell, 6, objects="unseen", view=card.view, layout=card.action, threads=1, rng=rng)
    assert lifts(task, lambda worlds: policy.act(task.observe(worlds))) >= 4


def test_the_bin_policy_steps_aside_to_the_running_drop_zone():
    cell = changed(BIN_CELL, {"tray": {"drop_zone_m": [0.5, 0.34]}})
    trained = Policy.load("bin-maps")
    state = np.array([[0.6, 0.2, 0.2, 0, 1, 0, 0, 0, -1, 1, 0, 0]])
    no_grasp = Grasps(np.zeros((1, 2)), np.zeros(1), np.zeros(1))
    for policy, zone_m in ((trained, (0.58, 0.33)), (trained.in_cell(cell), (0.5, 0.34))):
        changes, _ = policy.card.action.decode(policy.picker.toward(no_grasp, state))
        assert state[0, :2] + changes[0, :2] == pytest.approx(zone_m, abs=1e-5)
