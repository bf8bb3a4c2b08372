"""How an arm's controller follows its target; training and the emulated arm share this."""

import numpy as np

from grasp_core.arrays import Floats, Ints, compiled

#: Of the simulated controller. It is that of a Sunrise cabinet.
CYCLE_S = 0.01


class JointInterpolator:
    """A batch of arms that head straight for their targets in joint space and brake for them."""

    def __init__(self, count: int, top_speeds_rad_s: Floats) -> None:
        self.joints, self.speeds, self._targets = np.zeros((3, count, len(top_speeds_rad_s)))
        self._accelerations = np.ones(count)
        self._delays = np.zeros(count, dtype=np.int64)
        self._top_speeds = top_speeds_rad_s

    def reset(self, arms: Ints, joints: Floats, acceleration_rad_s2: Floats, delay: Ints) -> None:
        """Stand still at `joints`. A new target will take effect `delay` cycles late."""
        self.joints[arms] = self._targets[arms] = joints
        self.speeds[arms] = 0.0
        self._accelerations[arms], self._delays[arms] = acceleration_rad_s2, delay

    def stop(self, arms: Ints) -> None:
        """Stand still at once, as under the brakes."""
        self._targets[arms], self.speeds[arms] = self.joints[arms], 0.0

    def follow(self, arms: Ints, targets: Floats, cycles: int) -> Floats:
        """Run cycles and return the joints after each, (n, cycles, joints)."""
        path = np.empty((len(arms), cycles, len(self._top_speeds)))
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
            for i in range(len(place)):
                path[row, cycle, i], targets[arm, i] = place[i], target[i]


@compiled
def _cycle(
    joints: Floats, speeds: Floats, target: Floats, top_speeds: Floats, acceleration: float
) -> None:
    most = acceleration * CYCLE_S
    rate = 1 / CYCLE_S  # of the remaining way, per second
    for i in range(len(joints)):
        way = abs(target[i] - joints[i])
        if way > 1e-12:
            can_brake_from = np.sqrt(most**2 / 4 + 2 * acceleration * way) - most / 2
            rate = min(rate, top_speeds[i] / way, can_brake_from / way)
    largest = most
    for i in range(len(joints)):
        largest = max(largest, abs(rate * (target[i] - joints[i]) - speeds[i]))
    for i in range(len(joints)):
        speeds[i] += (rate * (target[i] - joints[i]) - speeds[i]) * most / largest
        joints[i] += speeds[i] * CYCLE_S
