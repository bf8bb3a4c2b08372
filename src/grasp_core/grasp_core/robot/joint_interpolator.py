"""How the Sunrise cabinet follows its target; training and the emulated cabinet share this."""

import numpy as np

from grasp_core.arrays import Floats, Ints, compiled
from grasp_core.robot.iiwa import CABINET_CYCLE_S, SPEED_RAD_S


class JointInterpolator:
    """A batch of arms that head straight for their targets in joint space and brake for them."""

    def __init__(self, count: int, speed_fraction: float) -> None:
        self.joints = np.zeros((count, 7))
        self.speeds = np.zeros((count, 7))
        self._targets = np.zeros((count, 7))
        self._accelerations = np.ones(count)
        self._delays = np.zeros(count, dtype=np.int64)
        self._top_speeds = SPEED_RAD_S * speed_fraction

    def reset(self, arms: Ints, joints: Floats, acceleration_rad_s2: Floats, delay: Ints) -> None:
        """Stand still at `joints`. A new target will take effect `delay` cycles late."""
        self.joints[arms] = self._targets[arms] = joints
        self.speeds[arms] = 0.0
        self._accelerations[arms], self._delays[arms] = acceleration_rad_s2, delay

    def stop(self, arms: Ints) -> None:
        """Stand still at once, as under the brakes."""
        self._targets[arms], self.speeds[arms] = self.joints[arms], 0.0

    def follow(self, arms: Ints, targets: Floats, cycles: int) -> Floats:
        """Run cabinet cycles and return the joints after each, (n, cycles, 7)."""
        path = np.empty((len(arms), cycles, 7))
        motion = self.joints, self.speeds, self._targets
        _follow(arms, targets, motion, self._top_speeds, self._accelerations, self._delays, path)
        return path


@compiled
def _follow(
    arms: Ints,
    new_targets: Floats,
    motion: tuple[Floats, Floats, Floats],
    top_speeds: Floats,
    accelerations: Floats,
    delays: Ints,
    path: Floats,
) -> None:
    joints, speeds, targets = motion
    for row, arm in enumerate(arms):
        place, speed, target = joints[arm], speeds[arm], targets[arm]
        for cycle in range(path.shape[1]):
            if cycle == min(delays[arm], path.shape[1] - 1):
                target = new_targets[row]
            _cycle(place, speed, target, top_speeds, accelerations[arm])
            for i in range(7):
                path[row, cycle, i], targets[arm, i] = place[i], target[i]


@compiled
def _cycle(
    joints: Floats, speeds: Floats, target: Floats, top_speeds: Floats, acceleration: float
) -> None:
    most = acceleration * CABINET_CYCLE_S
    rate = 1 / CABINET_CYCLE_S  # of the remaining way, per second
    for i in range(7):
        way = abs(target[i] - joints[i])
        if way > 1e-12:
            can_brake_from = np.sqrt(most**2 / 4 + 2 * acceleration * way) - most / 2
            rate = min(rate, top_speeds[i] / way, can_brake_from / way)
    largest = most
    for i in range(7):
        largest = max(largest, abs(rate * (target[i] - joints[i]) - speeds[i]))
    for i in range(7):
        speeds[i] += (rate * (target[i] - joints[i]) - speeds[i]) * most / largest
        joints[i] += speeds[i] * CABINET_CYCLE_S
