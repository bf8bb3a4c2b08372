"""Faults that end processes, in an order that lets them share a graph."""

import time

import numpy as np
import pytest
from geometry_msgs.msg import Vector3
from sunrisedds_interfaces.msg import JointPosition, JointQuantity

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import tool_poses
from grasp_interfaces.msg import Action, Health
from grasp_ros import topics

pytestmark = pytest.mark.realtime


def restart(rig, name):
    rig.processes.start(next(node for node in rig.processes.graph.nodes if node.executable == name))
    rig.pause(0.3)
    rig.until(lambda: time.time() - topics.to_seconds(rig.status.header.stamp) < 0.2, 60)
    rig.client.command("reset")
    rig.client.wait_until_ready(60)


@pytest.mark.slow
def test_full_action_into_a_corner_for_a_whole_episode(rig):
    """The test plays the policy. The box's far side comes before the floor does."""
    rig.processes.by_name["policy_server"].kill()
    node = rig.client.node
    act, beat = node.sender(topics.ACTION), node.sender(topics.HEALTH)
    full = {"move": Vector3(x=0.015, y=-0.015, z=-0.006), "turn": Vector3(z=0.06)}
    images = node.listen(topics.IMAGE, lambda image: act(Action(header=image.header, **full)))
    heart = node.create_timer(0.05, lambda: beat(Health(node="policy_server")))
    rig.pause(1)
    rig.start()
    rig.until(lambda: rig.status.outcome, 40)
    node.destroy_subscription(images)
    node.destroy_timer(heart)
    assert rig.status.outcome == "timeout" and not rig.client.truth.halt
    targets = np.array([target for _, target, _ in rig.commands])
    x, _, z = tool_poses(targets, load_cell().limits().chain)[:, :3, 3].T
    assert 0.797 < x.max() < 0.8 and 0.0128 < z.min() < 0.025
    restart(rig, "policy_server")


@pytest.mark.parametrize(
    "node", ["gripper_driver", "zivid_bridge", "policy_server", "sim_twin", "iiwa_bridge"]
)
def test_a_killed_node_gives_a_hold(rig, node):
    rig.get_under_way()
    rig.processes.by_name[node].kill()
    rig.assert_holds(time.time())
    with pytest.raises(GraspError, match=f"{node} ended"):
        rig.processes.check()
    if node != "iiwa_bridge":  # its publisher would linger on /command as a rival
        sent = len(rig.commands)
        restart(rig, node)
        assert len(rig.commands) == sent


def test_the_emulated_cabinet_stops_on_a_limit_or_a_hard_contact(shared_graph):
    """The test takes the bridge's place on the wire."""
    rig = shared_graph
    rig.processes.by_name["iiwa_bridge"].kill()
    command = rig.client.node.sender(topics.Topic(JointPosition, "command"))
    rig.pause(1)
    for halt, a2, a7 in [("joint_limit", 0.88, 2.0), ("table", 1.1, 0.0)]:
        rig.client.place_object(0, (0.6, 0.15, 0.0))
        rig.joints = None
        rig.until(lambda: rig.joints is not None)
        command(JointPosition(position=JointQuantity(a2=a2, a4=-1.3, a6=0.9, a7=a7)))
        rig.until(lambda: rig.client.truth.halt)
        rig.joints = None
        rig.pause(0.3)
        assert (rig.client.truth.halt, rig.joints) == (halt, None)
