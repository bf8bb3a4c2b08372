"""The `real` graph itself. Its devices are outside programs, and its Zivid driver is a package."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest
from ament_index_python import get_package_prefix
from sensor_msgs.msg import CameraInfo

from grasp_bringup.isolation import PrivateDomain
from grasp_core.cell import Cell, load_cell
from grasp_core.files.settings import merged, write_yaml
from grasp_ros import topics

pytestmark = pytest.mark.realtime

SOAK_EPISODES = int(os.environ.get("SOAK_EPISODES", "2"))
SOAK_SEED = int(os.environ.get("SOAK_SEED", "0"))


def install_as_zivid_camera(program, prefix):
    (index := prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "zivid_camera").touch()
    (prefix / "lib/zivid_camera").mkdir(parents=True)
    (prefix / "lib/zivid_camera/zivid_camera").symlink_to(program)


@pytest.fixture(scope="module")
def real_graph(tmp_path_factory, run_graph):
    folder, domain = tmp_path_factory.mktemp("lab"), PrivateDomain()
    programs = Path(get_package_prefix("grasp_emulator"), "lib/grasp_emulator")
    install_as_zivid_camera(programs / "zivid_camera", folder)
    confirmed = {"collision_stop_confirmed": True, "load_data_confirmed": True}
    wiring = {"arm": {"dds_domain": domain.id, **confirmed}, "gripper": {"port": f"{folder}/tty"}}
    cell = Cell.model_validate(merged(load_cell().model_dump(), wiring, "the test"))
    write_yaml(cell, folder / "cell.yaml")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as shell:
        stack.callback(domain.release)
        for name, value in domain.environment(os.environ).items():  # for the arm's link
            shell.setenv(name, value)
        shell.setenv("AMENT_PREFIX_PATH", str(folder), prepend=":")
        port = f"gripper_port:={folder}/tty"
        devices = subprocess.Popen([programs / "grasp_emulator", "--ros-args", "-p", port])
        stack.callback(devices.wait, 10)
        stack.callback(devices.terminate)
        with run_graph(folder, name="real", cell=str(folder / "cell.yaml")) as rig:
            yield rig


@pytest.fixture
def real(real_graph):
    real_graph.go_home()
    return real_graph


def test_it_lifts_at_the_full_rate_and_captures_only_for_decisions(real):
    assert "grasp_emulator" not in [node.package for node in real.processes.graph.nodes]
    captures = []
    real.listen(topics.Topic(CameraInfo, "color/camera_info", 100), captures.append)
    real.pause(1.5)
    assert not captures
    real.lift()
    real.pause(0.5)
    assert real.status.rate_hz > 9.5
    assert real.status.decisions <= len(captures) <= real.status.decisions + 2


def test_its_nodes_stay_on_loopback_in_the_shells_domain(real):
    nodes = [psutil.Process(each.pid) for each in real.processes.by_name.values()]
    assert {each.laddr.ip for node in nodes for each in node.net_connections()} == {"127.0.0.1"}
    assert {each.environ()["ROS_DOMAIN_ID"] for each in nodes} == {os.environ["ROS_DOMAIN_ID"]}


def test_a_shell_that_follows_the_printed_words_finds_the_graph(real):
    words = real.processes.graph.how_to_run_trials.partition(":")[2].removesuffix(
        "grasp trial --attach"
    )
    script = "from grasp_ros.client import Client; Client().wait_until_ready(15)"
    subprocess.run(f"{words} {sys.executable} -c '{script}'", shell=True, check=True)


def test_a_lost_camera_ends_its_driver_and_reset_recovers(real):
    driver = real.processes.by_name["zivid_camera"]
    opened = [Path(each.path) for each in psutil.Process(driver.pid).memory_maps()]
    segments = [each for each in opened if each.match("/dev/shm/fastrtps_*") and each.exists()]
    segments = [each for each in segments if each.stat().st_size >= 2**25]
    real.get_under_way()
    real.client.set_fault("camera_gone")
    real.pause(0.25)
    real.assert_holds(real.image_at + 0.1)
    assert driver.wait(1) and real.status.phase == "fault"
    assert real.status.reason.startswith("camera: no frames")
    real.client.set_fault("camera_gone", False)
    real.until(lambda: "has passed, so reset" in real.status.reason)
    assert sum(not each.exists() for each in segments) == 1  # its own, and not the bridge's
    real.client.command("reset")
    real.lift()


def test_drops_and_stops_at_random_moments_halt_nothing(real):
    """docs/performance.md says how to run this as the soak."""
    rng, client, seen = np.random.default_rng(SOAK_SEED), real.client, Counter()

    rates_hz = []

    def follow(done):
        while not done():
            for at, name in [each for each in due if each[0] <= time.monotonic()]:
                due.remove((at, name))
                seen[f"{name} while {real.status.phase}"] += 1
                (client.set_fault if name == "drop" else client.command)(name)
            client.wait(done, 0.01)

    for episode in range(SOAK_EPISODES):
        client.place_object(SOAK_SEED << 32 | episode)
        client.command("start")
        began_at = time.monotonic()
        due = [(began_at + rng.uniform(0, 7), name) for name in ("drop", "stop")]
        follow(lambda: real.status.outcome)
        seen[real.status.reason] += 1
        if real.status.outcome == "lifted":
            rates_hz.append(real.status.rate_hz)
        while real.status.phase != "idle" and not client.truth.halt:
            if real.status.phase == "fault":
                client.command("reset")
                client.wait_until_ready(10)
            client.command("home")
            follow(lambda: real.status.phase != "homing")
            seen[real.status.reason] += 1
        real.pause(0.1)
        real.commands.clear()
        assert not client.truth.halt, (episode, seen)
    print(*sorted(seen.items()), f"slowest lift: {min(rates_hz, default=np.nan):.2f} Hz", sep="\n")
