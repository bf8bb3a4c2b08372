"""The bridge's end of its link to the arm's driver. The other end is `iiwa_bridge.relay`."""

import time
from collections.abc import Callable, Mapping

from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message, serialize_message

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.problems import Problem
from grasp_core.robot import stacks
from grasp_ros import topics
from grasp_ros.relay_process import RelayProcess
from iiwa_bridge.drivers import DRIVERS
from iiwa_bridge.force import ForceReader
from iiwa_bridge.relay import Peers, Route, State, Status, Wrench
from iiwa_bridge.watchdog import STALE_S


class ArmLink:
    """Starts the relay, and exchanges joints with the arm through it.

    `changes` are as for `RelayProcess`.
    """

    def __init__(
        self, cell: Cell, domain: int, changes: Mapping[str, str | None], read_only: bool
    ) -> None:
        self._driver = driver = DRIVERS[cell.arm.driver](cell, read_only)
        self._read_only = read_only
        self.force = ForceReader(cell) if cell.arm.feels_force else None
        self._namespace, self._domain, self._peers = cell.arm.namespace, domain, Peers()
        self._relay = RelayProcess("iiwa_bridge.relay", "arm", changes)
        command = None if read_only else driver.command[:2]
        reading = driver.statuses, driver.state_gap_s, stacks.wrench_topic(cell.arm)
        self._relay.send(
            Route(domain, self._namespace, driver.state[:2], command, STALE_S, *reading)
        )

    @property
    def stop(self) -> Problem | None:
        """Why the driver cannot move the arm now, if it shows a reason."""
        driver = self._driver
        if problem := driver.stops.problem:
            return problem
        if self._read_only or self._peers.has_listener or not driver.remedy_for_no_listener:
            return None
        cause = f"nothing listens on {self._namespace}/{driver.command.name}"
        return Problem("arm", cause, driver.remedy_for_no_listener)

    @property
    def force_problem(self) -> Problem | None:
        """Why an arm that is to be moved with force has none."""
        return self.force.problem if self.force and not self._read_only else None

    @property
    def rivalry(self) -> Problem | None:
        """Whether something else also commands the arm."""
        cause = f"another publisher is on {self._namespace}/{self._driver.command.name}"
        return Problem("arm", cause, "stop it, then reset") if self._peers.has_rival else None

    @property
    def silence(self) -> Problem:
        """What to say while no state arrives."""
        state = self._driver.state
        topic, wanted = f"{self._namespace}/{state.name}", state.kind.__name__
        if others := sorted(each for each in self._peers.state_types if not each.endswith(wanted)):
            cause = f"{topic} carries {others[0]}, not {wanted}"
            return Problem("arm", cause, "correct arm.driver or arm.namespace in the cell file")
        cause = f"nothing on {topic} in DDS domain {self._domain}"
        return Problem("arm", cause, self._driver.remedy_for_silence)

    def poll(self, timeout_s: float, on_state: Callable[[Floats | Problem, float], None]) -> None:
        """Wait for one message. `on_state` gets joints or what is wrong with them, and the time."""
        message = self._relay.receive(timeout_s)
        if isinstance(message, Peers):
            self._peers = message
        elif isinstance(message, Status):
            self._driver.stops.note_status(*message)
            if self.force and message.topic == stacks.DESCRIPTION_TOPIC:
                self.force.note_description(message.value)
        elif isinstance(message, Wrench) and self.force:
            data = deserialize_message(message.data, WrenchStamped)
            self.force.note_wrench(topics.wrench(data), data.header.frame_id, message.received_at)
        elif isinstance(message, State) and time.monotonic() - message.received_at < STALE_S:
            data = deserialize_message(message.data, self._driver.state.kind)
            state = self._driver.decode(data, message.received_at)
            if state is not None:
                if self.force:
                    self.force.note_state(message.received_at)
                on_state(state, message.received_at)

    def send(self, target: Floats, measured: Floats) -> None:
        data = serialize_message(self._driver.encode(target, measured))
        self._relay.send((time.monotonic(), data))

    def require_relay(self) -> None:
        self._relay.require_running()

    def close(self) -> None:
        self._relay.close()
