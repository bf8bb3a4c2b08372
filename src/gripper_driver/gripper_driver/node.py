"""`gripper_driver`: commands in, the gripper's status out."""

import json
import time

import numpy as np
from builtin_interfaces.msg import Time

from grasp_core.cell import Cell
from grasp_core.clock import Clock
from grasp_core.problems import Problem
from grasp_interfaces.msg import GripperCommand, GripperState
from grasp_ros import topics
from grasp_ros.node import WatchedNode
from gripper_driver.action_link import ActionLink
from gripper_driver.action_messages import OWN_FRAME
from gripper_driver.link import GripperLink

_POLL_S = 0.025
_STALE_S = 0.2


class GripperDriver(WatchedNode):
    """The node that commands the gripper and publishes its status."""

    def __init__(self) -> None:
        super().__init__("gripper_driver", "gripper")
        cell = self.read_cell()
        self._model = cell.robot.gripper
        self.hardware, self._link = self._model.title, self._connect(cell)
        self._last_command, self._last_sent_at, self._time = Time(), -np.inf, Clock()
        self._send_state = self.sender(topics.GRIPPER_STATE)
        self._send_joints = self.sender(topics.JOINT_STATES)
        if not self.setting("shadow", False, "Only read: take no commands"):
            self.listen(topics.GRIPPER_COMMAND, self._on_command)
        self._publish_joint()
        self.create_timer(_POLL_S, self._poll)
        self.create_timer(0.1, self._publish_joint)

    def problem(self) -> Problem | None:
        return self._link.problem

    def finish(self) -> None:
        self._link.close()

    def _connect(self, cell: Cell) -> GripperLink | ActionLink:
        settings = cell.gripper
        port = self.setting("port", "", "A serial port to use in place of the cell file's")
        emulated = self.setting("emulated", False, "Look for the action in the graph's own domain")
        changes = self.setting("link_environment", "{}", "JSON: variables for the link alone")
        if settings.driver == "action":
            domain = self.context.get_domain_id() if emulated else cell.arm.dds_domain
            return ActionLink(cell, domain, json.loads(changes))
        return GripperLink(settings.model_copy(update={"port": port or settings.port}), self._model)

    def _on_command(self, message: GripperCommand) -> None:
        now = self._time.now()
        sent_at = self._time.from_stamp(topics.to_seconds(message.header.stamp))
        if (
            sent_at <= self._last_sent_at
            or abs(now - sent_at) > _STALE_S
            or not self._link.connected
        ):
            return
        if message.command == GripperCommand.ACTIVATE:
            self._link.activate()
        elif message.command in (
            GripperCommand.OPEN,
            GripperCommand.CLOSE,
            GripperCommand.GRIP_AGAIN,
        ):
            close, again = (
                message.command != GripperCommand.OPEN,
                message.command == GripperCommand.GRIP_AGAIN,
            )
            self._link.move(close, again, message.opening_m)
        self._last_command, self._last_sent_at = message.header.stamp, sent_at
        self._poll()

    def _poll(self) -> None:
        link, before = self._link, self._link.problem
        link.poll()
        if link.problem != before:
            self.beat()
        if link.connected:
            state = GripperState(
                last_command=self._last_command, activated=link.activated, **link.reading._asdict()
            )
            state.header.stamp = topics.to_stamp(time.time())
            self._send_state(state)

    def _publish_joint(self) -> None:
        model = self._model
        position = model.positions(self._link.reading.opening_m)[[model.driven]]
        if self._link.connected:
            stamp = topics.to_stamp(time.time())
            message = topics.joint_state(stamp, position, [model.joints[model.driven].name])
            message.header.frame_id = OWN_FRAME
            self._send_joints(message)
