"""The twin with the shipped policy and true contacts, on simulated time."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.policy_card import find_policy, load_card
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.finetune.attempts import FaultedError
from grasp_sim.world import scene

WORLD = np.zeros(1, int)
LIFT = find_policy("lift")
PLACE = 0.66, 0.03, 0.3


@pytest.fixture(scope="module")
def bench():
    return Rehearsal(card := load_card("lift"), card.cell)


def lift(bench, seed=0):
    bench.call_operator("", seed, PLACE)
    assert bench.attempt(LIFT)[0].lifted


def drop(bench):
    worlds = bench.task.worlds
    worlds.engine.put_object(WORLD, worlds.fallen())


@pytest.mark.parametrize("ticks", range(14))
def test_a_drop_at_any_moment_of_homing_halts_nothing(bench, ticks):
    lift(bench, ticks)
    bench.twin.home()
    counter = iter(range(ticks))
    bench.run(lambda: next(counter, None) is None)
    drop(bench)
    bench.run(lambda: bench.twin.phase != "homing")
    assert bench.twin.reason == "at home" and not bench.task.worlds.halt[0]


def test_a_cube_that_is_put_down_lies_where_it_was_meant_to(bench):
    for seed in range(5):
        lift(bench, seed)
        assert not bench.handle("put_down", (0.62, -0.1, 0.0))
        assert bench.task.worlds.scenes[0, scene.OBJECT_POSITION] == pytest.approx(
            [0.62, -0.1, 0.02], abs=0.01
        )
        assert bench.handle("pick_up", (0.62, -0.1, np.pi / 2))


def test_a_cube_that_fell_on_the_way_is_not_taken_to_be_put_down(bench):
    lift(bench)
    drop(bench)
    with pytest.raises(FaultedError, match="dropped"):
        bench.handle("put_down", (0.66, 0.03, 0.3))
    assert not bench.task.worlds.halt[0]


def test_a_long_control_period_is_no_stall():
    card = load_card("lift")
    cell = load_cell().model_copy(update={"control_period_s": 0.2})
    bench = Rehearsal(card.model_copy(update={"cell": cell}), cell)
    bench.call_operator("", 0, PLACE)
    assert bench.handle("pick_up", PLACE)
