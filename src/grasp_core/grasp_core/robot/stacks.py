"""The ros2_control stacks that grasp knows, and their topics. See docs/ros2-control.md."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from grasp_core.robot.settings import Arm

Stack = Literal["generic", "lbr", "ur", "franka"]

#: The URDF, which holds the hardware plugin's parameters. Topics are under `arm.namespace`.
DESCRIPTION_TOPIC = "robot_description"
UR_PROGRAM_TOPIC = "io_and_status_controller/robot_program_running"
UR_SAFETY_TOPIC = "io_and_status_controller/safety_mode"
UR_SCALING_TOPIC = "speed_scaling_state_broadcaster/speed_scaling"


class _Defaults(NamedTuple):
    controller: str
    state_topic: str


_DEFAULTS: dict[Stack, _Defaults] = {
    "generic": _Defaults("joint_trajectory_controller", "joint_states"),
    "lbr": _Defaults("joint_trajectory_controller", "joint_states"),
    "ur": _Defaults("scaled_joint_trajectory_controller", "joint_states"),
    # Its `joint_states` is a 30 Hz copy from another node, which outlives the driver.
    "franka": _Defaults("{robot}_arm_controller", "franka/joint_states"),
}


def state_topic(arm: "Arm") -> str:
    """Where the stack publishes the measured joints."""
    return arm.state_topic or _DEFAULTS[arm.stack].state_topic


def command_topic(arm: "Arm", joint_names: Sequence[str]) -> str:
    """Where its controller takes trajectories. Franka names that and the joints for the robot."""
    robot = "fr3" if "fr3" in joint_names[0] else "panda"
    controller = arm.controller or _DEFAULTS[arm.stack].controller.format(robot=robot)
    return f"{controller}/joint_trajectory"
