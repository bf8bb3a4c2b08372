"""Against the frames and figures of Robotiq's manual."""

import struct

import pytest

from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.gripper import load_gripper
from grasp_core.robot.robotiq_protocol import Activation, Detection, Request, Status

GRIPPER = load_gripper("robotiq_2f85")


def registers(text):
    return list(struct.unpack(">3H", bytes.fromhex(text)))


def test_requests():
    assert Request(active=True).encode() == registers("01 00 00 00 00 00")
    assert Request(True, True, 255, 255, 255).encode() == registers("09 00 00 FF FF FF")


@pytest.mark.parametrize(
    ("frame", "detection", "position"),
    [
        ("B9 00 00 FF BD 00", Detection.STOPPED_CLOSING, 0xBD),
        ("39 00 00 00 BB 10", Detection.MOVING, 0xBB),
        ("F9 00 00 00 0D 00", Detection.AT_TARGET, 0x0D),
    ],
)
def test_statuses(frame, detection, position):
    status = Status.decode(registers(frame))
    assert (status.active, status.go, status.activation) == (True, True, Activation.DONE)
    assert (status.detection, status.position) == (detection, position)
    assert status.encode() == registers(frame)


def test_counts():
    assert [protocol.opening_to_counts(gap, GRIPPER) for gap in (0.085, 0.04, 0)] == [3, 123, 230]


def test_the_fingertips_reach_further_as_they_close():
    reach_mm = [1000 * GRIPPER.reach_m(gap) for gap in (0.085, 0.04, 0.0)]
    assert reach_mm == pytest.approx([0, 11, 13.5], abs=0.9)
