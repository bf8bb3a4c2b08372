import numpy as np
import pytest

from grasp_core.cell import load_cell
from iiwa_bridge.watchdog import ArmWatch

CELL = load_cell()
NEAR = CELL.home + 0.01 * np.eye(7)[0]


@pytest.fixture
def watch():
    watch = ArmWatch(CELL)
    watch.measure(CELL.home, 0.0)
    assert watch.admit(NEAR, made_at=0.0, now=0.0)
    return watch


def test_a_fault_latches_until_reset(watch):
    assert not watch.admit(NEAR + 1, 0.01, 0.01)
    assert not watch.admit(NEAR, 0.02, 0.02)
    assert np.array_equal(watch.hold(0.02), CELL.home)
    watch.reset()
    assert watch.admit(NEAR, 0.03, 0.03)


def test_nothing_is_sent_on_stale_state(watch):
    assert not watch.admit(NEAR, 0.2, 0.2)
    assert watch.hold(0.2) is None
    assert "silent" in watch.fault.cause


def test_a_stall_is_a_fault_even_if_nobody_looked_during_it(watch):
    watch.measure(CELL.home, 0.3)
    assert "silent" in watch.fault.cause
    assert watch.hold(0.3) is None


def test_an_arm_that_rests_on_its_target_is_not_blocked(watch):
    for now in np.arange(1, 100) * 0.01:
        watch.measure(NEAR, now)
        watch.check(now)
    assert not watch.fault


def test_state_that_is_not_finite_is_not_believed(watch):
    assert not watch.measure(np.full(7, np.nan), 0.1)
    assert not watch.fresh(0.16)
    watch.check(0.16)
    assert "not finite" in watch.fault.cause
