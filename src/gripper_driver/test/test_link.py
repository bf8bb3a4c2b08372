"""The driver's bytes on a pseudo-terminal, against the frames of Robotiq's manual."""

import itertools
import os
import select
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from grasp_core.cell import load_cell
from gripper_driver import link as driver
from gripper_driver.link import GripperLink

pytestmark = pytest.mark.realtime

STATUS = bytes.fromhex("09 04 07 D0 00 03 B1 CE")
HOLDING = bytes.fromhex("09 04 06 B9 00 00 FF BD 00 5C 9A")
WRITTEN = bytes.fromhex("09 10 03 E8 00 03 01 30")


@pytest.fixture
def wired():
    (far, near), requests, done = os.openpty(), [], threading.Event()

    def reply():
        while not done.is_set():
            if select.select([far], [], [], 0.01)[0]:
                requests.append(os.read(far, 256))
                os.write(far, HOLDING if requests[-1] == STATUS else WRITTEN)

    thread = threading.Thread(target=reply)
    thread.start()
    link = GripperLink(
        load_cell().gripper.model_copy(update={"port": os.ttyname(near)}), load_cell().robot.gripper
    )
    link.poll()
    yield link, requests
    link.close()
    done.set()
    thread.join()
    os.close(far)
    os.close(near)


def test_connecting_only_reads(wired):
    link, requests = wired
    assert requests == [STATUS]
    assert link.activated and link.reading.holding and not link.problem
    assert link.reading.opening_m == pytest.approx(0.085 * (230 - 0xBD) / 227)


def test_it_grips_with_re_grasp_off(wired):
    link, requests = wired
    link.move(close=True)
    link.poll()
    assert requests[1][:-2] == bytes.fromhex("09 10 03 E8 00 03 06 09 00 00 FF C4 00")
    assert link.reading.moving  # the status that it read may be the last move's


def test_it_opens_at_full_speed_and_force(wired):
    link, requests = wired
    link.move(close=False)
    link.poll()
    assert requests[1] == bytes.fromhex("09 10 03 E8 00 03 06 09 00 00 00 FF FF 72 19")


def test_activation_starts_with_the_manuals_reset(wired):
    link, requests = wired
    link.activate()
    link.poll()
    assert requests[1] == bytes.fromhex("09 10 03 E8 00 03 06 00 00 00 00 00 00 73 30")


def test_a_move_that_never_shows_as_moving_is_no_fault_whenever_time_runs_out(wired, monkeypatch):
    """A grip on what is already held may be over between two polls."""
    link, _ = wired
    for tick_s in np.geomspace(0.003, 0.03, 6):
        clock = itertools.count(1000, tick_s)
        monkeypatch.setattr(driver, "time", SimpleNamespace(monotonic=clock.__next__, sleep=abs))
        link.move(close=True)
        while link.reading.moving:
            link.poll()
            assert not link.problem
