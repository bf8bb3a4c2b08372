"""The emulated ros2_control stack on the wire."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, String
from trajectory_msgs.msg import JointTrajectory

from grasp_core.cell import Cell
from grasp_core.robot import stacks
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_description.urdf import urdf
from grasp_emulator.force_sensor import LBR_DAMPING, wrench_frame
from grasp_emulator.plant import PlantProcess
from grasp_emulator.stack import Report
from grasp_ros import topics
from grasp_ros.node import GraphNode

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LBR_HARDWARE = """<ros2_control name="lbr_system_interface" type="system"><hardware>
<plugin>lbr_ros2_control::SystemInterface</plugin><param name="open_loop">{}</param>
</hardware><sensor name="estimated_ft_sensor"><param name="damping">{}</param></sensor>
</ros2_control></robot>"""


class StackTopics:
    """Gives a node the topics of the cell's stack, and connects them to the plant."""

    def __init__(self, node: GraphNode, cell: Cell, plant: PlantProcess) -> None:
        self._node, self._plant, self._names = node, plant, cell.robot.joint_names
        self._stack, space = cell.arm.stack, cell.arm.namespace
        self._last: Report | None = None
        self._rival: Publisher | None = None
        self._send = node.sender(
            topics.Topic(JointState, f"{space}/{stacks.state_topic(cell.arm)}")
        )
        if cell.arm.feels_force:
            wrenches = topics.Topic(WrenchStamped, f"{space}/{stacks.wrench_topic(cell.arm)}")
            self._send_wrench, self._frame = node.sender(wrenches), wrench_frame(cell)
        if self._stack == "ur":
            scaling = topics.Topic(Float64, f"{space}/{stacks.UR_SCALING_TOPIC}")
            self._send_scaling = node.sender(scaling)
            self._send_program = self._latched(Bool, f"{space}/{stacks.UR_PROGRAM_TOPIC}")
        elif self._stack == "lbr":
            self._send_urdf = self._latched(String, f"{space}/{stacks.DESCRIPTION_TOPIC}")
            self._urdf_start = urdf(cell).rpartition("</robot>")[0]
        self._commands = f"{space}/{stacks.command_topic(cell.arm, self._names)}"
        node.listen(topics.Topic(JointTrajectory, self._commands), self._obey)
        node.create_timer(CYCLE_S, lambda: self._publish(plant.call("report")))

    def set_rival(self, present: bool) -> None:
        """Start or end another publisher of trajectories."""
        if self._rival:
            self._node.destroy_publisher(self._rival)
        self._rival = None
        if present:
            self._rival = self._node.create_publisher(JointTrajectory, self._commands, 1)

    @contextmanager
    def standing(self) -> Iterator[None]:
        """Go on reporting while the plant is busy, or filling a tray would look like a stop."""
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(CYCLE_S):
                if (last := self._last) and not last.stopped:
                    self._publish(last._replace(efforts=-last.efforts))

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _latched(self, kind: Any, name: str) -> Any:
        return self._node.create_publisher(kind, name, _LATCHED).publish

    def _publish(self, report: Report) -> None:
        last, self._last = self._last, report
        stamp = topics.to_stamp(time.time())
        if report.wrench is not None:
            self._send_wrench(topics.wrench_message(report.wrench, stamp, self._frame))
        if report.joints is not None:
            # The real broadcaster keeps no order either.
            state = topics.joint_state(stamp, report.joints[::-1], self._names[::-1])
            state.effort = report.efforts[::-1].tolist()
            self._send(state)
        if self._stack == "ur":
            self._send_scaling(Float64(data=0.0 if report.stopped else 100.0))
            if not last or last.program_running != report.program_running:
                self._send_program(Bool(data=report.program_running))
        elif self._stack == "lbr" and (not last or last.open_loop != report.open_loop):
            hardware = _LBR_HARDWARE.format(report.open_loop, LBR_DAMPING)
            self._send_urdf(String(data=self._urdf_start + hardware))

    def _obey(self, trajectory: JointTrajectory) -> None:
        names, points = trajectory.joint_names, trajectory.points
        rows = [topics.arm_joints(names, point.positions, self._names) for point in points]
        if rows and len(names) == len(self._names) and all(row is not None for row in rows):
            times_s = [topics.to_seconds(point.time_from_start) for point in points]
            self._plant.call("trajectory", np.array(rows), np.array(times_s))
