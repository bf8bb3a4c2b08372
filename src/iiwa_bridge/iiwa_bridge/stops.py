"""How each arm driver shows that the robot has stopped, and what the operator does about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from grasp_core.problems import Problem
from grasp_core.robot import stacks

if TYPE_CHECKING:
    from grasp_core.robot.settings import Arm

#: The stacks on which a stop ends the stream of joint states, and how to start it again.
RESTARTS = {
    "lbr": "clear any stop on the smartPAD, and start LBRServer and lbr_bringup again",
    "franka": "clear any reflex or user stop, and recover or restart franka_ros2",
}
_UR_RESTART = "clear it on the pendant, stop the External Control program and play it again"
#: By `ur_dashboard_msgs/SafetyMode`. The modes 1 and 2, normal and reduced, allow motion.
_UR_STOPS = {
    3: "a protective stop",
    4: "recovery mode",
    5: "a safeguard stop",
    6: "an emergency stop",
    7: "an emergency stop",
    8: "a safety violation",
    9: "a safety fault",
    12: "a safeguard stop",
    13: "a stop by its enabling device",
}
_UR_PAUSED = Problem(
    "arm", "its speed scaling is 0: a protective or emergency stop, or a pause", _UR_RESTART
)
_UR_NO_PROGRAM = Problem(
    "arm",
    "its External Control program is not running",
    "clear any stop on the pendant, and play the program",
)
_OPEN_LOOP = Problem(
    "arm",
    "lbr_fri_ros2_stack has open_loop on, so it reports its commands as the measured joints",
    "set open_loop: false in lbr_system_config.yaml and start lbr_bringup again",
)


def silence_in_motion(arm: "Arm") -> Problem:
    """What it means when the joint states end while the arm is driven."""
    if restart := RESTARTS.get(arm.stack):
        return Problem("arm", "its state went silent, as it does when the robot stops", restart)
    program = "its Sunrise application" if arm.driver == "sunrisedds" else "its driver"
    remedy = f"look for a stop on the pendant, and restart {program}"
    return Problem("arm", "its state went silent in mid-motion", remedy)


def is_open_loop(description: str) -> bool | None:
    """Whether a URDF has lbr's plugin echo commands; None unless it is a ros2_control stack's."""
    try:
        plugins = ElementTree.fromstring(description).findall("ros2_control/hardware")
    except ElementTree.ParseError:
        return None
    if not plugins:
        return None
    return any(
        plugin.findtext("param[@name='open_loop']", "").strip().lower() == "true"
        for plugin in plugins
        if "lbr_ros2_control" in plugin.findtext("plugin", "")
    )


class StopMonitor:
    """Reads a stack's status topics and joint states for a reason not to move. It latches nothing.

    With `read_only`, a robot that is measured truly but cannot be moved has no problem.
    """

    def __init__(self, arm: "Arm", read_only: bool = False) -> None:
        self._arm, self._read_only = arm, read_only
        self._status: dict[str, Any] = {}
        self._open_loop: bool | None = None
        self._readings: tuple[float, ...] = ()
        self._changed_at = 0.0
        self.frozen: Problem | None = None

    @property
    def problem(self) -> Problem | None:
        """Why the arm must not be driven, as of the newest messages."""
        if self._open_loop:
            return _OPEN_LOOP
        if self._arm.stack == "lbr" and self._open_loop is None:
            cause = f"{self._missing(stacks.DESCRIPTION_TOPIC)} shows whether open_loop is off"
            return Problem("arm", cause, "start lbr_bringup with its robot_state_publisher")
        if self._arm.stack == "ur" and not self._read_only:
            return self._ur_problem()
        return self.frozen

    def note_status(self, topic: str, value: Any) -> None:
        """Take in the one field of a message on one of the topics in `stacks`."""
        if topic != stacks.DESCRIPTION_TOPIC:
            self._status[topic] = value
        elif (open_loop := is_open_loop(value)) is not None:  # the graph publishes a URDF too
            self._open_loop = open_loop

    def note_state(self, positions: Sequence[float], efforts: Sequence[float], at: float) -> None:
        """Take in a joint state, and its time (s).

        A broadcaster repeats the last state of a robot that it has lost. Live torque sensors never
        repeat themselves for long; mock hardware, whose torques are 0 or NaN, does.
        """
        readings, restart = (*positions, *efforts), RESTARTS.get(self._arm.stack)
        if readings != self._readings or not any(abs(effort) > 0 for effort in efforts):
            self._readings, self._changed_at, self.frozen = readings, at, None
        elif restart and 0 < self._arm.frozen_s <= at - self._changed_at:
            cause = "its state is frozen, as it is when the robot stops or its link is lost"
            self.frozen = Problem("arm", cause, restart)

    def _ur_problem(self) -> Problem | None:
        if (mode := self._status.get(stacks.UR_SAFETY_TOPIC, 1)) not in (1, 2):
            stop = _UR_STOPS.get(mode, f"safety mode {mode}")
            return Problem("arm", f"it reports {stop}", _UR_RESTART)
        if not self._status.get(stacks.UR_PROGRAM_TOPIC):  # nothing is sent until it first runs
            return _UR_NO_PROGRAM
        if (scaling := self._status.get(stacks.UR_SCALING_TOPIC)) is None:
            cause = f"{self._missing(stacks.UR_SCALING_TOPIC)} shows whether it has stopped"
            return Problem("arm", cause, "activate speed_scaling_state_broadcaster")
        return None if scaling > 0 else _UR_PAUSED

    def _missing(self, topic: str) -> str:
        return f"nothing on {self._arm.namespace}/{topic}"
