"""The program at the arm's end of the link: it passes bytes between DDS and `iiwa_bridge`.

`grasp_ros.relay_process` says why it is a process of its own. Times are `time.monotonic`.
"""

import gc
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from grasp_ros.relay_process import join_domain

_LOOK_S = 0.05
_WRENCH_GAP_S = 0.004
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StatusTopic(NamedTuple):
    """A topic on which the driver says something of the robot, in one field."""

    kind: Any
    name: str
    field: str
    latched: bool


class Route(NamedTuple):
    """The first thing that the relay is sent. After it come commands, each as (time, bytes)."""

    domain: int
    namespace: str
    state: tuple[Any, str]  # the message type and the topic
    command: tuple[Any, str] | None  # None to make no publisher
    stale_s: float  # an older command is dropped
    statuses: tuple[StatusTopic, ...]
    state_gap_s: float  # a state that comes sooner after the last is dropped
    wrench: str  # the topic; empty for none


class State(NamedTuple):
    """A serialised message from the arm, and when it came."""

    received_at: float
    data: bytes


class Wrench(NamedTuple):
    """A serialised WrenchStamped, and when it came."""

    received_at: float
    data: bytes


class Status(NamedTuple):
    """The field of a `StatusTopic`. Sent when it changes."""

    topic: str
    value: Any


class Peers(NamedTuple):
    """Who else is on the two topics. Sent when it changes."""

    state_types: frozenset[str] = frozenset()
    has_rival: bool = False
    has_listener: bool = False


class Relay:
    """The ROS node of the link, in the arm's DDS domain."""

    def __init__(self, bridge: Connection) -> None:
        self._bridge, self._peers = bridge, Peers()
        self._state_at, self._statuses = 0.0, dict[str, Any]()
        self._wrench_at = 0.0
        self._route = route = bridge.recv()
        self._node = node = join_domain("iiwa_link", route.domain, route.namespace)
        no_events = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._states = node.create_subscription(
            *route.state, self._pass_state, _NEWEST, raw=True, event_callbacks=no_events
        )
        if route.wrench:
            node.create_subscription(
                WrenchStamped,
                route.wrench,
                self._pass_wrench,
                _NEWEST,
                raw=True,
                event_callbacks=no_events,
            )
        for topic in route.statuses:
            qos, callback = (
                _LATCHED if topic.latched else _NEWEST,
                partial(self._pass_status, topic),
            )
            node.create_subscription(
                topic.kind, topic.name, callback, qos, event_callbacks=no_events
            )
        self._commands = None
        if route.command:
            events = PublisherEventCallbacks(use_default_callbacks=False)
            self._commands = node.create_publisher(*route.command, 1, event_callbacks=events)
        node.create_timer(_LOOK_S, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def run(self) -> None:
        """Until the bridge closes its end, or dies."""
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        sending = threading.Thread(target=self._pass_commands, daemon=True)
        sending.start()
        gc.freeze()
        with suppress(ConnectionError):
            while sending.is_alive():
                executor.spin_once(timeout_sec=0.1)
        sending.join()
        if self._commands:  # the last one is a hold
            self._commands.wait_for_all_acked(Duration(seconds=0.1))
        self._node.destroy_node()
        rclpy.shutdown()

    def _pass_state(self, data: bytes) -> None:
        if (now := time.monotonic()) - self._state_at >= self._route.state_gap_s:
            self._state_at = now
            self._bridge.send(State(now, data))

    def _pass_wrench(self, data: bytes) -> None:
        if (now := time.monotonic()) - self._wrench_at >= _WRENCH_GAP_S:
            self._wrench_at = now
            self._bridge.send(Wrench(now, data))

    def _pass_status(self, topic: StatusTopic, message: Any) -> None:
        if (value := getattr(message, topic.field)) != self._statuses.get(topic.name):
            self._statuses[topic.name] = value
            self._bridge.send(Status(topic.name, value))

    def _pass_commands(self) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                sent_at, data = self._bridge.recv()
                if self._commands and time.monotonic() - sent_at < self._route.stale_s:
                    self._commands.publish(data)

    def _look(self) -> None:
        node, commands = self._node, self._commands
        publishers = node.get_publishers_info_by_topic(self._states.topic_name)
        peers = Peers(
            frozenset(each.topic_type for each in publishers),
            commands is not None and node.count_publishers(commands.topic_name) > 1,
            commands is not None and commands.get_subscription_count() > 0,
        )
        if peers != self._peers:
            self._peers = peers
            self._bridge.send(peers)


def main() -> None:
    Relay(Connection(sys.stdin.fileno())).run()
