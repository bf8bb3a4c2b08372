"""The examiner's motors: lagging servos in the arm, and one drive for the gripper's linkage."""

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.robot.robot_model import RobotModel
from grasp_sim.engines.bullet.model import Client, Robot

_LAG_S = 0.025
_DRIVE_GAIN, _LINK_GAIN = 0.5, 0.7
_LINK_STRENGTH = 8.0  # of the drive's effort: what holds the links of a finger together


class Servos:
    """Each finger's first joint has the gripper's force, and its other links follow it stiffly."""

    def __init__(self, bullet: Client, robot: Robot, model: RobotModel, step_s: float) -> None:
        self._bullet, self._robot, self._step_s = bullet, robot, step_s
        gripper, self._arm = model.gripper, model.joint_count
        joints, drives = gripper.joints, gripper.drives
        self._drives = [robot.joints[self._arm + drive] for drive in drives]
        on_the_right = gripper.linkage.poses[-1, :, 1, 3] < 0
        on_the_right[[*drives]] = False, True
        #: For each of the gripper's joints: its side, and its place as a line in that drive's.
        self._followers: list[tuple[int, float, float] | None] = []
        for index, (joint, side) in enumerate(zip(joints, on_the_right.tolist(), strict=True)):
            drive = joints[drives[side]]
            ratio = (joint.high - joint.low) / (drive.high - drive.low)
            self._followers.append(
                None if index in drives else (side, ratio, joint.low - ratio * drive.low)
            )

        table = gripper.linkage
        levers_m = np.abs(np.diff(table.openings_m) / np.diff(table.positions[:, drives[0]])) / 2
        effort = gripper.file.force_n * float(levers_m.max())
        self._efforts = [joint.effort for joint in model.arm.joints]
        self._efforts += [effort * (_LINK_STRENGTH if each else 1) for each in self._followers]
        self._gains = [step_s / _LAG_S] * self._arm
        self._gains += [_LINK_GAIN if each else _DRIVE_GAIN for each in self._followers]

        (left, right), origin = (joints[drive] for drive in drives), (0, 0, 0)
        ends = robot.body, self._drives[0], robot.body, self._drives[1]
        gear = bullet.createConstraint(*ends, bullet.JOINT_GEAR, (1, 0, 0), origin, origin)
        ratio = (left.high - left.low) / (right.high - right.low)
        bullet.changeConstraint(gear, gearRatio=-ratio, erp=0.5, maxForce=_LINK_STRENGTH * effort)

    def drive(self, goals: Floats) -> None:
        """Head for positions of all joints during the next step."""
        bullet, robot, targets = self._bullet, self._robot, goals.tolist()
        states = bullet.getJointStates(robot.body, self._drives)
        ahead = [position + speed * self._step_s for position, speed, *_ in states]
        for index, follower in enumerate(self._followers, self._arm):
            if follower:
                side, ratio, offset = follower
                targets[index] = ratio * ahead[side] + offset
        bullet.setJointMotorControlArray(
            robot.body,
            robot.joints,
            bullet.POSITION_CONTROL,
            targetPositions=targets,
            forces=self._efforts,
            positionGains=self._gains,
        )
