import os
import re
import signal
import subprocess
import time

import psutil
import pytest

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize(
    "ending", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL]
)
def test_grasp_up_lifts_on_loopback_and_leaves_no_process(ending, tmp_path):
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
    ]
    with subprocess.Popen(command, env=os.environ | shell, stderr=subprocess.PIPE, text=True) as up:
        try:
            said = ""
            awaited = "holding: lifted" if ending == signal.SIGINT else "homing: "
            while not re.search(f"{awaited}|fault:|error", said) and (line := up.stderr.readline()):
                said += line
            assert awaited in said, said
            domain = int(re.search(r"ROS_DOMAIN_ID=(\d+).*grasp trial --attach", said)[1])
            children = psutil.Process(up.pid).children(recursive=True)
            sockets = [each for child in children for each in child.net_connections("inet")]
            assert domain > 200 and len(sockets) > 10
            # Cyclone always binds its two receiving sockets to any address; it sends from a third.
            unbound = sorted(each.laddr for each in sockets if each.laddr.ip != "127.0.0.1")
            assert [address.port - unbound[0].port for address in unbound] == [0, 1]
            assert 0 < unbound[0].port - (7400 + 250 * domain) < 250
        finally:
            up.send_signal(ending)
        up.communicate(timeout=30)
    deadline = time.time() + 5
    while time.time() < deadline and (left := [child for child in children if alive(child)]):
        time.sleep(0.1)
    assert not left
    if ending == signal.SIGINT:  # the other ending comes before the recorder need be up
        assert (tmp_path / "bags/episode_0001/metadata.yaml").exists()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
