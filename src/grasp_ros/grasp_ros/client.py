"""A program's handle on a running graph: its status, its services and the emulator's truth."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_interfaces.msg import Status, Truth
from grasp_interfaces.srv import Place, PlaceObject, SetFault, Snapshot, TryPolicy, Visit
from grasp_ros import topics
from grasp_ros.node import GraphNode
from grasp_ros.poses import pose_message

START_UP_S = 120.0  # a first start also compiles
SILENT_S = 5.0
_ANSWER_S = 10.0


class Client:
    """Joins the graph that `environment` names, by default the shell's. A context manager.

    Callbacks run only inside its methods. `watch` is called all the while and may raise.
    """

    def __init__(
        self, environment: Mapping[str, str] | None = None, watch: Callable[[], None] = lambda: None
    ) -> None:
        self._shell, self._watch = dict(os.environ), watch
        _set_environment(
            dict(environment or os.environ)
        )  # DDS takes its settings from nowhere else
        self._context = Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = GraphNode("grasp_client", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}
        self.status = Status(
            reason="software: no sim_twin answers; is the graph up in this domain?"
        )
        self.truth: Truth | None = None
        self._status_at = time.monotonic()
        self._known_stops: int | None = None
        self.node.listen(topics.STATUS, self._on_status)
        self.node.listen(topics.TRUTH, lambda truth: setattr(self, "truth", truth))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.node.destroy_node()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)
        _set_environment(self._shell)

    @property
    def stopped(self) -> bool:
        """Whether someone else has called stop since this client did, or since it joined."""
        return self._known_stops not in (None, self.status.stops)

    def wait(self, done: Callable[[], object], timeout_s: float) -> bool:
        """Handle messages until `done` or the timeout, and say which it was."""
        deadline = time.monotonic() + timeout_s
        while not done():
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(timeout_sec=0.02)
            self._watch()
        return True

    def wait_until_ready(self, timeout_s: float) -> None:
        if not self.wait(lambda: self.status.ready, timeout_s):
            raise GraspError(f"the graph is not ready. {self.status.reason}")

    def wait_for_graph(self, attached: bool) -> None:
        """Until it is ready, or has a fault to clear. One that is starting takes longer."""
        if not self.wait(lambda: self.status.phase, 10.0 if attached else START_UP_S):
            raise GraspError(self.status.reason)
        if self.status.phase != "fault":
            self.wait_until_ready(10.0 if attached else START_UP_S / 2)

    def command(self, name: str) -> str:
        """Call a service of sim_twin, and wait until `status` is newer than the call."""
        if name == "stop":
            self._known_stops = self.status.stops + 1
        return self._order(Trigger, name, Trigger.Request())

    def visit(self, pose: Floats) -> str:
        """Send the grip point to a pose, (4, 4), as `command` sends it home."""
        return self._order(Visit, "visit", Visit.Request(pose=pose_message(pose)))

    def handle(self, name: str, place: tuple[float, float, float]) -> str:
        """Call `put_down` or `pick_up` with x, y (m) and yaw (rad)."""
        return self._order(Place, name, Place.Request(x_m=place[0], y_m=place[1], yaw_rad=place[2]))

    def try_policy(self, folder: Path) -> None:
        request = TryPolicy.Request(folder=str(folder.resolve()))
        if not (reply := self._call(TryPolicy, "policy_server/try_policy", request)).success:
            raise GraspError(reply.message)

    def snapshot(self, after: float) -> Snapshot.Response:
        """A whole frame that was triggered after that time."""
        request = Snapshot.Request(after=topics.to_stamp(after))
        deadline = time.monotonic() + _ANSWER_S
        while not (reply := self._call(Snapshot, "zivid_bridge/snapshot", request)).jpeg:
            if time.monotonic() > deadline:
                raise GraspError(f"the camera gives no frame. {self.status.reason}")
            self.wait(lambda: False, 0.05)
        return reply

    def follow(self, done: Callable[[], object]) -> None:
        """Wait for as long as sim_twin is alive; its own timeouts end every motion."""
        while not self.wait(done, 1.0):
            if time.monotonic() - self._status_at > SILENT_S:
                raise GraspError("sim_twin fell silent; restart the graph")

    def catch_up(self) -> None:
        """Work off the messages that came while no method was running."""
        now = time.time()
        self.wait(lambda: topics.to_seconds(self.status.header.stamp) > now, 2.0)

    def setting(self, name: str, node: str = "sim_twin") -> str:
        """A text parameter; empty if the node has none of that name."""
        request = GetParameters.Request(names=[name])
        values = self._call(GetParameters, f"{node}/get_parameters", request).values
        return "".join(value.string_value for value in values)

    def place_object(self, seed: int, place: tuple[float, ...] = (), keep: bool = False) -> None:
        """Put the emulated cube at x, y (m) and yaw (rad), or at random; or fill the tray."""
        request = PlaceObject.Request(seed=seed, place=place, keep=keep)
        self.truth = self._call(PlaceObject, "emulator/place_object", request).truth

    def set_fault(self, name: str, active: bool = True, values: tuple[float, ...] = ()) -> None:
        request = SetFault.Request(name=name, active=active, values=values)
        if not (reply := self._call(SetFault, "emulator/set_fault", request)).success:
            raise GraspError(reply.message)

    def _on_status(self, status: Status) -> None:
        self.status, self._status_at = status, time.monotonic()
        if self._known_stops is None:
            self._known_stops = status.stops

    def _order(self, kind: Any, name: str, request: Any) -> str:
        reply = self._call(kind, f"sim_twin/{name}", request)
        if not reply.success:
            raise GraspError(f"{name} was refused: {reply.message}")
        self.catch_up()
        return str(reply.message)

    def _call(self, kind: Any, name: str, request: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        client = self._clients[name]
        if self.wait(client.service_is_ready, _ANSWER_S):
            call = client.call_async(request)
            if self.wait(call.done, _ANSWER_S):
                return call.result()
        raise GraspError(f"/{name} does not answer; is the graph up in this domain?")


def _set_environment(environment: Mapping[str, str]) -> None:
    for name in set(os.environ) - set(environment):
        del os.environ[name]
    os.environ.update(environment)
