"""What the nodes share: parameters, a heartbeat, diagnostics, and a clean end."""

import faulthandler
import gc
import inspect
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.memory import keep_freed_memory
from grasp_core.policy_card import PolicyCard, card_to_run
from grasp_core.problems import Problem
from grasp_interfaces.msg import Health
from grasp_ros import topics
from grasp_ros.start import TERMINATION_LOG

HEARTBEAT_S = 0.05
_TEARDOWN_S = 6.0
_START_UP_S = 6.0  # devices take a moment to be discovered; a problem is not logged before this

_Value = TypeVar("_Value", str, bool, float, int)


class GraphNode(Node):  # type: ignore[misc]
    """A node of the graph. All of its callbacks run on one thread."""

    def setting(self, name: str, default: _Value, description: str) -> _Value:
        """Declare a parameter that is fixed at start, and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=True)
        value: _Value = self.declare_parameter(name, default, descriptor).value
        return value

    def read_cell(self) -> Cell:
        return load_cell(self.setting("cell", "", "The cell file; empty for the shipped one"))

    def read_card(self, cell: Cell) -> PolicyCard:
        """The description of the policy to run, which must fit the cell."""
        self.policy_name = self.setting("policy", "lift", "A policy folder or a shipped name")
        return card_to_run(self.policy_name, cell)

    def create_timer(self, period_s: float, callback: Callable[[], None]) -> Timer:
        """On the steady clock: rclpy's default stalls for as long as the wall clock steps back."""
        return super().create_timer(
            period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def serve_with_stamp(self, kind: Any, name: str, answer: Callable[[Any, float], Any]) -> None:
        """Offer a service. `answer` gets each request, and when it was sent (s, wall clock).

        rclpy shows that time only to `send_response`, so the answer is worked out there.
        """
        service = self.create_service(kind, name, lambda request, _: request)
        send = service.send_response
        service.send_response = lambda request, header: send(
            answer(request, header.source_timestamp * 1e-9), header
        )

    # rclpy's default QoS event handlers would double the work of every executor wake-up.
    def sender(self, topic: topics.Topic) -> Callable[[Any], None]:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.create_publisher(
            topic.kind, topic.name, topic.depth, event_callbacks=events
        )
        return cast(Callable[[Any], None], publisher.publish)

    def listen(
        self, topic: topics.Topic, callback: Callable[[Any], None], raw: bool = False
    ) -> Subscription:
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(
            topic.kind, topic.name, callback, topic.listening_qos, raw=raw, event_callbacks=events
        )

    def finish(self) -> None:
        """Called once at the end, while messages can still be sent."""


class WatchedNode(GraphNode):
    """A node of the control path: `sim_twin` stops the arm if it falls silent or has a problem."""

    def __init__(self, name: str, hardware: str) -> None:
        super().__init__(name)
        self.hardware = hardware  # as diagnostics name it
        self._logged: Problem | None = None
        self._first_beat: float | None = None
        self._send_health = self.sender(topics.HEALTH)
        self._send_diagnostics = self.sender(topics.DIAGNOSTICS)
        self.create_timer(HEARTBEAT_S, self.beat)
        self.create_timer(1.0, self._diagnose)

    def problem(self) -> Problem | None:
        """What is wrong right now."""
        raise NotImplementedError

    def beat(self) -> None:
        problem = self.problem()
        self._send_health(Health(node=self.get_name(), **(problem._asdict() if problem else {})))

    def _diagnose(self) -> None:
        problem, now = self.problem(), time.monotonic()
        self._first_beat = self._first_beat or now
        status = DiagnosticStatus(name=self.get_name(), message="OK", hardware_id=self.hardware)
        if problem:
            status.level, status.message = DiagnosticStatus.ERROR, str(problem)
            status.values = [
                KeyValue(key=key, value=text) for key, text in problem._asdict().items()
            ]
        report = DiagnosticArray(status=[status])
        report.header.stamp = topics.to_stamp(time.time())
        self._send_diagnostics(report)
        if problem != self._logged and now - self._first_beat >= _START_UP_S:
            self._logged = problem
            if problem:
                self.get_logger().error(str(problem))
            else:
                self.get_logger().info("all is well again")


def run(make_node: Callable[[], GraphNode]) -> None:
    """Spin a node until SIGINT, SIGTERM or SIGHUP. A `GraspError` ends it with one message."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: signals.append(caught))
    keep_freed_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = make_node(), SingleThreadedExecutor()
        executor.add_node(node)
        # rclpy's first line of log does this, and it takes 0.1 s to index the imported modules.
        inspect.getframeinfo(sys._getframe())
        gc.freeze()  # a full collection over the imported libraries would stall a control period
        gc.enable()
        try:
            while not signals:
                executor.spin_once(timeout_sec=0.1)
        finally:
            # Teardown can hang, rarely, when all nodes end at once. Say where, and end anyway.
            faulthandler.dump_traceback_later(_TEARDOWN_S, exit=True)
            node.finish()
            node.destroy_node()
    except GraspError as error:
        if log := os.environ.get(TERMINATION_LOG):
            Path(log).write_text(str(error), "utf-8")
        sys.exit(f"error: {error}")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # ros2 launch sends a second one
        rclpy.shutdown()
