"""The two ways to reach an arm: their topics, and what their messages mean."""

from typing import Any

import numpy as np
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from sunrisedds_interfaces.msg import JointPosition, JointQuantity
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.problems import Problem
from grasp_ros import topics

#: Marks joint states that this bridge passed on; its own echo would make a dead arm look alive.
RELAYED = "iiwa_bridge"
_FIELDS = [f"a{joint}" for joint in range(1, 8)]
_NAMES_SHOWN = 8


class Driver:
    """The topics and messages of one kind of arm driver."""

    state: topics.Topic
    command: topics.Topic
    remedy_for_silence: str

    def __init__(self, cell: Cell) -> None:
        self._limits, self._names = cell.limits(), cell.robot.joint_names
        self._finger_names = {joint.name for joint in cell.robot.gripper.joints}

    def decode(self, message: Any) -> Floats | Problem | None:
        """The measured joints; or why there are none; or None if it is not the arm's."""
        raise NotImplementedError

    def encode(self, target: Floats, measured: Floats) -> Any:
        raise NotImplementedError


class SunriseDriver(Driver):
    """The sunrisedds application on a KUKA cabinet."""

    state = topics.Topic(JointPosition, "state")
    command = topics.Topic(JointPosition, "command")
    remedy_for_silence = "start the Sunrise application and check the cable to the cabinet"

    def decode(self, message: JointPosition) -> Floats:
        return np.array([getattr(message.position, field) for field in _FIELDS])

    def encode(self, target: Floats, measured: Floats) -> JointPosition:
        return JointPosition(
            position=JointQuantity(**dict(zip(_FIELDS, target.tolist(), strict=True)))
        )


class TrajectoryDriver(Driver):
    """A ros2_control joint trajectory controller."""

    state = topics.Topic(JointState, "joint_states")
    command = topics.Topic(JointTrajectory, "joint_trajectory_controller/joint_trajectory")
    remedy_for_silence = "start the ros2_control stack with its joint trajectory controller"

    def decode(self, message: JointState) -> Floats | Problem | None:
        if message.header.frame_id == RELAYED or set() < set(message.name) <= self._finger_names:
            return None
        if (joints := topics.arm_joints(message.name, message.position, self._names)) is not None:
            return joints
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


DRIVERS = {"sunrisedds": SunriseDriver, "ros2_control": TrajectoryDriver}
