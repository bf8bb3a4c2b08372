"""The two ways to reach an arm. Each lives in a context of its own, in the driver's DDS domain."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from rclpy.context import Context
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from sunrisedds_interfaces.msg import JointPosition, JointQuantity
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.iiwa import JOINT_NAMES
from grasp_ros import topics

#: Marks joint states that this bridge passed on; its own echo would make a dead arm look alive.
RELAYED = "iiwa_bridge"
_FIELDS = [f"a{joint}" for joint in range(1, 8)]


class ArmLink:
    """Calls `on_state` with measured joints, (7,), from within `poll`."""

    state: topics.Topic
    command: topics.Topic
    advice: str

    def __init__(
        self,
        cell: Cell,
        domain: int,
        discovery: str,
        read_only: bool,
        on_state: Callable[[Floats], None],
    ) -> None:
        self._limits, self._on_state = cell.limits(), on_state
        if discovery:  # rcl reads this when a context starts, and the graph's has started
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = discovery
        self._context = context = Context()
        rclpy.init(
            args=[],
            context=context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self._node = Node(
            "iiwa_link",
            namespace=cell.arm.namespace or "/",
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._node.create_subscription(
            self.state.kind, self.state.name, self._on_message, self.state.listening_qos
        )
        self._publisher = None
        if not read_only:
            self._publisher = self._node.create_publisher(self.command.kind, self.command.name, 1)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self.missing = (
            f"arm: nothing on {cell.arm.namespace}/{self.state.name} in DDS domain {domain}; "
            + self.advice
        )

    def poll(self, timeout_s: float) -> None:
        self._executor.spin_once(timeout_sec=timeout_s)

    def send(self, target: Floats, measured: Floats) -> None:
        if self._publisher:
            self._publisher.publish(self._encode(target, measured))

    def rivalry(self) -> str:
        """The problem, if something else also commands the arm."""
        if not self._publisher or self._node.count_publishers(self._publisher.topic_name) < 2:
            return ""
        return f"arm: another publisher is on {self._publisher.topic_name}; stop it, then reset"

    def close(self) -> None:
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(seconds=0.1))
        self._node.destroy_node()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)

    def _on_message(self, message: Any) -> None:
        if (joints := self._decode(message)) is not None:
            self._on_state(joints)

    def _decode(self, message: Any) -> Floats | None:
        raise NotImplementedError

    def _encode(self, target: Floats, measured: Floats) -> Any:
        raise NotImplementedError


class SunriseLink(ArmLink):
    state = topics.Topic(JointPosition, "state", lossy=True)
    command = topics.Topic(JointPosition, "command")
    advice = "start the Sunrise application and check the cable to the cabinet"

    def _decode(self, message: JointPosition) -> Floats:
        return np.array([getattr(message.position, field) for field in _FIELDS])

    def _encode(self, target: Floats, measured: Floats) -> JointPosition:
        return JointPosition(
            position=JointQuantity(**dict(zip(_FIELDS, target.tolist(), strict=True)))
        )


class TrajectoryLink(ArmLink):
    state = topics.Topic(JointState, "joint_states", lossy=True)
    command = topics.Topic(JointTrajectory, "joint_trajectory_controller/joint_trajectory")
    advice = "start the ros2_control stack with its joint trajectory controller"

    def _decode(self, message: JointState) -> Floats | None:
        if message.header.frame_id == RELAYED:
            return None
        return topics.arm_joints(message.name, message.position)

    def _encode(self, target: Floats, measured: Floats) -> JointTrajectory:
        # The controller has no speed limit of its own, so the time given to it must keep ours.
        periods = max((np.abs(target - measured) / self._limits.step_rad).max(), 1.0)
        duration = Duration(seconds=periods * self._limits.period_s).to_msg()
        point = JointTrajectoryPoint(positions=target.tolist(), time_from_start=duration)
        return JointTrajectory(joint_names=list(JOINT_NAMES), points=[point])


LINKS = {"sunrisedds": SunriseLink, "ros2_control": TrajectoryLink}
