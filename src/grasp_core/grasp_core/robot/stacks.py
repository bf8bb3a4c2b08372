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
#: As `arm.wrench_topic`, does without force.
NO_WRENCH = "none"


class _Defaults(NamedTuple):
    controller: str
    state_topic: str
    wrench_topic: str


_DEFAULTS: dict[Stack, _Defaults] = {
    "generic": _Defaults("joint_trajectory_controller", "joint_states", ""),
    "lbr": _Defaults(
        "joint_trajectory_controller", "joint_states", "force_torque_broadcaster/wrench"
    ),
    "ur": _Defaults(
        "scaled_joint_trajectory_controller",
        "joint_states",
        "force_torque_sensor_broadcaster/wrench",
    ),
    # Its `joint_states` is a 30 Hz copy from another node, which outlives the driver.
    "franka": _Defaults(
        "{robot}_arm_controller",
        "franka/joint_states",
        "franka_robot_state_broadcaster/external_wrench_in_base_frame",
    ),
}


def state_topic(arm: "Arm") -> str:
    """Where the stack publishes the measured joints."""
    return arm.state_topic or _DEFAULTS[arm.stack].state_topic


def wrench_topic(arm: "Arm") -> str:
    """Where it publishes the external wrench, as a WrenchStamped; empty if there is none."""
    topic = arm.wrench_topic or _DEFAULTS[arm.stack].wrench_topic
    return "" if topic.lower() == NO_WRENCH else topic


def wrench_source(arm: "Arm") -> Stack:
    """Whose frame and sign that wrench has. Any sensor but the stack's own is `generic`."""
    return arm.stack if wrench_topic(arm).endswith(_DEFAULTS[arm.stack].wrench_topic) else "generic"


def command_topic(arm: "Arm", joint_names: Sequence[str]) -> str:
    """Where its controller takes trajectories. Franka names that and the joints for the robot."""
    robot = "fr3" if "fr3" in joint_names[0] else "panda"
    controller = arm.controller or _DEFAULTS[arm.stack].controller.format(robot=robot)
    return f"{controller}/joint_trajectory"
