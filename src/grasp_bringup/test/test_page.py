"""The operator page, in headless Chromium."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright
from visualization_msgs.msg import MarkerArray
from websockets.datastructures import Headers
from websockets.http11 import Request

from grasp_bringup.same_site import is_own
from grasp_ros import topics

pytestmark = pytest.mark.realtime

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
CONNECTS = """address => new Promise(done => {
    const socket = new WebSocket(address.replace("http", "ws"));
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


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


@pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on PATH")
def test_the_page_commands_the_arm_and_another_site_cannot(start_graph, cell_file, tmp_path):
    rig = start_graph(cell=cell_file(), page="127.0.0.1:0", single_step=True)
    log = tmp_path / "graph.log"
    rig.until(lambda: "operator page" in log.read_text())
    address = re.search(r"operator page: (\S+)", log.read_text())[1]
    markers = []
    rig.client.node.listen(
        topics.Topic(MarkerArray, "markers"), lambda each: markers.append(each.markers)
    )
    rig.until(lambda: markers)
    assert {marker.ns: len(marker.points) for marker in markers[0]}["workspace"] == 24

    (tmp_path / "index.html").write_text(f'<iframe src="{address}"></iframe>')
    other = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=other.serve_forever, daemon=True).start()
    # Drawing in software would take both cores from the graph.
    (tmp_path / "browser").write_text(f'#!/bin/sh\nexec nice -n 19 {BROWSER} "$@"\n')
    (tmp_path / "browser").chmod(0o755)
    with sync_playwright() as playwright:
        flags = [
            "--enable-unsafe-swiftshader",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        page = playwright.chromium.launch(
            executable_path=tmp_path / "browser", args=flags
        ).new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        assert not page.evaluate(CONNECTS, address)
        assert "Viser" not in page.frames[1].content()

        page.goto(address)
        assert page.evaluate(CONNECTS, address)
        status = page.get_by_role("status").filter(has_text="episode")
        for button, shown in [
            (None, "IDLE"),
            ("Start", "waiting for step"),
            ("Stop", "stopped by"),
            ("Home", "at home"),
        ]:
            if button:
                page.get_by_role("button", name=button, exact=True).dispatch_event("click")
            expect(status).to_contain_text(shown, timeout=60_000)
        if picture := os.environ.get("GRASP_PAGE_PICTURE"):
            page.screenshot(path=picture, timeout=90_000)
    other.shutdown()
    other.server_close()
    rig.client.catch_up()
    assert (rig.status.episode, rig.status.outcome) == (1, "stopped")
