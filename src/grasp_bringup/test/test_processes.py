"""Faults that end processes, so each needs a graph of its own."""

import os
import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import Vector3

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.kinematics import tool_poses
from grasp_interfaces.msg import Action, Health
from grasp_ros import topics


@pytest.mark.parametrize(
    "node", ["sim_twin", "iiwa_bridge", "gripper_driver", "zivid_bridge", "policy_server"]
)
def test_a_killed_node_gives_a_hold(start_graph, cell_file, node):
    rig = start_graph(cell=cell_file())
    rig.get_under_way()
    rig.processes.by_name[node].kill()
    rig.assert_holds(time.time())
    with pytest.raises(GraspError, match=f"{node} ended"):
        rig.processes.check()


def test_ctrl_c_stops_the_arm_where_it_is(start_graph, cell_file):
    rig = start_graph(cell=cell_file())
    rig.get_under_way()
    for process in rig.processes.by_name.values():
        process.send_signal(signal.SIGINT)
    rig.assert_holds(time.time())
    assert rig.commands[-1][2].max() < 0.25
    assert [process.wait(10) for process in rig.processes.by_name.values()] == [0] * len(
        rig.processes.by_name
    )


def test_full_action_into_a_corner_for_a_whole_episode(start_graph, cell_file):
    corner = {"min_m": (0.59, -0.16, -0.1), "max_m": (0.71, 0.16, 0.3)}
    rig = start_graph(cell=cell_file(workspace=corner))
    rig.processes.by_name["policy_server"].kill()
    act, beat = rig.client.node.sender(topics.ACTION), rig.client.node.sender(topics.HEALTH)
    full = {"move": Vector3(x=0.015, y=-0.015, z=-0.015), "turn": Vector3(z=0.06)}
    rig.client.node.listen(topics.IMAGE, lambda image: act(Action(header=image.header, **full)))
    rig.client.node.create_timer(0.05, lambda: beat(Health(node="policy_server")))
    rig.pause(1)
    rig.start()
    rig.until(lambda: rig.status.outcome, 40)
    assert rig.status.outcome == "timeout" and not rig.client.truth.halt
    points = tool_poses(
        np.array([target for _, target, _ in rig.commands]), load_cell().limits().tool
    )
    assert (
        points[:, 0, 3].max() == pytest.approx(0.709, abs=5e-4) and points[:, 2, 3].min() > 0.0128
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_grasp_up_lifts_on_loopback_and_leaves_no_process(ending, cell_file, tmp_path):
    """Whatever the shell says: here domain 0, discovery on the subnet and another middleware."""
    shell = {
        "ROS_DOMAIN_ID": "0",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "RMW_IMPLEMENTATION": "none",
    }
    shell |= {
        "CYCLONEDDS_URI": "/no/such/file",
        "ROS_DISCOVERY_SERVER": "127.0.0.1:1",
        "TMPDIR": str(tmp_path),
    }
    command = [
        "grasp",
        "up",
        "sim_only",
        "page:=127.0.0.1:0",
        f"record:={tmp_path}/bags",
        "--cell",
        cell_file(),
    ]
    with subprocess.Popen(command, env=os.environ | shell, stderr=subprocess.PIPE, text=True) as up:
        try:
            said = ""
            while not re.search("holding: |fault|error", said) and (line := up.stderr.readline()):
                said += line
            assert "holding: lifted" in said, said
            domain = int(re.search(r"ROS_DOMAIN_ID=(\d+).*grasp trial --attach", said)[1])
            children = psutil.Process(up.pid).children(recursive=True)
            sockets = [each for child in children for each in child.net_connections("inet")]
            assert domain > 200 and len(sockets) > 10
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        finally:
            up.send_signal(ending)
        up.communicate(timeout=30)
    deadline = time.time() + 5
    while time.time() < deadline and (left := [child for child in children if alive(child)]):
        time.sleep(0.1)
    assert not left
    assert (tmp_path / "bags/episode_0001/metadata.yaml").exists()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
