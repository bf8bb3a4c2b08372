"""How an arm moves under ros2_control's joint trajectory controller and its stack's filter."""

from collections import deque

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.trajectory_filter import filter_step, lag_of


class TrajectoryController:
    """One arm. Joints are in rad, shape (joints,)."""

    def __init__(self, cell: Cell) -> None:
        arm = cell.arm
        self._lag_s = lag_of(arm)
        self._top_speeds = cell.robot.arm.speed_rad_s * arm.cabinet_speed_fraction
        #: Whether the filter works on the measured joints, and not on its own last output.
        self.closed_loop = arm.stack == "lbr"
        self.reset(cell.home)

    def reset(self, joints: Floats, delay: int = 0) -> None:
        """Hold `joints`, as a controller does when activated. The arm is `delay` cycles late."""
        #: The filter's output.
        self.command = joints.copy()
        self._position = self.command
        self._under_way = deque([self.command] * delay)
        self.accept(self.command, self.command[None], np.zeros(1))

    def accept(self, measured: Floats, points: Floats, times_s: Floats) -> None:
        """Replace the trajectory with points, (n, joints), at their `time_from_start`, (n,).

        The first ramp starts at the measured joints, so whatever lead the old one had is lost.
        """
        self._points = np.vstack([measured, points])
        self._times_s, self._elapsed_s = np.append(0.0, times_s), 0.0

    def stand(self, cycles: int, paused: bool) -> Floats:
        """As `follow` for an arm that cannot move. The trajectory runs on unless it is `paused`."""
        self.command = self._position
        self._under_way = deque([self.command] * len(self._under_way))
        if not paused:
            self._elapsed_s += cycles * CYCLE_S
        return np.tile(self._position, (cycles, 1))

    def follow(self, measured: Floats, cycles: int) -> Floats:
        """Run cycles, and return where the servos are told to be after each, (cycles, joints)."""
        path, servo_error = np.empty((cycles, len(measured))), measured - self._position
        for cycle in range(cycles):
            self._elapsed_s += CYCLE_S
            present = self._position + servo_error if self.closed_loop else self.command
            step = filter_step(self._setpoint() - present, self._lag_s, self._top_speeds)
            self.command = self.command + step
            self._under_way.append(self.command)
            path[cycle] = self._position = self._under_way.popleft()
        return path

    def _setpoint(self) -> Floats:
        """Points without velocities are joined by straight lines."""
        times_s = self._times_s
        return np.array([np.interp(self._elapsed_s, times_s, joint) for joint in self._points.T])
