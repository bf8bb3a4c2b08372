"""The fault table of docs/safety.md, through one running graph and judged on the wire."""

import os
import re
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from std_srvs.srv import Trigger

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy_card import find_policy, load_card
from grasp_core.robot.kinematics import tool_pose
from grasp_experiments.graph_cell import GraphCell
from grasp_experiments.trials.scorers import PausedError
from grasp_interfaces.msg import Action, GripperCommand
from grasp_ros import topics

JOINT_NAMES = tuple(f"lbr_A{joint}" for joint in range(1, 8))

pytestmark = pytest.mark.realtime

CELL = load_cell()
NODES = ["sim_twin", "iiwa_bridge", "gripper_driver", "zivid_bridge", "policy_server"]

ARM = os.environ.get("GRASP_TEST_ARM", "sunrisedds")
MODBUS = os.environ.get("GRASP_TEST_GRIPPER", "modbus") == "modbus"
modbus_only = pytest.mark.skipif(not MODBUS, reason="an action server does not show it")
STACK_FAULTS = [
    ("arm_no_force", "arm: .*(no force on|force readings have stopped)"),
    ("arm_force_nan", "arm: the force on .* is not a finite number"),
]
MODBUS_FAULTS = [
    ("gripper_silent", "gripper: no valid reply from slave 9"),
    ("gripper_other_id", "gripper: no valid reply.*slave_id"),
    ("gripper_bad_crc", "gripper: no valid reply"),
    ("gripper_half_frame", "gripper: no valid reply"),
]
STOPS = {"lbr": "arm: .*(frozen|stopped)", "ur": "arm: its speed scaling is 0"}


@contextmanager
def switched(rig, name, *values):
    rig.client.set_fault(name, True, values)
    try:
        yield time.time()
    finally:
        rig.client.set_fault(name, False)


def assert_fault(rig, message):
    """It names the device, the cause and a next step, and stays although its cause has gone."""
    rig.until(lambda: rig.status.phase == "fault", 2)
    assert re.match(message, rig.status.reason) and re.search("[;.] ", rig.status.reason)
    sent = len(rig.commands)
    with pytest.raises(GraspError, match="reset first"):
        rig.client.command("start")
    rig.client.command("reset")
    rig.pause(0.25)
    assert len(rig.commands) == sent


def publisher(rig, topic):
    made = rig.client.node.create_publisher(topic.kind, topic.name, 1)
    rig.until(lambda: made.get_subscription_count())
    rig.pause(0.1)
    return made


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("arm_silent", "arm: .*(silent|stopped)"),
        ("arm_blocked", "arm: it does not follow"),
        ("arm_rival", "arm: another publisher is on .*/(command|joint_trajectory)"),
        *(
            []
            if ARM == "sunrisedds"
            else [*STACK_FAULTS, ("arm_stopped", STOPS.get(ARM, "arm: .*(silent|stopped)"))]
        ),
        ("camera_failing", "camera: the capture failed"),
        ("camera_frozen", "camera: its image is frozen"),
        ("camera_black", "camera: its image is black"),
        ("camera_size", "camera: its frames are 972×600"),
        ("camera_encoding", "camera: .*'mono8'"),
        *(MODBUS_FAULTS if MODBUS else [("gripper_silent", "gripper: no position of robotiq_85")]),
    ],
)
def test_a_device_fault_gives_a_hold(rig, fault, message):
    rig.get_under_way()
    with switched(rig, fault) as visible_at:
        if fault.startswith("camera"):  # it shows when the next frame is due
            rig.pause(0.25)
            visible_at = rig.image_at + 0.1
        rig.assert_holds(visible_at)
    assert_fault(rig, message)


def test_a_stall_of_300_ms_is_a_fault_and_nothing_is_sent_into_it(rig):
    rig.get_under_way()
    with switched(rig, "arm_silent") as silent_at:
        rig.pause(0.3)
    rig.assert_holds(silent_at)
    assert rig.commands[-1][0] < silent_at + 0.17
    assert_fault(rig, "arm: .*(silent|stopped)")


@pytest.mark.parametrize("silent_first", [True, False])
def test_an_arm_that_turns_up_elsewhere_goes_on_from_there(rig, silent_first):
    rig.get_under_way()
    rig.client.set_fault("arm_silent", silent_first)
    rig.pause(0.3 * silent_first)
    elsewhere = rig.joints - 0.2 * np.eye(7)[0]
    rig.client.set_fault("arm_at", True, tuple(elsewhere))
    rig.client.set_fault("arm_silent", False)
    rig.pause(0.3)
    assert_fault(rig, "arm: .*(silent|stopped)" if silent_first else "arm: joint 1 jumped")
    assert rig.joints == pytest.approx(elsewhere, abs=0.01)
    rig.commands.clear()
    rig.go_home()
    assert max(lead.max() for _, _, lead in rig.commands) < 0.8


def put_arm(rig, joints):
    rig.client.place_object(0, (0.6, -0.14, 0.0))
    rig.client.set_fault("arm_at", True, tuple(joints))
    rig.pause(0.2)
    rig.client.command("reset")
    rig.client.wait_until_ready(2)


def test_an_arm_far_from_home_comes_home_gently(rig):
    put_arm(rig, CELL.home + np.array([0.6, -0.4, 0.3, -0.3, 0.3, 0.3, -0.8]))
    rig.go_home()
    assert rig.joints == pytest.approx(CELL.home, abs=1e-3) and not rig.client.truth.halt
    assert max(lead.max() for _, _, lead in rig.commands) < 0.8


def test_an_arm_low_over_the_table_rises_before_it_travels(rig):
    put_arm(rig, (0.15, 0.97, 0, -1.3, 0, 0.87, 0))
    rig.go_home()
    points = np.array(
        [tool_pose(target, CELL.limits().chain)[:3, 3] for _, target, _ in rig.commands]
    )
    assert points[0, 2] < 0.03
    assert points[np.abs(points[:, 1] - points[0, 1]) > 0.003, 2].min() > 0.06


def test_an_arm_low_beside_the_table_is_not_moved(rig):
    put_arm(rig, (1.4, 1.15, 0, -1.3, 0, 0.7, 0))
    rig.client.command("home")
    assert_fault(rig, "arm: the gripper is lower than the table top; jog")
    assert not rig.commands and not rig.client.truth.halt
    put_arm(rig, CELL.home)


@pytest.mark.parametrize(("service", "seconds"), [("capture_2d", 0.08), ("capture", 0.5)])
def test_a_capture_takes_its_time(rig, service, seconds):
    client = rig.client.node.create_client(Trigger, service)
    rig.until(client.service_is_ready)
    called_at, call = time.time(), client.call_async(Trigger.Request())
    rig.until(call.done)
    assert call.result().success and time.time() - called_at >= seconds


def test_a_slow_camera_is_tolerated(rig):
    with switched(rig, "camera_slow"):
        rig.lift()
    assert 7 < rig.status.rate_hz < 8.1


@modbus_only
@pytest.mark.parametrize("code", [0x05, 0x07, 0x08, 0x0A, 0x0B, 0x0C, 0x0D, 0x0E, 0x0F, 0xC0])
def test_a_gripper_fault_code_gives_a_hold(rig, code):
    rig.get_under_way()
    with switched(rig, "gripper_fault", float(code)) as visible_at:
        rig.assert_holds(visible_at)
    assert_fault(rig, f"gripper: .*fault 0x{code if code < 16 else code >> 4:0{1 + (code < 16)}X}")


@modbus_only
def test_the_grippers_idle_link_code_is_harmless(rig):
    rig.get_under_way()
    with switched(rig, "gripper_fault", 9.0):
        rig.until(lambda: rig.status.decisions > 7 or rig.status.outcome)
    assert rig.status.phase == "running"


@modbus_only
def test_a_replugged_gripper_keeps_its_object_until_activation_is_confirmed(rig):
    rig.start((0.66, 0.03, 0.3))
    rig.until(lambda: rig.gripper.holding and rig.client.truth.scene[10] > 0.035)
    with switched(rig, "gripper_unplugged") as visible_at:
        rig.assert_holds(visible_at)
    assert_fault(rig, "gripper: cannot use")
    rig.until(lambda: "activate_gripper" in rig.status.reason)
    with pytest.raises(GraspError, match="no longer activated"):
        rig.client.command("start")
    assert GripperCommand.ACTIVATE not in rig.grips and rig.client.truth.scene[10] > 0.035
    rig.client.command("activate_gripper")
    rig.until(lambda: rig.gripper.activated and not rig.gripper.moving)
    assert rig.client.truth.scene[10] < 0.025


def test_an_unnoticed_drop_is_found_by_the_second_grip(rig):
    rig.start((0.66, 0.03, 0.3))
    rig.until(lambda: rig.status.reason == "confirming the lift")
    rig.client.set_fault("drop")
    rig.pause(0.3)
    assert rig.gripper.holding
    rig.until(lambda: not rig.gripper.holding and not rig.gripper.moving)
    rig.assert_holds(time.time())
    assert_fault(rig, "gripper: the object was dropped")
    assert not rig.client.truth.lifted


def test_with_no_cube_the_arm_rises_and_the_episode_says_so(rig):
    rig.start((5.0, 5.0, 0.0))
    rig.until(lambda: rig.status.outcome)
    assert rig.status.outcome == "no_object" and "put one in the pick area" in rig.status.reason
    heights = [tool_pose(target, CELL.limits().chain)[2, 3] for _, target, _ in rig.commands]
    assert min(heights) > heights[0] - 0.01 and heights[-1] > heights[0] + 0.02
    assert GripperCommand.CLOSE not in rig.grips and not rig.client.truth.halt


def test_homing_lowers_a_lifted_cube_and_a_jam_is_no_release(rig):
    rig.lift()
    with switched(rig, "gripper_jammed"):
        rig.client.command("home")
        rig.until(lambda: rig.status.phase == "fault")
        rig.assert_holds(time.time())
    assert rig.status.holding and rig.status.reason.startswith("gripper: it jammed")
    assert 0.03 < rig.client.truth.scene[10] < 0.065 and not rig.client.truth.halt
    rig.client.command("release")
    rig.until(lambda: "has passed" in rig.status.reason and not rig.gripper.moving)
    rig.pause(0.2)
    assert not rig.status.holding and rig.client.truth.scene[10] < 0.025


def test_home_after_an_unnoticed_drop_stays_off_the_cube(rig):
    rig.lift()
    rig.client.set_fault("drop")
    rig.go_home()
    assert not rig.client.truth.halt


def test_a_stop_while_the_fingers_close_is_no_fault(rig):
    rig.start((0.66, 0.03, 0.3))
    rig.until(lambda: rig.gripper.closing)
    rig.client.command("stop")
    rig.until(lambda: rig.gripper.holding)
    rig.go_home()


@pytest.mark.parametrize(
    ("move", "age_s", "message"),
    [
        (np.nan, 0, "not a finite number"),
        (5.0, 0, "larger than"),
        (0.0, 0.25, "repeated"),
        (0.0, -9, "stale"),
    ],
)
def test_a_bad_action_gives_a_hold(rig, move, age_s, message):
    actions = publisher(rig, topics.ACTION)
    rig.get_under_way()
    action, sent_at = Action(move=Vector3(x=move)), time.time()
    action.header.stamp = topics.to_stamp(sent_at - age_s)
    for _ in range(2):  # the queue holds one, and the policy's own may push it out
        actions.publish(action)
        rig.pause(0.03)
    rig.assert_holds(sent_at)
    assert_fault(rig, f"policy: an action .*{message}")
    rig.client.node.destroy_publisher(actions)


@pytest.mark.parametrize(
    ("offset", "age_s", "names", "message"),
    [
        (np.nan, 0, JOINT_NAMES, "not a finite number"),
        (0.5, 0, JOINT_NAMES, "too far ahead"),
        (0.0, 0.2, JOINT_NAMES, "repeated"),
        (0.0, -9, JOINT_NAMES, "stale"),
        (0.0, 0, JOINT_NAMES[::-1], "too far ahead"),
        (0.0, 0, tuple("abcdefg"), "does not name"),
    ],
    ids=["nan", "huge", "repeated", "stale", "shuffled", "unknown"],
)
def test_a_bad_target_never_reaches_the_wire(rig, offset, age_s, names, message):
    targets = publisher(rig, topics.TARGET)
    rig.get_under_way()
    sent_at = time.time()
    for _ in range(2):
        targets.publish(
            topics.joint_state(topics.to_stamp(time.time() - age_s), rig.joints + offset, names)
        )
        rig.pause(0.03)
    rig.assert_holds(sent_at)
    assert_fault(rig, f"arm: a joint target .*{message}")
    rig.client.node.destroy_publisher(targets)


@pytest.mark.parametrize("node", NODES)
def test_a_frozen_node_gives_a_hold(rig, node):
    rig.get_under_way()
    rig.processes.by_name[node].send_signal(signal.SIGSTOP)
    try:
        rig.assert_holds(time.time())
        sent = len(rig.commands)
    finally:
        rig.processes.by_name[node].send_signal(signal.SIGCONT)
    rig.pause(0.5)
    # On waking, the bridge may only repeat where the arm is.
    assert all(lead.max() < 0.01 for _, _, lead in rig.commands[sent:])
    assert "reset" in rig.status.reason and "restart" not in rig.status.reason
    assert_fault(rig, f"software: {node} fell silent")


def test_a_command_that_waited_in_a_frozen_twin_expires_and_a_stop_does_not(rig):
    twin, stops = rig.processes.by_name["sim_twin"], rig.status.stops
    services = [rig.client.node.create_client(Trigger, f"sim_twin/{n}") for n in ("stop", "start")]
    rig.until(lambda: all(each.service_is_ready() for each in services))
    twin.send_signal(signal.SIGSTOP)
    stop, start = calls = [each.call_async(Trigger.Request()) for each in services]
    rig.pause(1.2)
    twin.send_signal(signal.SIGCONT)
    rig.until(lambda: all(call.done() for call in calls))
    rig.pause(0.3)
    assert stop.result().success and rig.status.stops == stops + 1
    assert "send it again" in start.result().message and rig.status.phase == "idle"


def test_fine_tuning_heeds_a_stop_that_came_while_idle(rig):
    bench = GraphCell(rig.client, load_card("lift"))
    button = rig.client.node.create_client(Trigger, "sim_twin/stop")
    rig.until(button.service_is_ready)
    rig.until(button.call_async(Trigger.Request()).done)
    with pytest.raises(PausedError):
        bench.attempt(find_policy("lift"))
    assert rig.status.phase == "idle" and not rig.commands


def test_ctrl_c_stops_the_arm_where_it_is(rig):
    """Last, because it ends the graph."""
    rig.get_under_way()
    processes = dict(rig.processes.by_name)  # the graph starts a camera driver again
    for process in processes.values():
        process.send_signal(signal.SIGINT)
    rig.assert_holds(time.time())
    assert rig.commands[-1][2].max() < 0.25
    # 1 is a node that cut its own teardown short; none may be left, or die of the signal.
    endings = {name: process.wait(10) for name, process in processes.items()}
    assert endings.pop("zivid_camera") in (0, 1, 134)  # its camera may end in mid-capture
    assert set(endings.values()) <= {0, 1}
