"""The two ways to reach an arm: their topics, and what their messages mean."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, String
from sunrisedds_interfaces.msg import JointPosition, JointQuantity
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.problems import Problem
from grasp_core.robot import stacks
from grasp_ros import topics
from iiwa_bridge.relay import StatusTopic
from iiwa_bridge.stops import StopMonitor

#: Marks joint states that this bridge passed on; its own echo would make a dead arm look alive.
RELAYED = "iiwa_bridge"
_FIELDS = [f"a{joint}" for joint in range(1, 8)]
_NAMES_SHOWN = 8
_STACK_TITLES = {"lbr": "lbr_bringup", "ur": "ur_robot_driver", "franka": "franka_ros2"}
_FAST_STACKS = ("ur", "franka")  # they publish at 500 and 1000 Hz


class Driver:
    """The topics and messages of one kind of arm driver."""

    state: topics.Topic
    command: topics.Topic
    remedy_for_silence: str
    #: What to do if nothing takes commands; empty if that is not looked for.
    remedy_for_no_listener = ""
    statuses: tuple[StatusTopic, ...] = ()
    #: The least time between the states that are read.
    state_gap_s = 0.0

    def __init__(self, cell: Cell, read_only: bool = False) -> None:
        self.stops = StopMonitor(cell.arm, read_only)
        self._limits, self._names = cell.limits(), cell.robot.joint_names
        self._finger_names = {joint.name for joint in cell.robot.gripper.joints}
        if server := cell.robot.gripper.file.action_server:
            self._finger_names.add(server.joint)

    def decode(self, message: Any, at: float) -> Floats | Problem | None:
        """The joints received `at` (s); or why there are none; or None if it is not the arm's."""
        raise NotImplementedError

    def encode(self, target: Floats, measured: Floats) -> Any:
        raise NotImplementedError


class SunriseDriver(Driver):
    """The sunrisedds application on a KUKA cabinet."""

    state = topics.Topic(JointPosition, "state")
    command = topics.Topic(JointPosition, "command")
    remedy_for_silence = "start the Sunrise application and check the cable to the cabinet"

    def decode(self, message: JointPosition, at: float) -> Floats:
        return np.array([getattr(message.position, field) for field in _FIELDS])

    def encode(self, target: Floats, measured: Floats) -> JointPosition:
        return JointPosition(
            position=JointQuantity(**dict(zip(_FIELDS, target.tolist(), strict=True)))
        )


class TrajectoryDriver(Driver):
    """A ros2_control joint trajectory controller."""

    def __init__(self, cell: Cell, read_only: bool = False) -> None:
        super().__init__(cell, read_only)
        arm = cell.arm
        self.state = topics.Topic(JointState, stacks.state_topic(arm))
        self.command = topics.Topic(JointTrajectory, stacks.command_topic(arm, self._names))
        title = _STACK_TITLES.get(arm.stack, "the ros2_control stack")
        self.remedy_for_silence = f"start {title} with its joint trajectory controller"
        self.remedy_for_no_listener = "start that controller, or name yours in arm.controller"
        self.statuses = _status_topics(arm.stack)
        self.state_gap_s = 0.004 if arm.stack in _FAST_STACKS else 0.0

    def decode(self, message: JointState, at: float) -> Floats | Problem | None:
        if message.header.frame_id == RELAYED or set() < set(message.name) <= self._finger_names:
            return None
        if (joints := topics.arm_joints(message.name, message.position, self._names)) is not None:
            self.stops.note_state(message.position, message.effort, at)
            return self.stops.frozen or joints
        names = ", ".join(message.name[:_NAMES_SHOWN]) or "no name"
        return Problem(
            "arm",
            f"its joint states arrive, but have {len(message.position)} positions for {names}",
            f"make its driver give one each for {self._names[0]} to {self._names[-1]}, "
            "or set arm.joint_names in the cell file",
        )

    def encode(self, target: Floats, measured: Floats) -> JointTrajectory:
        # The controller has no speed limit of its own, so the time given to it must keep ours.
        periods = max((np.abs(target - measured) / self._limits.step_rad).max(), 1.0)
        duration = Duration(seconds=periods * self._limits.period_s).to_msg()
        point = JointTrajectoryPoint(positions=target.tolist(), time_from_start=duration)
        return JointTrajectory(joint_names=list(self._names), points=[point])


def _status_topics(stack: stacks.Stack) -> tuple[StatusTopic, ...]:
    if stack == "franka":
        return ()
    if stack != "ur":  # a generic stack may be lbr's
        return (StatusTopic(String, stacks.DESCRIPTION_TOPIC, "data", latched=True),)
    found = [
        StatusTopic(Bool, stacks.UR_PROGRAM_TOPIC, "data", latched=True),
        StatusTopic(Float64, stacks.UR_SCALING_TOPIC, "data", latched=False),
    ]
    with suppress(ImportError):  # it only says which kind of stop it is
        kind = import_module("ur_dashboard_msgs.msg").SafetyMode
        found.append(StatusTopic(kind, stacks.UR_SAFETY_TOPIC, "mode", latched=True))
    return tuple(found)


DRIVERS: dict[str, type[Driver]] = {"sunrisedds": SunriseDriver, "ros2_control": TrajectoryDriver}
