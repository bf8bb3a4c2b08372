"""The operator page's rules, without a browser or a graph."""

from concurrent.futures import Future
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from std_srvs.srv import Trigger
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.http11 import Request
from websockets.sync.client import connect

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import displace, solve, tool_pose
from grasp_interfaces.msg import Status
from grasp_operator import overlay
from grasp_operator.page.commands import CommandRelay, Press
from grasp_operator.page.panel import robot_state
from grasp_operator.page.same_site import is_own
from grasp_operator.page.server import PageServer
from grasp_ros import topics


class Service:
    def __init__(self, name, twin):
        self.name, self.twin = name, twin

    def service_is_ready(self):
        return self.twin.present

    def call_async(self, _):
        self.twin.calls.append(self.name)
        self.twin.replies.append(Future())
        return self.twin.replies[-1]

    def remove_pending_request(self, _):
        pass


class Twin:
    """A relay, with a clock and services that the test works."""

    def __init__(self):
        self.now, self.present, self.calls, self.replies = 100.0, True, [], []
        services = {name: Service(name, self) for name in topics.COMMANDS}
        self.relay = CommandRelay(services, lambda: self.now)

    def press(self, *commands, age_s=0.0):
        for command in commands:
            self.relay.put(Press(command, self.now - age_s))
        self.relay.update()

    def wait(self, seconds):
        self.now += seconds
        self.relay.update()

    def reply(self, index=-1, success=True, message="done"):
        self.replies[index].set_result(Trigger.Response(success=success, message=message))
        self.relay.update()


@pytest.mark.parametrize("age_s", [1.1, -5.0, np.nan])
@pytest.mark.parametrize("command", topics.COMMANDS)
def test_every_press_but_stop_expires(command, age_s):
    twin = Twin()
    twin.press(command, age_s=age_s)
    if command == "stop":
        assert twin.calls == ["stop"]
    else:
        assert not twin.calls and twin.relay.answer.refused
        twin.press(command, age_s=0.9)
        assert twin.calls == [command]


def test_only_stop_waits_for_sim_twin_and_is_sent_until_it_answers():
    twin = Twin()
    twin.present = False
    twin.press("start")
    twin.press("stop")
    twin.wait(3600)
    assert not twin.calls and "not confirmed" in twin.relay.answer.text
    twin.present = True
    twin.press("home")
    twin.wait(1.1)
    twin.reply()
    twin.wait(1.1)
    assert twin.calls == ["stop", "stop"] and twin.relay.answer == ("Stop: done", False)


def test_no_earlier_press_takes_effect_after_a_stop():
    twin = Twin()
    twin.press("home", "stop")
    twin.reply()
    assert twin.calls == ["stop"]

    twin = Twin()
    twin.press("home")
    twin.press("stop")
    twin.reply(1)  # sim_twin serves the two in the other order
    twin.reply(0)
    assert twin.calls == ["home", "stop", "stop"]


def test_answers_clear():
    twin = Twin()
    twin.press("start")
    twin.reply(success=False, message="reset first")
    twin.wait(5)
    assert twin.relay.answer == ("Start was refused: reset first", True)
    twin.wait(6)
    assert twin.relay.answer is None
    twin.press("home")
    twin.wait(1.1)
    assert twin.relay.answer == ("Home: sim_twin has not answered", True)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({}, "success"),
        ({"holding": False}, "still"),
        ({"outcome": "stopped"}, "still"),
        ({"phase": "homing"}, "moving"),
        ({"ready": False}, "attention"),
        ({"phase": "fault", "ready": False}, "fault"),
    ],
)
def test_success_is_a_lift_that_is_still_held(change, kind):
    fields = {"phase": "holding", "outcome": "lifted", "holding": True, "ready": True} | change
    assert robot_state(Status(**fields), "")["kind"] == kind


def test_step_is_offered_only_with_its_move():
    status = Status(waiting_for_step=True, accepted=["step", "stop"])
    assert robot_state(status, "")["accepted"] == ["stop"]
    assert robot_state(status, "Next move: none")["accepted"] == ["step", "stop"]


def test_the_coming_step_in_words_and_lines():
    limits, joints = load_cell().limits(), np.array([0, 0.6, 0, -1.3, 0, 1.2, 0.0])
    start = tool_pose(joints, limits.chain)
    change = np.array([0.003, 0, -0.004, 0, 0, np.radians(2)])
    step = overlay.NextStep(solve(joints, displace(start, change), limits.chain)[0], "close")
    assert overlay.describe(step, joints, limits.chain) == (
        "Next move: x +3.0, y +0.0, z -4.0 mm (down)\nTurn: +2.0° about z\nGripper: close"
    )
    lines = overlay.lines(limits, joints, None, None, step)
    tip, tail = lines["next_move"][-3]
    assert tip - tail == pytest.approx([0.06, 0, -0.08], abs=1e-3)
    tip, tail = np.linalg.norm(lines["next_grip"][0] - start[:3, 3], axis=1)
    assert tip < tail

    nothing = overlay.NextStep(joints, "")
    assert overlay.describe(nothing, joints, limits.chain) == (
        "Next move: none\nTurn: none\nGripper: no change"
    )
    assert not len(overlay.lines(limits, joints, None, None, nothing)["next_grip"])


@pytest.mark.parametrize(
    ("path", "host", "origin", "own"),
    [
        ("/", "127.0.0.1:8080", None, True),
        ("/", "localhost:8080", "http://localhost:8080", True),
        ("/", "127.0.0.1:8080", "http://127.0.0.1:9000", False),
        ("/", "127.0.0.1:8080", "null", False),
        ("/", "other.example:8080", "http://other.example:8080", False),
        ("/?websocket=ws://other.example", "127.0.0.1:8080", None, False),
    ],
)
def test_whose_request_it_is(path, host, origin, own):
    headers = Headers({"Host": host} | ({"Origin": origin} if origin else {}))
    assert is_own(Request(path, headers), "127.0.0.1") == own


def http_status(port, path):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


def test_a_page_beyond_loopback_needs_its_token():
    presses = []
    with closing(PageServer("0.0.0.0:0", presses.append)) as server:
        port, root = urlsplit(server.url).port, urlsplit(server.url).path
        assert len(root) > 20
        for name in ("", "panel.js", "view/"):
            assert http_status(port, root + name) == 200
        for wrong in ("/", f"/{'x' * (len(root) - 2)}/", root[:-2] + "/"):
            for name in ("", "panel.js", "view/"):
                assert http_status(port, wrong + name) == 403
            for name in ("", "panel", "view"):
                with pytest.raises(InvalidStatus, match="403"):
                    connect(f"ws://127.0.0.1:{port}{wrong}{name}", proxy=None)
        with connect(f"ws://127.0.0.1:{port}{root}panel", proxy=None) as panel:
            panel.send('{"command": "stop", "pressed_at": 0}')
            assert panel.recv(10) == "stop taken"
            panel.send('{"command": "dance", "pressed_at": 0}')
            with pytest.raises(ConnectionClosedError, match="not a press"):
                panel.recv(10)
        assert presses == [Press("stop", 0)]

        with closing(PageServer(f"localhost:{port}", presses.append)) as second:
            assert urlsplit(second.url).path == "/" and urlsplit(second.url).port > port


def test_an_address_that_cannot_be_bound_is_an_error():
    with pytest.raises(GraspError, match=r"cannot listen on 127\.0\.0\.1:99999.*page:=off"):
        PageServer("127.0.0.1:99999", print)
