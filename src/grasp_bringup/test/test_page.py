"""The operator page in headless Chromium: against a scripted sim_twin, then on a whole graph."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from grasp_bringup.isolation import PrivateDomain
from grasp_interfaces.msg import GripperState, Status, TwinState
from grasp_ros import topics
from grasp_ros.client import Client

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on PATH"),
]

CONNECTS = """address => new Promise(done => {
    const socket = new WebSocket(address.replace("http", "ws"));
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""
RECORD_HEADLINES = """window.headlines = new Set();
new MutationObserver(() => headlines.add(document.querySelector("h1")?.textContent || "CONNECTING"))
    .observe(document, {childList: true, subtree: true});"""
LOST = "CONTACT WITH THE ROBOT IS LOST"
JOINTS = [0.0, 0.6, 0.0, -1.3, 0.0, 1.2, 0.0]
IDLE = {"phase": "idle", "reason": "ready", "ready": True, "accepted": ["start", "home", "stop"]}
RUNNING = {"phase": "running", "reason": "the policy drives", "ready": True, "accepted": ["stop"]}


class ScriptedTwin:
    """Stands in for sim_twin: sends the test's `status` and `image`, and notes each call."""

    def __init__(self, environment):
        self.status, self.image, self.calls = IDLE, None, []
        self.present, self._services, self._done = True, [], False
        self._client = Client(environment)
        self._node = node = self._client.node
        self._send = {
            topic: node.sender(topic) for topic in (topics.STATUS, topics.TWIN_STATE, topics.IMAGE)
        }
        node.create_timer(0.05, self._beat)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def close(self):
        self._done = True
        self._thread.join()

    def _spin(self):
        with self._client:
            self._client.wait(lambda: self._done, np.inf)

    def _beat(self):
        if not self.present:
            while self._services:
                self._node.destroy_service(self._services.pop())
            return
        self._services = self._services or [
            self._node.create_service(Trigger, f"sim_twin/{name}", partial(self._serve, name))
            for name in topics.COMMANDS
        ]
        self._send[topics.STATUS](Status(**self.status))
        self._send[topics.TWIN_STATE](
            TwinState(joints=JOINTS, gripper=GripperState(opening_m=0.085))
        )
        if (image := self.image) is not None:
            self._send[topics.IMAGE](topics.image_message(image, topics.to_stamp(time.time()), ""))

    def _serve(self, name, _, reply):
        self.calls.append(name)
        reply.success, reply.message = True, "<i>done</i>"
        return reply


class MonitorProcess:
    def __init__(self, environment, log):
        self._environment, self._log = environment, log
        self.start("127.0.0.1:0")

    def start(self, address):
        program = "import grasp_operator; grasp_operator.run_monitor()"
        command = [sys.executable, "-c", program, "--ros-args", "-p", f"page:={address}"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        until(lambda: logged_url(self._log) or self.process.poll() is not None, 120)
        self.url = logged_url(self._log)
        assert self.url, self._log.read_text()

    def close(self):
        self.process.kill()
        self.process.wait()
        assert "Traceback" not in self._log.read_text()


def logged_url(log):
    found = re.search(r"operator page: (\S+)\n", log.read_text())
    return found and found[1]


def until(done, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def button(page, name):
    return page.get_by_role("button", name=name)


def shows(page, text, part="#headline"):
    expect(page.locator(part)).to_contain_text(text, timeout=60_000)


def press_until_accepted(page, name):
    """Drawing in software can stall the browser for so long that a press expires."""
    for _ in range(5):
        button(page, name).click()
        shows(page, name, "#answer")
        if "press again" not in page.inner_text("#answer"):
            return
        expect(page.locator("#answer")).to_be_empty(timeout=60_000)


def without_3d(page):
    """Drawing in software is most of a page's cost."""
    page.route("**/view/", lambda route: route.fulfill(body="<canvas>", content_type="text/html"))
    return page


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    # Drawing in software would take both cores from the graph.
    program = tmp_path_factory.mktemp("browser") / "browser"
    program.write_text(f'#!/bin/sh\nexec nice -n 19 {BROWSER} "$@"\n')
    program.chmod(0o755)
    flags = [
        "--enable-unsafe-swiftshader",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


class TestWithAScriptedTwin:
    @pytest.fixture(scope="class")
    @staticmethod
    def nodes(tmp_path_factory):
        domain, log = PrivateDomain(), tmp_path_factory.mktemp("monitor") / "log"
        environment = domain.environment(os.environ)
        with (
            closing(ScriptedTwin(environment)) as twin,
            closing(MonitorProcess(environment, log)) as monitor,
        ):
            yield twin, monitor
        domain.release()

    @pytest.fixture
    def twin(self, nodes):
        twin = nodes[0]
        twin.status, twin.image, twin.present, twin.calls = IDLE, None, True, []
        return twin

    @pytest.fixture
    def monitor(self, nodes):
        return nodes[1]

    @pytest.fixture
    def page(self, browser, twin, monitor):
        with browser.new_page() as page:
            without_3d(page).add_init_script(RECORD_HEADLINES)
            page.goto(monitor.url)
            shows(page, "IDLE")
            yield page

    def test_opening_shows_no_false_alarm(self, page):
        assert page.evaluate("[...headlines]") == ["CONNECTING", "IDLE"]
        page.reload()
        shows(page, "IDLE")
        assert page.evaluate("[...headlines]") == ["CONNECTING", "IDLE"]

    def test_one_button_empties_the_bin_and_shows_only_with_the_picker(self, page, twin):
        expect(button(page, "Empty the bin")).to_be_hidden()
        twin.status = IDLE | {"is_picker": True, "accepted": ["empty_bin", "stop"]}
        button(page, "Empty the bin").click()
        until(lambda: twin.calls == ["empty_bin"])
        twin.status |= {"phase": "holding", "bin_outcome": "emptied", "picked": 12}
        shows(page, "EMPTY")
        shows(page, "12 picked", "#counts")

    def test_space_and_escape_stop_wherever_the_focus_is(self, page, twin):
        expect(button(page, "Step")).to_be_disabled()
        button(page, "Start").click()
        shows(page, "Start: <i>done</i>", "#answer")
        page.keyboard.press("Enter")
        button(page, "Start").focus()
        page.keyboard.press("Space")
        until(lambda: len(twin.calls) == 2)
        page.locator("iframe").click()
        page.keyboard.press("Escape")
        until(lambda: len(twin.calls) == 3)
        assert twin.calls == ["start", "stop", "stop"]

    def test_no_button_moves_and_stop_stays_in_sight(self, page, twin):
        def boxes():
            found = []
            for width, height in [(1280, 720), (360, 640), (640, 360)]:
                page.set_viewport_size({"width": width, "height": height})
                page.locator("#messages > :visible").last.scroll_into_view_if_needed()
                expect(button(page, "Stop")).to_be_in_viewport(ratio=1)
                assert button(page, "Stop").bounding_box()["height"] >= 64
                found += [each.bounding_box() for each in page.locator("button, figure").all()]
            return found

        before = boxes()
        twin.status = {"phase": "fault", "reason": "<b>arm</b>: a long story. " * 60}
        twin.image = np.full((84, 84, 4), 200, np.uint8)
        shows(page, "<b>arm</b>", "#reason")
        shows(page, "What the policy sees", "#caption")
        twin.image = None
        shows(page, "Old image", "#caption")
        assert page.locator("#image").evaluate("image => image.naturalWidth") == 168
        assert boxes() == before

    def test_a_frozen_monitor_refuses_start_and_delivers_stop(self, page, twin, monitor):
        for name, answer in [("Start", "Start was refused: the press was"), ("Stop", "Stop: ")]:
            monitor.process.send_signal(signal.SIGSTOP)
            try:
                button(page, name).dispatch_event("click")
                shows(page, LOST)
                expect(button(page, "Start")).to_be_disabled()
                time.sleep(0.3)
            finally:
                monitor.process.send_signal(signal.SIGCONT)
            shows(page, answer, "#answer")
            shows(page, "IDLE")
        assert set(twin.calls) == {"stop"}

    def test_stop_waits_for_sim_twin_to_come_back(self, page, twin):
        twin.present = False
        shows(page, LOST)
        button(page, "Stop").click()
        shows(page, "Stop is not confirmed", "#answer")
        twin.present = True
        shows(page, "Stop: ", "#answer")
        assert set(twin.calls) == {"stop"}

    def test_another_site_can_neither_connect_nor_frame(self, page, monitor, tmp_path):
        assert page.evaluate(CONNECTS, f"{monitor.url}panel")
        frames = f'<iframe src="{monitor.url}"></iframe><iframe src="{monitor.url}view/"></iframe>'
        (tmp_path / "index.html").write_text(frames)
        files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
        with HTTPServer(("127.0.0.1", 0), files) as other:
            threading.Thread(target=other.serve_forever, args=[0.05], daemon=True).start()
            page.unroute_all()
            page.goto(f"http://127.0.0.1:{other.server_port}")
            other.shutdown()
        for name in ("panel", "view"):
            assert not page.evaluate(CONNECTS, monitor.url + name)
        assert [frame.url.startswith("chrome-error:") for frame in page.frames[1:]] == [True, True]

    def test_an_ended_monitor_is_lost_and_its_successor_gets_the_stop(self, page, twin, monitor):
        twin.status = RUNNING
        shows(page, "RUNNING")
        monitor.close()
        shows(page, LOST)
        expect(page.get_by_text("Not live")).to_be_visible()
        button(page, "Stop").click()
        shows(page, "Stop has not reached the robot", "#answer")
        monitor.start(monitor.url.split("/")[2])
        shows(page, "RUNNING")
        until(lambda: twin.calls)
        assert set(twin.calls) == {"stop"}


def test_the_page_steps_a_whole_graph(browser, start_graph, cell_file, tmp_path):
    rig = start_graph(cell=cell_file(), page="127.0.0.1:0", single_step=True)
    rig.until(lambda: logged_url(tmp_path / "graph.log"))
    url, markers, requests = logged_url(tmp_path / "graph.log"), {}, []
    rig.listen(
        topics.Topic(MarkerArray, "markers"),
        lambda array: markers.update({each.ns: each for each in array.markers}),
    )
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        page.goto(url)
        expect(page.frame_locator("iframe").locator("canvas").first).to_be_visible(timeout=60_000)
        shows(page, "IDLE")
        if not (picture := os.environ.get("GRASP_PAGE_PICTURE")):
            # Drawing in software can stall the browser for longer than an answer is shown.
            page.locator("iframe").evaluate("frame => frame.style.display = 'none'")
        press_until_accepted(page, "Start")
        shows(page, "WAITING FOR STEP")
        shows(page, re.compile(r"Next move: x .* mm"), "#next-step")
        rig.until(lambda: markers and markers["next_step"].text)
        assert len(markers["workspace"].points) == 24 and markers["next_move"].points
        assert markers["next_step"].text.split("\n")[0][:14] in page.inner_text("#next-step")
        if picture:
            page.screenshot(path=picture, timeout=90_000)

        before = rig.joints
        press_until_accepted(page, "Step")
        rig.until(lambda: np.abs(rig.joints - before).max() > 1e-3)
        page.keyboard.press("Space")
        shows(page, "HOLDING STILL")
        press_until_accepted(page, "Home")
        shows(page, "IDLE")
    rig.client.catch_up()
    assert (rig.status.episode, rig.status.outcome) == (1, "stopped")
    assert f"{url}view" in requests
    assert all(each.startswith((url, "data:", "blob:")) for each in requests)
