"""How an arm follows its targets under ros2_control: a ramp to each, and the stack's filter."""

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.settings import Arm
from grasp_core.robot.stacks import Stack

#: The time constant (s) with which the arm follows the controller's setpoint.
_LAGS_S: dict[Stack, float] = {
    "generic": 0.095,  # the slowest of the others
    "lbr": 0.095,  # pid_p: a tenth of the error in each 10 ms
    "ur": 0.03,  # servoj_lookahead_time
    "franka": 0.05,  # d / p of the effort controller's first four joints
}


def lag_of(arm: Arm) -> float:
    return arm.lag_s or _LAGS_S[arm.stack]


def filter_step(errors_rad: Floats, lag_s: Floats | float, top_speeds_rad_s: Floats) -> Floats:
    """The move of one cycle toward setpoints that lie `errors_rad` away, (..., joints)."""
    step = (1 - np.exp(-CYCLE_S / lag_s)) * errors_rad
    too_fast = (np.abs(step) / (top_speeds_rad_s * CYCLE_S)).max(axis=-1, keepdims=True)
    return np.asarray(step / np.maximum(too_fast, 1))


class FilteredArms:
    """A batch of arms, as `JointInterpolator`. Each period's ramp starts where the arm is."""

    def __init__(self, count: int, top_speeds_rad_s: Floats, arm: Arm, period_s: float) -> None:
        shape = count, len(top_speeds_rad_s)
        self.joints, self.speeds, self._starts, self._targets = np.zeros((4, *shape))
        self._top_speeds, self._arm, self._ramp = top_speeds_rad_s, arm, round(period_s / CYCLE_S)
        self._lags_s, self._delays = np.ones((count, 1)), np.zeros(count, int)
        self._cycles = np.zeros(count, int)  # since the ramp began

    def reset(self, arms: Ints, joints: Floats, acceleration_rad_s2: Floats, delay: Ints) -> None:
        """An arm that accelerates less than the cell file says lags more than its stack's own."""
        slowness = np.sqrt(self._arm.acceleration_rad_s2 / acceleration_rad_s2)
        self._lags_s[arms, 0], self._delays[arms] = lag_of(self._arm) * slowness, delay
        self.joints[arms] = joints
        self.stop(arms)

    def stop(self, arms: Ints) -> None:
        self._starts[arms] = self._targets[arms] = self.joints[arms]
        self.speeds[arms] = 0.0

    def follow(self, arms: Ints, targets: Floats, cycles: int) -> Floats:
        path = np.empty((len(arms), cycles, len(self._top_speeds)))
        joints, starts, goals = self.joints[arms], self._starts[arms], self._targets[arms]
        elapsed, due = self._cycles[arms], np.minimum(self._delays[arms], cycles - 1)
        for cycle in range(cycles):
            anew = (cycle == due) & ((targets != goals).any(axis=1) | (elapsed >= self._ramp))
            starts[anew], goals[anew], elapsed[anew] = joints[anew], targets[anew], 0
            elapsed += 1
            setpoints = starts + (goals - starts) * np.minimum(elapsed / self._ramp, 1)[:, None]
            step = filter_step(setpoints - joints, self._lags_s[arms], self._top_speeds)
            path[:, cycle] = joints = joints + step
        self.joints[arms], self._starts[arms], self._targets[arms] = joints, starts, goals
        self._cycles[arms], self.speeds[arms] = elapsed, step / CYCLE_S
        return path
