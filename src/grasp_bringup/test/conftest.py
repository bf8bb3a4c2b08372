"""A running graph, and a tap on the wire between its bridge and the arm."""

import os
import shutil
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from sunrisedds_interfaces.msg import JointPosition
from trajectory_msgs.msg import JointTrajectory

from grasp_bringup.graph import Graph
from grasp_bringup.options import read_options
from grasp_bringup.processes import Processes
from grasp_core.cell import Cell, load_cell
from grasp_core.files.settings import write_yaml
from grasp_core.robot import stacks
from grasp_ros import topics
from grasp_ros.client import Client

HOLD_S = 0.3
STEP_RAD = np.radians([17, 17, 20, 15, 26, 27, 27]) / 10
FAR_CORNER = (0.61, 0.14, 0.7)  # the arm is under way for two seconds
# What the shared graph runs on; see "Faults" in docs/safety.md.
ARM = os.environ.get("GRASP_TEST_ARM", "sunrisedds")
GRIPPER = os.environ.get("GRASP_TEST_GRIPPER", "modbus")
SETTLE_S = 0.6 if ARM == "lbr" else 0.3  # its filter eases the arm back to where it was held


class Rig:
    def __init__(self, processes, client):
        self.processes, self.client = processes, client
        self.commands, self.joints, self.gripper = [], None, None
        self.grips, self.image_at = [], 0.0
        client.node.listen(topics.Topic(JointPosition, "state"), self._on_state)
        client.node.listen(topics.Topic(JointPosition, "command", 50), self._on_command)
        client.node.listen(topics.GRIPPER_STATE, lambda state: setattr(self, "gripper", state))
        client.node.listen(topics.GRIPPER_COMMAND, lambda grip: self.grips.append(grip.command))
        client.node.listen(topics.IMAGE, lambda _: setattr(self, "image_at", time.time()))

    def tap_stack(self, cell):
        arm, names = cell.arm, cell.robot.joint_names

        def on_state(state):
            joints = topics.arm_joints(state.name, state.position, names)
            if joints is not None and not state.header.frame_id:  # the bridge marks its own
                self.joints = joints

        commands = f"{arm.namespace}/{stacks.command_topic(arm, names)}"
        listen = self.client.node.listen
        listen(topics.Topic(JointState, f"{arm.namespace}/{stacks.state_topic(arm)}", 10), on_state)
        listen(
            topics.Topic(JointTrajectory, commands, 50),
            lambda sent: self._note_target(np.array(sent.points[0].positions)),
        )

    def _on_state(self, message):
        self.joints = np.array([getattr(message.position, f"a{i}") for i in range(1, 8)])

    def _on_command(self, message):
        self._note_target(np.array([getattr(message.position, f"a{i}") for i in range(1, 8)]))

    def _note_target(self, target):
        if self.joints is not None:
            self.commands.append((time.time(), target, np.abs(target - self.joints) / STEP_RAD))

    @property
    def status(self):
        return self.client.status

    def until(self, done, timeout_s=30):
        assert self.client.wait(done, timeout_s), self.status

    def listen(self, topic, callback):
        """Returns once the topic's publisher knows of it, so that no later message is missed."""
        subscription = self.client.node.listen(topic, callback)
        self.until(subscription.get_publisher_count)
        self.pause(0.2)  # the publisher's side of the match cannot be seen from here
        return subscription

    def pause(self, seconds):
        self.client.wait(lambda: False, seconds)

    def go_home(self):
        self.client.command("stop")
        self.client.command("reset")
        self.client.wait_until_ready(10)
        self.client.command("home")
        self.until(lambda: self.status.phase != "homing")
        assert self.status.reason == "at home"

    def start(self, place=FAR_CORNER):
        self.client.place_object(0, place)
        self.client.command("start")

    def get_under_way(self):
        self.start()
        self.until(lambda: self.status.decisions >= 3)
        assert self.status.phase == "running" and self.commands

    def lift(self):
        self.start((0.66, 0.03, 0.3))
        self.until(lambda: self.status.outcome, 90)
        self.pause(0.2)
        assert self.status.outcome == "lifted", self.status
        assert self.client.truth.lifted and not self.client.truth.halt

    def assert_holds(self, visible_at):
        """The wire falls silent within 300 ms, never far ahead of the arm, and the arm stops."""
        self.pause(visible_at + HOLD_S + SETTLE_S - time.time())
        rest = self.joints
        self.pause(0.15)
        assert self.commands[-1][0] - visible_at <= HOLD_S
        assert max(lead.max() for _, _, lead in self.commands) <= 2
        assert self.joints == pytest.approx(rest, abs=1e-4)


@contextmanager
def running(folder, ready=True, name="sim_only", **options):
    graph = Graph(read_options(name, {"page": "off", "autostart": False} | options))
    with Processes(graph, folder / "graph.log") as processes, Client(graph.environment) as client:
        try:
            if ready:
                client.wait_until_ready(120)
            yield Rig(processes, client)
        finally:
            print((folder / "graph.log").read_text())


@pytest.fixture(scope="session")
def run_graph():
    return running


@pytest.fixture
def start_graph(tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running(tmp_path, **options))


@pytest.fixture(scope="module")
def shared_graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    cell = "" if (ARM, GRIPPER) == ("sunrisedds", "modbus") else cell_on_other_drivers(folder)
    with running(folder, cell=cell) as rig:
        if ARM != "sunrisedds":
            rig.tap_stack(load_cell(cell))
        yield rig


def cell_on_other_drivers(folder):
    """The default robot, which the shipped policy fits, behind ARM and GRIPPER."""
    arm, gripper = {}, {}
    if ARM != "sunrisedds":
        arm = {"driver": "ros2_control", "stack": ARM, "namespace": "/lbr" if ARM == "lbr" else ""}
    if GRIPPER != "modbus":
        model = shutil.copytree(load_cell().robot.gripper.folder, folder / "gripper") / "model.yaml"
        model.write_text(model.read_text().replace("kind: gripper_controller", f"kind: {GRIPPER}"))
        gripper = {"driver": "action", "model": str(model.parent)}
    return write_cell(folder / "cell.yaml", arm=arm, gripper=gripper)


def write_cell(path, **groups):
    values = load_cell().model_dump()
    values["gripper"]["activation_s"] = 0.5
    for group, changes in groups.items():
        values[group] |= changes
    write_yaml(Cell.model_validate(values), path)
    return str(path)


@pytest.fixture
def rig(shared_graph):
    shared_graph.go_home()
    shared_graph.commands.clear()
    shared_graph.grips.clear()
    return shared_graph


@pytest.fixture
def cell_file(tmp_path):
    return lambda name="cell.yaml", **groups: write_cell(tmp_path / name, **groups)
