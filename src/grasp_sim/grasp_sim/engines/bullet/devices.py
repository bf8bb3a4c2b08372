"""How the examiner's arm and gripper answer commands. None of it is shared with training."""

import weakref
from contextlib import suppress

import numpy as np
import ruckig

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.cell import Cell
from grasp_core.robot import robotiq_protocol as protocol
from grasp_core.robot.gripper import GripperModel, GripperReading
from grasp_core.robot.joint_interpolator import CYCLE_S
from grasp_core.robot.robotiq_protocol import Detection
from grasp_sim.engines import Trace
from grasp_sim.world.devices import Devices, Halt

_RAMP_S = 0.05  # to the full acceleration
_STALL_CYCLES = 6
_STALL_SHARE = 0.15  # of the speed that was asked for
_PRESS_M = 0.001  # how far a stopped drive stays ahead of the pads, which keeps their force up
_THERE_M = 0.0004


class JerkLimitedArms:
    """An `Arms` that plans a time-optimal, jerk-limited way to rest at each new target."""

    def __init__(self, count: int, top_speeds_rad_s: Floats) -> None:
        joints = len(top_speeds_rad_s)
        self.joints, self.speeds, self._accelerations, self._goals = np.zeros((4, count, joints))
        self._most_rad_s2, self._delays = np.ones(count), np.zeros(count, int)
        self._planner, self._request = ruckig.Ruckig(joints, CYCLE_S), ruckig.InputParameter(joints)
        self._request.max_velocity = top_speeds_rad_s.tolist()
        self._request.synchronization = ruckig.Synchronization.Phase
        self._plans: list[ruckig.Trajectory | None] = [None] * count
        self._elapsed_s = np.zeros(count)
        # Ruckig prints a page of warnings if any of its objects outlives the interpreter.
        weakref.finalize(self, vars(self).clear)

    def reset(self, arms: Ints, joints: Floats, acceleration_rad_s2: Floats, delay: Ints) -> None:
        self.joints[arms], self._most_rad_s2[arms], self._delays[arms] = (
            joints,
            acceleration_rad_s2,
            delay,
        )
        self.stop(arms)

    def stop(self, arms: Ints) -> None:
        self._goals[arms], self.speeds[arms], self._accelerations[arms] = self.joints[arms], 0, 0
        for arm in arms:
            self._plans[arm] = None

    def follow(self, arms: Ints, targets: Floats, cycles: int) -> Floats:
        path = np.empty((len(arms), cycles, self.joints.shape[1]))
        for arm, target, places in zip(arms, targets, path, strict=True):
            for cycle in range(cycles):
                if (
                    cycle == min(self._delays[arm], cycles - 1)
                    and (target != self._goals[arm]).any()
                ):
                    self._plan(arm, target)
                if plan := self._plans[arm]:
                    self._elapsed_s[arm] += CYCLE_S
                    state = plan.at_time(min(self._elapsed_s[arm], plan.duration))
                    self.joints[arm], self.speeds[arm], self._accelerations[arm] = state
                places[cycle] = self.joints[arm]
        return path

    def _plan(self, arm: int, target: Floats) -> None:
        request, most = self._request, [float(self._most_rad_s2[arm])] * len(target)
        request.current_position, request.target_position = (
            self.joints[arm].tolist(),
            target.tolist(),
        )
        request.current_velocity = self.speeds[arm].tolist()
        request.current_acceleration = self._accelerations[arm].tolist()
        request.max_acceleration, request.max_jerk = most, [each / _RAMP_S for each in most]
        with suppress(ruckig.RuckigError):  # it then goes on to rest at its last target
            self._planner.calculate(request, plan := ruckig.Trajectory(len(target)))
            self._plans[arm], self._goals[arm], self._elapsed_s[arm] = plan, target, 0.0


class StallingGrippers:
    """A `Grippers` whose motor is force-limited, and reports an object once its encoder stands."""

    def __init__(self, gripper: GripperModel, count: int) -> None:
        self.gripper, self.speed_m_s = gripper, np.zeros(count)
        self.target_m, self._goal_m = np.zeros((2, count))
        self.counts, self.detection, self._running = np.zeros((3, count), int)
        self._recent_m = np.zeros((count, _STALL_CYCLES + 1))  # the newest openings
        self.reset(np.arange(count), self.speed_m_s)

    def reset(self, worlds: Ints, speed_m_s: Floats) -> None:
        for gaps in (self.target_m, self._goal_m, self._recent_m):
            gaps[worlds] = self.gripper.stroke_m
        self.speed_m_s[worlds], self.counts[worlds] = speed_m_s, protocol.OPEN_COUNTS
        self.stop(worlds)

    def command(self, worlds: Ints, target_m: Floats, again: bool = False) -> None:
        for world, gap_m in zip(worlds, target_m, strict=True):
            if again or gap_m != self.target_m[world]:
                self.target_m[world], self._goal_m[world] = gap_m, self._recent_m[world, -1]
                self.detection[world], self._running[world] = Detection.MOVING, 0

    def stop(self, worlds: Ints) -> None:
        self.detection[worlds] = Detection.AT_TARGET

    def drive(self, worlds: Ints, cycles: int) -> Floats:
        path = np.empty((len(worlds), cycles))
        for world, goals_m in zip(worlds, path, strict=True):
            goals_m[:] = self._goal_m[world]
            if self.detection[world] == Detection.MOVING:
                way_m = (self.target_m[world] or -_PRESS_M) - self._goal_m[world]
                most_m = self.speed_m_s[world] * CYCLE_S * np.arange(1, cycles + 1)
                goals_m += np.copysign(np.minimum(abs(way_m), most_m), way_m)
                self._goal_m[world] = goals_m[-1]
        return path

    def sense(self, worlds: Ints, openings_m: Floats) -> None:
        self._recent_m[worlds] = np.hstack([self._recent_m[worlds], openings_m])[
            :, -_STALL_CYCLES - 1 :
        ]
        self._running[worlds] += openings_m.shape[1]
        for world in worlds[self.detection[worlds] == Detection.MOVING]:
            gap_m, way_m = (
                self._recent_m[world, -1],
                self.target_m[world] - self._recent_m[world, -1],
            )
            self.counts[world] = protocol.opening_to_counts(gap_m, self.gripper)
            least_m = _STALL_SHARE * self.speed_m_s[world] * _STALL_CYCLES * CYCLE_S
            if abs(way_m) < _THERE_M:
                self.detection[world], self._goal_m[world] = (
                    Detection.AT_TARGET,
                    self.target_m[world],
                )
            elif self._running[world] > _STALL_CYCLES and np.ptp(self._recent_m[world]) < least_m:
                self._goal_m[world] = gap_m + np.copysign(_PRESS_M, way_m)
                self.detection[world] = self._stopped(self.counts[world], closing=way_m < 0)

    def holding(self, worlds: Ints) -> Bools:
        return np.asarray(self.detection[worlds] == Detection.STOPPED_CLOSING)

    def read(self, worlds: Ints) -> GripperReading:
        gaps_m = protocol.counts_to_opening(self.counts[worlds], self.gripper)
        closing, moving = self.target_m < self.gripper.stroke_m, self.detection == Detection.MOVING
        return GripperReading(gaps_m, closing[worlds], self.holding(worlds), moving[worlds])

    @staticmethod
    def _stopped(counts: int, closing: bool) -> Detection:
        """Near the ends of its stroke it cannot tell an object from its own fingers."""
        if not protocol.DETECTION_COUNTS[0] <= counts <= protocol.DETECTION_COUNTS[1]:
            return Detection.AT_TARGET
        return Detection.STOPPED_CLOSING if closing else Detection.STOPPED_OPENING


def halts_by_force(cell: Cell, trace: Trace, holding: Bools) -> Ints:
    """As on a real arm, only the net force stops it. What it touches names the cause."""
    causes = np.select([trace.hit_table, trace.on_tray], [Halt.TABLE, Halt.TRAY], Halt.OBJECT)
    return np.where(trace.force_n > cell.arm.collision_force_n, causes, Halt.NONE)


DEVICES = Devices(lambda _cell, *arms: JerkLimitedArms(*arms), StallingGrippers, halts_by_force)
