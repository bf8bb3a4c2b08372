"""The driver's end of its link to a GripperCommand server. The other end is `action_relay`."""

import time
from collections.abc import Mapping

from grasp_core.cell import Cell
from grasp_core.robot.gripper_servers import gripper_server
from grasp_ros.relay_process import RelayProcess
from gripper_driver.action_gripper import ActionGripper
from gripper_driver.action_messages import Goal, News, Position, Route


class ActionLink(ActionGripper):
    """An `ActionGripper` on the wire. `changes` are as for `RelayProcess`."""

    #: The server's driver activates its gripper by itself.
    activated = True

    def __init__(self, cell: Cell, domain: int, changes: Mapping[str, str | None]) -> None:
        super().__init__(cell, self._send_goal)
        server, self._effort_n = gripper_server(cell), cell.robot.gripper.file.force_n
        self._relay = RelayProcess("gripper_driver.action_relay", "gripper", changes)
        self._relay.send(Route(domain, server.action, server.state_topic, server.joint))

    def activate(self) -> None:
        self.move(close=False)

    def poll(self) -> None:
        self._relay.require_running()
        while (message := self._relay.receive(0.0)) is not None:
            if isinstance(message, Position):
                self.note_position(*message)
            elif isinstance(message, News):
                self.note_progress(*message)
            else:
                self.has_server = message.seen
        self.advance(time.monotonic())

    def close(self) -> None:
        self._relay.close()

    def _send_goal(self, number: int, position: float) -> None:
        self._relay.send(Goal(number, position, self._effort_n, time.monotonic()))
