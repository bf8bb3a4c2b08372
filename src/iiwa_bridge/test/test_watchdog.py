import numpy as np
import pytest

from grasp_core.cell import load_cell
from iiwa_bridge.watchdog import ArmWatchdog

CELL = load_cell()
NEAR = CELL.home + 0.01 * np.eye(7)[0]


@pytest.fixture
def watchdog():
    watchdog = ArmWatchdog(CELL)
    watchdog.measure(CELL.home, 0.0)
    assert watchdog.admit(NEAR, made_at=0.0, now=0.0)
    return watchdog


def test_a_fault_latches_until_reset(watchdog):
    assert not watchdog.admit(NEAR + 1, 0.01, 0.01)
    assert not watchdog.admit(NEAR, 0.02, 0.02)
    assert np.array_equal(watchdog.hold(0.02), CELL.home)
    watchdog.reset()
    assert watchdog.admit(NEAR, 0.03, 0.03)


def test_nothing_is_sent_on_stale_state(watchdog):
    assert not watchdog.admit(NEAR, 0.2, 0.2)
    assert watchdog.hold(0.2) is None
    assert "silent" in watchdog.fault.cause


def test_a_stall_is_a_fault_even_if_nobody_looked_during_it(watchdog):
    watchdog.measure(CELL.home, 0.3)
    assert "silent" in watchdog.fault.cause
    assert watchdog.hold(0.3) is None


def test_an_arm_that_rests_on_its_target_is_not_blocked(watchdog):
    for now in np.arange(1, 100) * 0.01:
        watchdog.measure(NEAR, now)
        watchdog.check(now)
    assert not watchdog.fault


def test_state_that_is_not_finite_is_not_believed(watchdog):
    assert not watchdog.measure(np.full(7, np.nan), 0.1)
    assert not watchdog.fresh(0.16)
    watchdog.check(0.16)
    assert "not finite" in watchdog.fault.cause
