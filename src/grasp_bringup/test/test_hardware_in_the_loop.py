"""A second emulated world, in a loopback domain of its own, stands in for the real devices."""

import itertools
import json
import os
import socket
from pathlib import Path

import numpy as np
import pytest

from grasp_bringup.graph import Graph
from grasp_bringup.isolation import PrivateDomain
from grasp_bringup.options import DEVICES, read_options
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import write_yaml
from grasp_core.policy_card import load_card
from grasp_emulator.plant import PlantProcess, Wiring
from grasp_experiments.graph_cell import GraphCell
from grasp_ros import topics

pytestmark = pytest.mark.realtime

CELL = load_cell()
CONFIRMED = {"collision_stop_confirmed": True, "load_data_confirmed": True}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    domain = PrivateDomain()
    for name, value in domain.environment(os.environ).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    plant = PlantProcess().start(Wiring(CELL, "mujoco", domain.id, tmp_path / "tty"))
    plant.call("place", 0, [0.6, -0.15, 0.0])
    plant.arm = {"dds_domain": domain.id}
    yield plant
    plant.close()
    domain.release()


@pytest.mark.parametrize(
    "mix", list(itertools.product(["real", "emulated"], repeat=3)), ids="-".join
)
def test_every_mix_makes_a_graph_or_is_refused(mix):
    given = dict(zip(DEVICES, mix, strict=True))
    if mix == ("real", "emulated", "real"):
        with pytest.raises(GraspError, match="need the real gripper"):
            read_options("sim_only", given)
        return
    graph = Graph(read_options("sim_only", given))
    graph.close()
    nodes = {node.executable: node.parameters for node in graph.nodes}
    assert nodes["sim_twin"]["autostart"] == ("real" not in mix)
    assert nodes["iiwa_bridge"]["emulated"] == (mix[0] == "emulated")
    assert ("grasp_emulator" in nodes) == ("emulated" in mix)


def test_the_graph_stays_on_loopback_and_the_arms_link_keeps_the_shells_settings(monkeypatch):
    own = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", "CYCLONEDDS_URI": "file:///lab.xml"}
    for name, value in own.items():
        monkeypatch.setenv(name, value)
    for name, given in (("real", {}), ("sim_only", {"arm": "real"})):
        graph = Graph(read_options(name, given))
        graph.close()
        for node in graph.nodes:
            assert (
                "127.0.0.1" in Path(node.environment["FASTRTPS_DEFAULT_PROFILES_FILE"]).read_text()
            )
            assert node.environment["RMW_IMPLEMENTATION"] == "rmw_fastrtps_cpp"
        bridge = next(node for node in graph.nodes if node.executable == "iiwa_bridge")
        link = bridge.environment | json.loads(bridge.parameters["link_environment"])
        assert own.items() <= link.items() and link["FASTRTPS_DEFAULT_PROFILES_FILE"] is None
    graph = Graph(read_options("real", {"network": "lan"}))
    graph.close()
    assert all(own.items() <= node.environment.items() for node in graph.nodes)
    with pytest.raises(GraspError, match="emulators stay on this machine"):
        read_options("sim_only", {"network": "lan"})


def test_a_real_hand_is_looked_for_outside_the_graph_and_never_on_modbus(tmp_path):
    graph = Graph(read_options("real", {"cell": "panda", "policy": "none"}))
    graph.close()
    given = next(node.parameters for node in graph.nodes if node.executable == "gripper_driver")
    assert not given["emulated"]
    assert json.loads(given["link_environment"])["FASTRTPS_DEFAULT_PROFILES_FILE"] is None
    cell = load_cell("panda")
    gripper = cell.gripper.model_copy(update={"driver": "modbus", "action": ""})
    write_yaml(cell.model_copy(update={"gripper": gripper}), tmp_path / "cell.yaml")
    with pytest.raises(GraspError, match=r"set gripper\.driver: action"):
        Graph(read_options("real", {"cell": str(tmp_path / "cell.yaml"), "policy": "none"}))


def test_autostart_is_refused_with_a_real_device():
    with pytest.raises(GraspError, match="autostart"):
        read_options("real", {"autostart": "true"})


def test_a_private_domain_avoids_those_in_use():
    first = PrivateDomain()
    second = PrivateDomain()
    second.release()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
        stranger.bind(("127.0.0.1", 7410 + 250 * second.id))
        third = PrivateDomain()
    first.release()
    third.release()
    assert len({first.id, second.id, third.id}) == 3


@pytest.mark.slow
def test_a_real_arm_rehearses_on_a_virtual_cube(lab, start_graph, cell_file):
    rig = start_graph(cell=cell_file(arm=lab.arm | CONFIRMED), arm="real")
    assert rig.joints is None  # the cabinet is not in the graph's domain
    rig.lift()
    real = lab.call("truth")
    assert real["scene"][:7] == pytest.approx(rig.client.truth.scene[:7], abs=1e-3)
    assert np.abs(real["scene"][:7] - CELL.home).max() > 0.05 and not real["halt"]


def test_an_unconfirmed_real_arm_does_not_move(lab, start_graph, cell_file):
    rig = start_graph(cell=cell_file(arm=lab.arm), arm="real", ready=False)
    rig.until(lambda: "collision_stop_confirmed" in rig.status.reason, 60)
    for command in ("start", "home"):
        with pytest.raises(GraspError, match="load_data_confirmed"):
            rig.client.command(command)
    assert lab.call("state") == pytest.approx(CELL.home)


def test_shadow_mode_shows_targets_and_moves_nothing(lab, start_graph, cell_file, tmp_path):
    cell = cell_file(arm=lab.arm, gripper={"port": str(tmp_path / "tty")})
    rig, targets = start_graph(cell=cell, arm="real", gripper="real", shadow=True), []
    rig.listen(topics.TARGET, targets.append)
    rig.start()
    rig.until(lambda: len(targets) > 10)
    assert targets[-1].position[0] > 0.005  # toward the cube, which lies to the left
    assert lab.call("state") == pytest.approx(CELL.home) and not rig.gripper.activated


def test_a_real_gripper_is_activated_only_on_start(lab, start_graph, cell_file, tmp_path):
    rig = start_graph(
        cell=cell_file(gripper={"port": str(tmp_path / "tty"), "activation_s": 2}), gripper="real"
    )
    rig.pause(0.5)
    with pytest.raises(GraspError, match="guarded_automatic_confirmed"):
        GraphCell(rig.client, load_card("lift"))
    assert not rig.gripper.activated
    rig.start((0.66, 0.0, 0.0))
    rig.until(lambda: rig.gripper.closing and lab.call("truth")["scene"][7] < 0.06)
    assert rig.gripper.activated


def test_the_real_graph_names_each_missing_device(lab, start_graph, cell_file, tmp_path):
    lab.call("set_fault", "arm_silent", True, [])
    cell = cell_file(
        arm=lab.arm, gripper={"port": str(tmp_path / "nothing")}, camera={"stream_topic": "/none"}
    )
    rig, said = start_graph(cell=cell, ready=False, **dict.fromkeys(DEVICES, "real")), {}
    rig.listen(
        topics.DIAGNOSTICS,
        lambda report: said.update({each.name: each.message for each in report.status}),
    )
    rig.until(lambda: len(said) == 5, 60)
    assert said["iiwa_bridge"].startswith("arm: nothing on /state")
    assert said["gripper_driver"].startswith(f"gripper: cannot use {tmp_path}/nothing")
    assert said["zivid_bridge"].startswith("camera: no frames")


@pytest.mark.parametrize(
    ("stack", "namespace", "stop", "unready", "remedy"),
    [
        ("lbr", "/lbr", "its state is frozen", "arm_open_loop", "set open_loop: false"),
        ("ur", "", "its speed scaling is 0", "arm_no_program", "play the program"),
    ],
    ids=["lbr", "ur"],
)
def test_a_stack_lifts_and_stops_with_a_streaming_camera_in_linear_light(
    start_graph, cell_file, stack, namespace, stop, unready, remedy
):
    arm = {"driver": "ros2_control", "stack": stack, "namespace": namespace}
    camera = {"stream_topic": "/image", "colour_space": "linear_rgb"}
    gripper = {"driver": "action" if stack == "ur" else "modbus"}
    rig = start_graph(cell=cell_file(arm=arm, camera=camera, gripper=gripper))
    forces = []
    rig.client.node.listen(topics.FORCE, lambda force: forces.append(topics.wrench(force)))
    rig.lift()
    assert rig.joints is None and rig.status.rate_hz == pytest.approx(10, abs=1)
    assert np.any(forces) and np.median(np.linalg.norm(forces, axis=1)) < 8  # offset and noise

    rig.client.command("home")
    rig.pause(0.3)
    rig.client.set_fault("arm_stopped")
    rig.until(lambda: rig.status.phase == "fault", 1)
    assert stop in rig.status.reason
    rig.pause(0.2)
    rest = list(rig.client.truth.scene[:7])
    rig.client.set_fault("arm_stopped", False)
    rig.pause(0.4)
    assert list(rig.client.truth.scene[:7]) == pytest.approx(rest, abs=2e-4)
    with pytest.raises(GraspError, match="reset first"):
        rig.client.command("home")
    rig.client.command("reset")
    rig.client.wait_until_ready(2)

    rig.client.set_fault(unready)
    rig.until(lambda: not rig.status.ready, 2)
    rig.pause(0.1)
    rig.client.command("reset")
    rig.until(lambda: remedy in rig.status.reason, 2)
    with pytest.raises(GraspError, match=remedy):
        rig.client.command("home")


@pytest.mark.slow
def test_any_policy_can_settle(start_graph, cell_file):
    rig = start_graph(cell=cell_file(), step_mode="settle")
    rig.lift()
    assert rig.status.rate_hz < 4
