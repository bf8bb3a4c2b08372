"""The emulated devices, against the bytes of the real ones."""

import struct

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sunrisedds_interfaces import msg

from grasp_core.robot.gripper import load_gripper
from grasp_emulator.cabinet import JointPosition
from grasp_emulator.gripper import EmulatedGripper
from grasp_emulator.modbus_slave import answer
from grasp_sim.world.fingers import Fingers

pytestmark = pytest.mark.realtime

WRITTEN = "09 10 03 E8 00 03 01 30"


@pytest.fixture
def gripper():
    return EmulatedGripper(Fingers(load_gripper("robotiq_2f85"), 1), 1e-9, {})


def ask(gripper, request):
    return answer(bytes.fromhex(request), 9, gripper).hex(" ").upper()


def test_both_ends_make_the_cabinets_76_bytes():
    joints = [0.1, -0.2, 0.3, -0.4, 0.5, -0.6, 0.7]
    expected = b"\0\1\0\0" + struct.pack("<iII4x7d", 0, 0, 1, *joints)
    assert JointPosition(0, 0, "", *joints).serialize() == expected
    position = msg.JointQuantity(**{f"a{i}": value for i, value in enumerate(joints, 1)})
    ours = serialize_message(msg.JointPosition(position=position))
    assert (ours[:17], ours[20:76]) == (expected[:17], expected[20:])  # padding may hold anything


def test_the_manuals_activation_sequence(gripper):
    assert ask(gripper, "09 10 03 E8 00 03 06 00 00 00 00 00 00 73 30") == WRITTEN
    assert ask(gripper, "09 10 03 E8 00 03 06 01 00 00 00 00 00 72 E1") == WRITTEN
    assert ask(gripper, "09 04 07 D0 00 01 30 0F") == "09 04 02 11 00 54 A1"
    assert ask(gripper, "09 03 07 D0 00 01 85 CF") == "09 03 02 11 00 55 D5"
    gripper.tick()
    assert ask(gripper, "09 04 07 D0 00 01 30 0F") == "09 04 02 31 00 4D 61"
    assert ask(gripper, "09 10 03 E8 00 03 06 09 00 00 FF FF FF 42 29") == WRITTEN
    assert ask(gripper, "09 03 07 D0 00 03 04 0E").startswith("09 03 06 39 00 00 FF")
    assert ask(gripper, "09 17 07 D0 00 02 03 E9 00 02 04 00 E6 3C C8 2D 0C").startswith(
        "09 17 04 39 00 00 E6"
    )


@pytest.mark.parametrize(
    "request_",
    [
        "09 04 07 D0 00 01 30 0E",
        "09 04 07 D0",
        "01 03 00 00 00 01 84 0A",
        "09 03 00 00 00 01 85 42",
    ],
    ids=["checksum", "half", "another slave", "no such register"],
)
def test_a_bad_request_gets_no_reply(gripper, request_):
    assert ask(gripper, request_) == ""


def test_noise_gets_no_reply(gripper):
    rng = np.random.default_rng(0)
    assert not any(answer(b"\x09" + rng.bytes(rng.integers(30)), 9, gripper) for _ in range(2000))
