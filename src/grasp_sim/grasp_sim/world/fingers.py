"""A gripper's drive and its object detection, as a 2F-85's, for the training engines."""

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.gripper import GripperModel, GripperReading
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.robotiq_protocol import Detection

#: How far the drive runs ahead of blocked pads before it reaches its force and stalls.
SQUEEZE_M = 0.008
_ARRIVED_M = 0.0005
# As plain integers, since NumPy takes microseconds to make sense of an enum.
_MOVING, _AT_TARGET = Detection.MOVING.value, Detection.AT_TARGET.value
_STOPPED_OPENING, _STOPPED_CLOSING = (
    Detection.STOPPED_OPENING.value,
    Detection.STOPPED_CLOSING.value,
)


class Fingers:
    """A batch of drives. One that stalls locks, and reports the same until it is commanded anew."""

    def __init__(self, gripper: GripperModel, count: int) -> None:
        self.gripper = gripper
        self.target_m = np.full(count, gripper.stroke_m)
        self.speed_m_s = np.zeros(count)
        self.counts = np.full(count, protocol.OPEN_COUNTS)
        self.detection = np.full(count, _AT_TARGET)
        self._drive_m = np.full(count, gripper.stroke_m)

    def reset(self, worlds: Ints, speed_m_s: Floats) -> None:
        self.target_m[worlds] = self._drive_m[worlds] = self.gripper.stroke_m
        self.speed_m_s[worlds] = speed_m_s
        self.counts[worlds], self.detection[worlds] = protocol.OPEN_COUNTS, _AT_TARGET

    def command(self, worlds: Ints, target_m: Floats, again: bool = False) -> None:
        """Head for a gap. The same gap as before starts a new grip only with `again`."""
        self.detection[worlds[(target_m != self.target_m[worlds]) | again]] = _MOVING
        self.target_m[worlds] = target_m

    def stop(self, worlds: Ints) -> None:
        self.detection[worlds] = _AT_TARGET

    def drive(self, worlds: Ints, cycles: int) -> Floats:
        """The gap (m) that the drive asks for after each cycle, (n, cycles)."""
        target, start = self.target_m[worlds], self._drive_m[worlds]
        end = np.where(target > 0, target, -SQUEEZE_M)
        speed = self.speed_m_s[worlds] * (self.detection[worlds] == _MOVING)
        reach = speed[:, None] * CYCLE_S * np.arange(1, cycles + 1)
        path = start[:, None] + np.clip((end - start)[:, None], -reach, reach)
        self._drive_m[worlds] = path[:, -1]
        return np.asarray(path)

    def sense(self, worlds: Ints, openings_m: Floats) -> None:
        """Update the status from the pads' gaps after each cycle, (n, cycles)."""
        moving = self.detection[worlds] == _MOVING
        if not moving.any():
            return
        worlds, opening_m = worlds[moving], openings_m[moving, -1]
        self.counts[worlds] = counts = protocol.opening_to_counts(opening_m, self.gripper)
        lag = opening_m - self._drive_m[worlds]
        # A drive that has turned back still lags for a moment, but nothing is in its way.
        stalled = lag * np.sign(opening_m - self.target_m[worlds]) >= SQUEEZE_M
        felt = (counts >= protocol.DETECTION_COUNTS[0]) & (counts <= protocol.DETECTION_COUNTS[1])
        stop = np.where(lag > 0, _STOPPED_CLOSING, _STOPPED_OPENING)
        arrived = np.abs(opening_m - self.target_m[worlds]) < _ARRIVED_M
        otherwise = np.where(arrived | stalled, _AT_TARGET, _MOVING)
        self.detection[worlds] = np.where(stalled & felt, stop, otherwise)
        locked = opening_m - lag.clip(-SQUEEZE_M, SQUEEZE_M)
        self._drive_m[worlds] = np.where(arrived, self.target_m[worlds], locked)

    def holding(self, worlds: Ints) -> Bools:
        return np.asarray(self.detection[worlds] == _STOPPED_CLOSING)

    def read(self, worlds: Ints) -> GripperReading:
        return GripperReading(
            opening_m=protocol.counts_to_opening(self.counts[worlds], self.gripper),
            closing=self.target_m[worlds] < self.gripper.stroke_m,
            holding=self.holding(worlds),
            moving=self.detection[worlds] == _MOVING,
        )
