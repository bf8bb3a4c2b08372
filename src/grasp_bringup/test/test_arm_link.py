"""The link with its relay, against a driver in this process."""

import os
import time

import pytest
import rclpy
from rclpy.context import Context
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from grasp_bringup.isolation import PrivateDomain
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from iiwa_bridge.link import ArmLink

JOINT_NAMES = tuple(f"lbr_A{joint}" for joint in range(1, 8))

pytestmark = pytest.mark.realtime

CELL = load_cell()
CELL = CELL.model_copy(update={"arm": CELL.arm.model_copy(update={"driver": "ros2_control"})})


@pytest.fixture
def driver(monkeypatch):
    domain, context = PrivateDomain(), Context()
    for name, value in domain.environment(os.environ).items():
        monkeypatch.setenv(name, value)
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node, link = Node("driver", context=context), ArmLink(CELL, domain.id, {}, read_only=True)
    yield node, link
    link.close()
    node.destroy_node()
    rclpy.shutdown(context=context, uninstall_handlers=False)
    domain.release()


def first_heard(link, publisher, *messages):
    heard, deadline = [], time.monotonic() + 20
    while not heard and time.monotonic() < deadline:
        for message in messages:
            publisher.publish(message)
            link.poll(0.02, lambda state, _: heard.append(state))
    for _ in range(5):  # what is still on its way
        link.poll(0.02, lambda *_: None)
    return heard[0]


def test_states_that_cannot_be_used_are_named_and_are_not_silence(driver):
    node, link = driver
    states, home = node.create_publisher(JointState, "joint_states", 1), CELL.home.tolist()
    fingers = JointState(name=["finger_joint"], position=[0.0])
    others = JointState(name=[f"iiwa_joint_{i}" for i in range(1, 8)], position=home)
    problem = str(first_heard(link, states, fingers, others))
    assert "arrive" in problem and "iiwa_joint_1" in problem and "lbr_A1" in problem
    ours = JointState(name=JOINT_NAMES, position=home)
    assert first_heard(link, states, fingers, ours) == pytest.approx(home)


def test_another_type_on_the_state_topic_is_named(driver):
    node, link = driver
    node.create_publisher(String, "joint_states", 1)
    for _ in range(200):
        if "carries" not in link.silence.cause:
            link.poll(0.1, print)
    assert link.silence.cause == "/joint_states carries std_msgs/msg/String, not JointState"


def test_dds_settings_that_cannot_work_end_the_link_with_a_message():
    link = ArmLink(CELL, 0, {"RMW_IMPLEMENTATION": "none"}, read_only=True)
    with pytest.raises(GraspError, match="RMW_IMPLEMENTATION"):
        for _ in range(200):
            link.poll(0.1, print)
            link.require_relay()
    link.close()
