"""The emulated ros2_control stacks, with servos that do exactly as they are told."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_emulator.stack import EmulatedStack
from grasp_sim.randomization.dynamics import draw_dynamics
from grasp_sim.world.worlds import worlds_of

CELL = load_cell()
HOME, STEP = CELL.home, 0.02 * np.eye(7)[0]


class Arm:
    def __init__(self, stack, **keys):
        arm = CELL.arm.model_copy(update={"driver": "ros2_control", "stack": stack} | keys)
        self.faults, self.joints = {}, HOME
        self.stack = EmulatedStack(CELL.model_copy(update={"arm": arm}), self.faults)

    def send(self, target, seconds):
        self.stack.accept(self.joints, target[None], np.array([seconds]))

    def run(self, seconds):
        """Returns how many steps it is from home."""
        self.joints = self.stack.follow(self.joints, round(100 * seconds), False)[-1]
        return (self.joints - HOME)[0] / STEP[0]

    def report(self):
        return self.stack.report(self.joints, False)


@pytest.mark.parametrize(("stack", "lag_s"), [("lbr", 0.095), ("ur", 0.03), ("franka", 0.05)])
def test_it_trails_a_ramp_by_its_lag(stack, lag_s):
    arm = Arm(stack)
    arm.send(HOME + STEP, 2.0)
    assert arm.run(1.0) == pytest.approx((1.0 - lag_s) / 2, abs=0.003)
    assert arm.run(2.0) == pytest.approx(1.0, abs=1e-4)


def test_each_trajectory_starts_from_the_present_state():
    arm = Arm("lbr")
    for _ in range(10):
        arm.send(arm.joints + STEP, 0.1)
        made = arm.run(0.1)
    assert made / 10 == pytest.approx(1 - 0.9 * (1 - 0.9**10), abs=0.002)


def test_it_keeps_the_cabinets_speed():
    arm = Arm("ur")
    arm.send(HOME + 10 * STEP, 0.0)
    assert arm.run(0.1) * STEP[0] == pytest.approx(np.radians(1.7), rel=1e-3)


@pytest.mark.parametrize(
    ("stack", "shows", "resumes"),
    [
        ("lbr", "frozen", False),
        ("franka", "silent", False),
        ("ur", "live", True),
        ("generic", "live", True),
    ],
)
def test_a_stop_shows_and_ends_as_on_that_stack(stack, shows, resumes):
    arm = Arm(stack)
    arm.send(HOME + STEP, 0.5)
    before = arm.run(0.2)
    arm.faults["arm_stopped"] = []
    assert arm.run(1.0) == before
    first, second = arm.report(), arm.report()
    assert (second.joints is None) == (shows == "silent")
    assert np.array_equal(first.efforts, second.efforts) == (shows == "frozen")
    arm.faults.clear()
    assert arm.run(2.0) == pytest.approx(1.0 if resumes else before, abs=1e-3)


def test_open_loop_does_not_report_where_the_arm_is():
    arm = Arm("lbr")
    arm.faults["arm_open_loop"] = []
    assert arm.stack.report(HOME + STEP, False).joints == pytest.approx(HOME)


@pytest.mark.parametrize("stack", ["lbr", "ur", "franka"])
def test_training_for_a_cell_moves_its_arm_as_that_stack_does(stack):
    emulated, one = Arm(stack), np.zeros(1, int)
    arm = CELL.arm.model_copy(update={"driver": "ros2_control", "stack": stack})
    worlds = worlds_of(CELL)(CELL.model_copy(update={"arm": arm}), 1)
    worlds.reset(one, draw_dynamics(CELL, np.random.default_rng(0), 1, spread=0))
    for sign in (1, 1, 1, -1, 0, 1):
        emulated.send(emulated.joints + sign * STEP / 2, 0.1)
        worlds.targets[0] = worlds.joints[0] + sign * STEP / 2
        emulated.run(0.1)
        worlds.advance(one, 10)
        assert worlds.joints[0] == pytest.approx(emulated.joints, abs=1e-6)
