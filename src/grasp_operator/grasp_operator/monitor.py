"""`monitor`: markers for rviz2, and the operator page. It takes no part in control."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Point
from rclpy.serialization import deserialize_message
from std_msgs.msg import ColorRGBA
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.robot.kinematics import tool_pose
from grasp_core.sensors.observation import for_people
from grasp_core.tasks.proposals import outline
from grasp_interfaces.msg import Status
from grasp_operator import overlay
from grasp_operator.page import panel
from grasp_operator.page.commands import CommandRelay, Press, clock
from grasp_ros import picking, topics
from grasp_ros.node import GraphNode

if TYPE_CHECKING:
    from grasp_operator.page.server import PageServer

#: Subscribed to only while somebody watches, which leaves the cores to the control path.
_WHILE_WATCHED = (
    topics.TWIN_STATE,
    topics.TARGET,
    topics.ACTION,
    topics.IMAGE,
    topics.GENERATED,
    topics.TRUTH,
    topics.HEIGHTMAP,
)
_OLD_S = 0.5
_SILENT_S = 1.0


class Monitor(GraphNode):
    """The node that feeds the operator page and rviz2."""

    def __init__(self) -> None:
        super().__init__("monitor")
        cell = self.read_cell()
        self._limits, self._joint_names = cell.limits(), cell.robot.joint_names
        self._newest: dict[topics.Topic, tuple[float, bytes]] = {}
        self._shown_heightmap: tuple[float, bytes] | None = None
        self._listening: list[Any] = []
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        # Always, so that a page that opens has the state at once.
        self.listen(topics.STATUS, partial(self._keep, topics.STATUS), raw=True)
        self._page: PageServer | None = None
        address = self.setting("page", "off", "HOST:PORT of the operator page, or off")
        if address != "off":
            self._open_page(cell, address)
        self.create_timer(0.1, self._show)

    def finish(self) -> None:
        if self._page:
            self._page.close()

    def _open_page(self, cell: Cell, address: str) -> None:
        from grasp_operator.page import scene, server  # viser takes a second to import

        self._relay = CommandRelay(
            {name: self.create_client(Trigger, f"sim_twin/{name}") for name in topics.COMMANDS}
        )
        pressed = self.create_guard_condition(self._relay.update)

        def on_press(press: Press) -> None:
            self._relay.put(press)
            pressed.trigger()

        self._page = server.PageServer(address, on_press)
        self._scene = scene.Scene(cell, self._page.view)
        home = np.array(cell.arm.home_rad)
        overlay.describe(overlay.NextStep(home, ""), home, self._limits.chain)  # compiles, as Scene
        self.get_logger().info(f"operator page: {self._page.url}")

    def _keep(self, topic: topics.Topic, data: bytes) -> None:
        self._newest[topic] = clock(), data

    def _age_s(self, topic: topics.Topic) -> float:
        return clock() - self._newest[topic][0] if topic in self._newest else np.inf

    def _recent(self, topic: topics.Topic, within_s: float = _OLD_S) -> Any:
        """The topic's newest message, or None if it is older than that."""
        if self._age_s(topic) >= within_s:
            return None
        return deserialize_message(self._newest[topic][1], topic.kind)

    def _show(self) -> None:
        if self._page:
            self._relay.update()
        page = self._page if self._page and self._page.watched else None
        if not page and not self._markers.get_subscription_count():
            while self._listening:
                self.destroy_subscription(self._listening.pop())
            return
        if not self._listening:
            self._listening = [
                self.listen(each, partial(self._keep, each), raw=True) for each in _WHILE_WATCHED
            ]
        status = self._recent(topics.STATUS, _SILENT_S)
        step_words = self._show_cell(status, on_page=page is not None)
        if page:
            page.show(self._panel_state(status, step_words))

    def _show_cell(self, status: Status | None, on_page: bool) -> str:
        """Draw the cell, and return the coming step in words, if there is one."""
        if (state := self._recent(topics.TWIN_STATE)) is None:
            return ""
        joints = np.array(state.joints)
        target, action = self._recent(topics.TARGET), self._recent(topics.ACTION)
        aim = topics.arm_joints(target.name, target.position, self._joint_names) if target else None
        running = action and status and status.phase == "running"
        move_m = topics.pose_change(action)[:3] if running else None
        step, words = None, ""
        if status and status.waiting_for_step and len(status.next_joints) == len(joints):
            step = overlay.NextStep(np.array(status.next_joints), status.next_grip)
            words = overlay.describe(step, joints, self._limits.chain)
        lines = overlay.lines(self._limits, joints, aim, move_m, step)
        if status and status.grasp_pose:
            lines["grasp"] = outline(np.reshape(status.grasp_pose, (4, 4)), status.grasp_opening_m)
        markers = [_line_marker(name, segments) for name, segments in lines.items()]
        markers.append(_text_marker(words, tool_pose(joints, self._limits.chain)[:3, 3]))
        self._markers.publish(MarkerArray(markers=markers))
        if on_page:
            truth = self._recent(topics.TRUTH)
            self._scene.show(joints, state.gripper.opening_m, lines, step, truth)
            if (kept := self._newest.get(topics.HEIGHTMAP)) is not self._shown_heightmap:
                self._shown_heightmap = kept
                self._scene.show_cloud(
                    picking.read_heightmap(self._recent(topics.HEIGHTMAP, np.inf))
                )
        return words

    def _panel_state(self, status: Status | None, step_words: str) -> dict[str, Any]:
        if status:
            state = panel.robot_state(status, step_words)
            state["pose_is_old"] = not status.ready and self._age_s(topics.TWIN_STATE) >= _OLD_S
        else:
            state = panel.silent_state(ever_heard=topics.STATUS in self._newest)
        state["clock"] = clock()
        if answer := self._relay.answer:
            state["answer"] = answer._asdict()
        if image := self._recent(topics.IMAGE, np.inf):
            images = [image, self._recent(topics.GENERATED, np.inf)]
            pictures = [part for each in images if each for part in for_people(topics.pixels(each))]
            state["image"] = panel.image_state(pictures, self._age_s(topics.IMAGE))
        return state


def _marker(name: str, kind: int, colour: tuple[float, float, float], shown: bool) -> Marker:
    marker = Marker(ns=name, type=kind, action=Marker.ADD if shown else Marker.DELETE)
    marker.header.frame_id = "base_link"
    marker.color = ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0)
    marker.lifetime.sec = 1  # what the monitor no longer confirms must not stay in rviz2
    return marker


def _line_marker(name: str, segments: Floats) -> Marker:
    marker = _marker(name, Marker.LINE_LIST, overlay.COLOURS[name], shown=len(segments) > 0)
    marker.scale.x = 0.004
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in segments.reshape(-1, 3).tolist()]
    return marker


def _text_marker(words: str, grip_point: Floats) -> Marker:
    colour = overlay.COLOURS["next_move"]
    marker = _marker("next_step", Marker.TEXT_VIEW_FACING, colour, shown=bool(words))
    marker.text = words.replace("°", " deg")  # rviz2's font has only ASCII
    marker.scale.z = 0.025
    x, y, z = grip_point.tolist()
    marker.pose.position = Point(x=x, y=y, z=z + 0.55)  # clear of the wrist
    return marker
