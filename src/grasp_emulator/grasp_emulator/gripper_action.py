"""The emulated GripperCommand server on the wire."""

import time
from typing import Any

import numpy as np
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future
from sensor_msgs.msg import JointState

from grasp_core.cell import Cell
from grasp_core.robot.gripper_servers import gripper_server
from grasp_emulator.gripper_servers import Ending
from grasp_emulator.plant import PlantProcess
from grasp_ros import topics
from grasp_ros.node import GraphNode

_RATES_HZ = {"franka_gripper": 15, "gripper_controller": 50}


class GripperAction:
    """Gives a node the action and the joint states of the cell's gripper."""

    def __init__(self, node: GraphNode, cell: Cell, plant: PlantProcess) -> None:
        server, self._node, self._plant = gripper_server(cell), node, plant
        self._joint, self._endings = server.joint, dict[bytes, Future]()
        self._send = node.sender(topics.Topic(JointState, server.state_topic))
        self._server = ActionServer(
            node, GripperCommand, server.action, self._execute, cancel_callback=self._cancel
        )
        node.create_timer(1 / _RATES_HZ[server.kind], self._publish)

    async def _execute(self, handle: Any) -> Any:
        goal = bytes(handle.goal_id.uuid)
        self._endings[goal] = ended = Future(executor=self._node.executor)
        self._plant.call("gripper_goal", goal, handle.request.command.position)
        await ended
        ending: Ending = ended.result()
        if ending.status == "succeeded":
            handle.succeed()
        elif ending.status == "canceled" and handle.is_cancel_requested:
            handle.canceled()
        else:  # a preempted goal too, since only a client can cancel one
            handle.abort()
        return GripperCommand.Result(
            position=ending.position, stalled=ending.stalled, reached_goal=ending.reached_goal
        )

    def _cancel(self, handle: Any) -> Any:
        self._plant.call("cancel_gripper_goal", bytes(handle.goal_id.uuid))
        return CancelResponse.ACCEPT

    def _publish(self) -> None:
        position, endings = self._plant.call("gripper_report")
        if position is not None:
            stamp = topics.to_stamp(time.time())
            self._send(topics.joint_state(stamp, np.array([position]), [self._joint]))
        for ending in endings:
            self._endings.pop(ending.goal).set_result(ending)
