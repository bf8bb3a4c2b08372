"""Each stack's names and signs of a stop, spelt as its source has them."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.robot.settings import Arm
from iiwa_bridge.drivers import TrajectoryDriver
from iiwa_bridge.stops import StopMonitor, is_open_loop
from iiwa_bridge.watchdog import ArmWatchdog

IIWA = load_cell()
HOME, NEAR = IIWA.home, IIWA.home + 0.01 * np.eye(7)[0]
PROGRAM = "io_and_status_controller/robot_program_running"
SAFETY = "io_and_status_controller/safety_mode"
SCALING = "speed_scaling_state_broadcaster/speed_scaling"
URDF = """<robot><ros2_control><hardware><plugin>lbr_ros2_control::SystemInterface</plugin>
<param name="open_loop">{}</param></hardware></ros2_control></robot>"""


def cell_on(stack, **keys):
    values = IIWA.arm.model_dump() | {"driver": "ros2_control", "stack": stack} | keys
    return IIWA.model_copy(update={"arm": Arm.model_validate(values)})


def running(stack, **keys):
    monitor = StopMonitor(cell_on(stack, **keys).arm)
    for status in ((PROGRAM, True), (SCALING, 100.0), ("robot_description", URDF.format(False))):
        monitor.note_status(*status)
    assert not monitor.problem
    return monitor


@pytest.mark.parametrize(
    ("cell", "state", "controller"),
    [
        (cell_on("generic"), "joint_states", "joint_trajectory_controller"),
        (cell_on("lbr"), "joint_states", "joint_trajectory_controller"),
        (cell_on("ur"), "joint_states", "scaled_joint_trajectory_controller"),
        (load_cell("ur5e"), "joint_states", "scaled_joint_trajectory_controller"),
        (cell_on("franka"), "franka/joint_states", "panda_arm_controller"),
        (load_cell("panda"), "franka/joint_states", "panda_arm_controller"),
        (cell_on("ur", controller="mine", state_topic="arm/joints"), "arm/joints", "mine"),
    ],
)
def test_topics(cell, state, controller):
    driver = TrajectoryDriver(cell)
    assert (driver.state.name, driver.command.name) == (state, f"{controller}/joint_trajectory")


def test_a_stack_needs_ros2_control():
    with pytest.raises(ValueError, match="stack needs driver: ros2_control"):
        cell_on("lbr", driver="sunrisedds")


@pytest.mark.parametrize(
    ("topic", "value", "cause"),
    [
        (SCALING, 0.0, "speed scaling is 0"),
        (SCALING, np.nan, "speed scaling is 0"),
        (PROGRAM, False, "program is not running"),
        (SAFETY, 3, "a protective stop"),
        (SAFETY, 99, "safety mode 99"),
    ],
)
def test_a_ur_says_why_it_stands(topic, value, cause):
    monitor = running("ur")
    monitor.note_status(SAFETY, 2)
    monitor.note_status(SCALING, 30.0)
    assert not monitor.problem
    monitor.note_status(topic, value)
    assert cause in monitor.problem.cause


def test_a_ur_that_says_nothing_is_only_read():
    arm = cell_on("ur").arm
    assert StopMonitor(arm).problem and not StopMonitor(arm, read_only=True).problem


def test_the_safety_mode_is_read_where_its_type_is_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "ur_dashboard_msgs.msg", SimpleNamespace(SafetyMode=object))
    assert (object, SAFETY, "mode", True) in TrajectoryDriver(cell_on("ur")).statuses


@pytest.mark.parametrize("stack", ["lbr", "generic"])
def test_open_loop_is_refused(stack):
    monitor = StopMonitor(cell_on(stack).arm)
    assert bool(monitor.problem) == (stack == "lbr")
    monitor.note_status("robot_description", URDF.format("True"))
    monitor.note_status("robot_description", "<robot/>")
    assert "open_loop: false" in monitor.problem.remedy
    assert is_open_loop("<robot") is None


@pytest.mark.parametrize(
    ("stack", "keys", "effort", "frozen"),
    [
        ("lbr", {}, 1.0, True),
        ("franka", {}, 1.0, True),
        ("lbr", {"frozen_s": 0}, 1.0, False),
        ("lbr", {}, 0.0, False),
        ("lbr", {}, np.nan, False),
        ("ur", {}, 1.0, False),
    ],
)
def test_a_state_that_repeats_with_its_torques_is_frozen(stack, keys, effort, frozen):
    monitor = running(stack, **keys)
    for at in np.arange(20) * 0.01:
        monitor.note_state(HOME, [effort] * 7, at)
    assert bool(monitor.problem) == frozen
    monitor.note_state(HOME, [1.01] * 7, 0.2)
    assert not monitor.problem


def ready(stack):
    watchdog = ArmWatchdog(cell_on(stack))
    watchdog.measure(HOME, 0.0)
    watchdog.note_stop(None, 0.0)
    return watchdog


def test_a_stop_latches_but_not_before_the_arm_has_been_ready():
    stop, watchdog = StopMonitor(cell_on("ur").arm).problem, ArmWatchdog(cell_on("ur"))
    watchdog.measure(HOME, 0.0)
    watchdog.note_stop(stop, 0.0)
    assert not watchdog.admit(NEAR, 0.0, 0.0) and not watchdog.fault
    for each in (None, stop, None):
        watchdog.note_stop(each, 0.01)
    assert not watchdog.admit(NEAR, 0.02, 0.02) and watchdog.fault.cause == stop.cause
    watchdog.reset()
    assert watchdog.admit(NEAR, 0.03, 0.03)


def test_the_hold_follows_a_paused_arm_until_the_stop_is_cleared():
    watchdog = ready("ur")
    assert watchdog.admit(NEAR, 0.0, 0.0)
    watchdog.note_stop(StopMonitor(cell_on("ur").arm).problem, 0.01)
    assert np.array_equal(watchdog.hold(0.01), HOME) and watchdog.hold(0.01) is None
    watchdog.measure(NEAR, 0.02)
    assert np.array_equal(watchdog.hold(0.02), NEAR)
    watchdog.note_stop(None, 0.03)
    watchdog.measure(HOME, 0.03)
    assert watchdog.hold(0.03) is None


@pytest.mark.parametrize(("stack", "remedy"), [("lbr", "smartPAD"), ("franka", "reflex")])
def test_a_long_silence_at_rest_latches_where_that_is_how_a_stop_shows(stack, remedy):
    watchdog = ready(stack)
    watchdog.measure(HOME, 0.5)
    assert not watchdog.fault
    watchdog.measure(HOME, 2.0)
    assert remedy in watchdog.fault.remedy
