"""An emulated ros2_control stack, without ROS: what it does and reports when its robot stops."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_emulator.faults import Faults
from grasp_emulator.force_sensor import ForceSensor
from grasp_emulator.trajectory_controller import TrajectoryController

_TORQUE_NOISE_NM = 0.02


class Report(NamedTuple):
    """What a stack publishes in one cycle."""

    joints: Floats | None  # rad; None while it is silent
    efforts: Floats  # N m; only the sensors' noise
    stopped: bool
    program_running: bool
    open_loop: bool
    wrench: Floats | None  # as `ForceSensor.read` gives it; None while there is none


class EmulatedStack:
    """The stack that a cell file names. `halted` is whether the world has stopped the arm."""

    def __init__(self, cell: Cell, faults: Faults) -> None:
        self._name, self._faults = cell.arm.stack, faults
        self._controller, self._rng = TrajectoryController(cell), np.random.default_rng(0)
        self._joints, self._efforts = cell.home, self._rng.normal(size=len(cell.home))
        self._delay, self._feels_force = 0, cell.arm.feels_force
        self.sensor = ForceSensor(cell)
        self._wrench = self.sensor.read(cell.home)

    def restart(self, joints: Floats, delay: int) -> None:
        """Stand at `joints` with no trajectory. The arm follows `delay` cycles late."""
        self._delay = delay
        self._controller.reset(joints, delay)

    def accept(self, measured: Floats, points: Floats, times_s: Floats) -> None:
        """As for `TrajectoryController`. Like it, ignores points whose times do not increase."""
        if len(points) and times_s[0] >= 0 and (np.diff(times_s) > 0).all():
            start = self._controller.command if self._echoes else measured
            self._controller.accept(start, points, times_s)

    def follow(self, measured: Floats, cycles: int, halted: bool) -> Floats:
        """Where the servos are told to be after each cycle, (cycles, joints)."""
        controller, stopped = self._controller, self._is_stopped(halted)
        controller.closed_loop = self._name == "lbr" and not self._echoes
        if not stopped and "arm_blocked" not in self._faults:
            return controller.follow(measured, cycles)
        path = controller.stand(cycles, paused=stopped and self._name == "ur")
        # A controller that stays active through a stop keeps its trajectory, and goes on with it.
        if not self._program_running or (stopped and self._name in ("lbr", "franka")):
            controller.reset(path[-1], self._delay)
        return path

    def report(self, measured: Floats, halted: bool) -> Report:
        stopped = self._is_stopped(halted)
        if not (stopped and self._name == "lbr"):  # which repeats its last state
            self._joints = self._controller.command if self._echoes else measured.copy()
            self._efforts = self._rng.normal(0, _TORQUE_NOISE_NM, len(measured))
            self._wrench = self.sensor.read(self._joints)
        silent = "arm_silent" in self._faults or (stopped and self._name == "franka")
        joints = None if silent else self._joints
        wrench: Floats | None = self._wrench
        if silent or not self._feels_force or "arm_no_force" in self._faults:
            wrench = None
        elif "arm_force_nan" in self._faults:
            wrench = np.full(6, np.nan)
        return Report(joints, self._efforts, stopped, self._program_running, self._echoes, wrench)

    @property
    def _echoes(self) -> bool:
        return self._name == "lbr" and "arm_open_loop" in self._faults

    @property
    def _program_running(self) -> bool:
        return not (self._name == "ur" and "arm_no_program" in self._faults)

    def _is_stopped(self, halted: bool) -> bool:
        return halted or "arm_stopped" in self._faults or not self._program_running
