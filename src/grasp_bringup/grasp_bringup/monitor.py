"""`monitor`: markers for rviz2, and the operator page. It takes no part in control."""

import time
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.serialization import deserialize_message
from std_msgs.msg import ColorRGBA
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from grasp_bringup import overlay
from grasp_core.arrays import Floats
from grasp_core.observation import for_people
from grasp_ros import topics
from grasp_ros.node import GraphNode

if TYPE_CHECKING:
    from grasp_bringup.page import Page

_SHOWN = (
    topics.STATUS,
    topics.TWIN_STATE,
    topics.TARGET,
    topics.ACTION,
    topics.IMAGE,
    topics.GENERATED,
    topics.TRUTH,
)
_OLD_S = 0.5


class Monitor(GraphNode):
    def __init__(self) -> None:
        super().__init__("monitor")
        cell = self.read_cell()
        self._limits = cell.limits()
        self._newest: dict[topics.Topic, tuple[float, bytes]] = {}
        self._listening: list[Any] = []
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._page: Page | None = None
        self._presses: SimpleQueue[str] = SimpleQueue()
        if (
            address := self.setting("page", "off", "HOST:PORT of the operator page, or off")
        ) != "off":
            from grasp_bringup import page  # viser takes a second to import

            self._commands = {
                name: self.create_client(Trigger, f"sim_twin/{name}") for name in topics.COMMANDS
            }
            self._page = page.Page(cell, address, self._presses.put)
            self.get_logger().info(f"operator page: {self._page.url}")
            self.create_timer(0.02, self._pass_on_presses)
        self.create_timer(0.1, self._show)

    def finish(self) -> None:
        if self._page:
            self._page.close()

    def _keep(self, topic: topics.Topic, data: bytes) -> None:
        self._newest[topic] = time.monotonic(), data

    def _recent(self, topic: topics.Topic) -> Any:
        at, data = self._newest.get(topic, (-np.inf, b""))
        return deserialize_message(data, topic.kind) if time.monotonic() - at < _OLD_S else None

    def _pass_on_presses(self) -> None:
        while self._page and not self._presses.empty():
            page, service = self._page, self._commands[self._presses.get()]
            if service.service_is_ready():  # a press must never wait and take effect later
                call = service.call_async(Trigger.Request())
                call.add_done_callback(lambda done, page=page: page.answer(done.result().message))
            else:
                page.answer("sim_twin does not answer")

    def _show(self) -> None:
        page = self._page if self._page and self._page.watched else None
        if not page and not self._markers.get_subscription_count():
            while self._listening:  # with nobody watching, leave the cores to the control path
                self.destroy_subscription(self._listening.pop())
            return
        if not self._listening:
            self._listening = [
                self.listen(each, partial(self._keep, each), raw=True) for each in _SHOWN
            ]
        status, state, target, action, image, generated, truth = map(self._recent, _SHOWN)
        if page:
            seen = [
                part
                for each in (image, generated)
                if each
                for part in for_people(topics.pixels(each))
            ]
            page.show_status(status, np.hstack(seen) if seen else None)
        if state is None:
            return
        joints = np.array(state.joints)
        aim = target and topics.arm_joints(target.name, target.position)
        running = action and status and status.phase == "running"
        lines = overlay.lines(
            self._limits, joints, aim, topics.pose_change(action)[:3] if running else None
        )
        self._markers.publish(MarkerArray(markers=[_marker(*line) for line in lines.items()]))
        if page:
            page.show_cell(joints, state.gripper.opening_m, lines, truth)


def _marker(name: str, segments: Floats) -> Marker:
    marker = Marker(
        ns=name, type=Marker.LINE_LIST, action=Marker.ADD if len(segments) else Marker.DELETE
    )
    marker.header.frame_id, marker.scale.x = "base_link", 0.004
    marker.color = ColorRGBA(**dict(zip("rgba", (*overlay.COLOURS[name], 1.0), strict=True)))
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in segments.reshape(-1, 3).tolist()]
    return marker
