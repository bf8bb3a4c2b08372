"""The program at the server's end of the link; see `grasp_ros.relay_process`."""

import gc
import sys
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from control_msgs.action import GripperCommand
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from grasp_ros.relay_process import join_domain
from gripper_driver.action_gripper import Progress
from gripper_driver.action_messages import OWN_FRAME, Goal, News, Position, Route, ServerSeen

_CYCLE_S = 0.01  # a broadcaster publishes at 500 Hz; the rest is dropped unread
_STALE_S = 0.2


class ActionRelay:
    """The ROS node of the link, in the server's DDS domain."""

    def __init__(self, driver: Connection) -> None:
        self._driver, self._passed_at, self._seen = driver, 0.0, False
        self._route: Route = driver.recv()
        self._node = node = join_domain("gripper_link", self._route.domain)
        self._client = ActionClient(node, GripperCommand, self._route.action)
        node.create_subscription(
            JointState, self._route.state_topic, self._pass_state, qos_profile_sensor_data, raw=True
        )

    def run(self) -> None:
        """Until the driver closes its end, or dies. A goal that is under way is left to finish."""
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        gc.freeze()
        with suppress(EOFError, ConnectionError):
            while True:
                executor.spin_once(timeout_sec=_CYCLE_S)
                while self._driver.poll():
                    self._pass_goal(self._driver.recv())
                if (seen := self._client.server_is_ready()) != self._seen:
                    self._seen = seen
                    self._driver.send(ServerSeen(seen))
        self._node.destroy_node()
        rclpy.shutdown()

    def _pass_state(self, data: bytes) -> None:
        if (now := time.monotonic()) - self._passed_at < _CYCLE_S:
            return
        state, joint = deserialize_message(data, JointState), self._route.joint
        # The shortest name that ends so is the joint, under whatever prefix.
        pairs = zip(state.name, state.position, strict=False)
        found = [(len(name), position) for name, position in pairs if name.endswith(joint)]
        if found and state.header.frame_id != OWN_FRAME:
            self._passed_at = now
            self._driver.send(Position(min(found)[1], now))

    def _pass_goal(self, goal: Goal) -> None:
        if time.monotonic() - goal.sent_at < _STALE_S:
            message = GripperCommand.Goal()
            message.command.position, message.command.max_effort = goal.position, goal.effort_n
            sent = self._client.send_goal_async(message)
            sent.add_done_callback(partial(self._on_answer, goal.number))

    def _on_answer(self, number: int, answer: Any) -> None:
        if (handle := answer.result()).accepted:
            self._driver.send(News(number, Progress.ACCEPTED))
            handle.get_result_async().add_done_callback(partial(self._on_result, number))

    def _on_result(self, number: int, ended: Any) -> None:
        succeeded = ended.result().status == GoalStatus.STATUS_SUCCEEDED
        self._driver.send(News(number, Progress.SUCCEEDED if succeeded else Progress.FAILED))


def main() -> None:
    ActionRelay(Connection(sys.stdin.fileno())).run()
