"""The published trial measures, taken from the emulated world's truth."""

from dataclasses import dataclass

import numpy as np

from grasp_core.robot.kinematics import tool_pose
from grasp_sim.world import scene
from grasp_sim.world.worlds import Worlds

_LEFT_TABLE_M = 0.005


@dataclass
class EpisodeMetrics:
    """What has happened since the objects were placed; the fields are those of Truth.msg."""

    lifted: bool = False
    objects_lifted: int = 0
    left_table: bool = False
    bottom_contact: bool = False
    inside_contact: bool = False
    outside_contact: bool = False
    seconds_between_fingers: float = 0.0
    seconds_grasped: float = 0.0

    def update(self, world: Worlds, seconds: float) -> None:
        now, (left, right, bottom, outside) = world.scenes[0], world.touches[0].tolist()
        self.lifted = bool(world.lifted[0])
        self.objects_lifted = int(world.objects_aloft[0]) if self.lifted else 0
        self.left_table |= bool(left and right and world.rise_m[0] > _LEFT_TABLE_M)
        self.bottom_contact |= bottom
        self.inside_contact |= left or right
        self.outside_contact |= outside
        if left and right:
            self.seconds_grasped += seconds

        robot, half_m = world.cell.robot, world.cell.object.size_m / 2
        gripper = tool_pose(world.arm.joints[0], robot.to_gripper)
        x, y, z = np.abs((scene.object_poses(now)[:, :3] - gripper[:3, 3]) @ gripper[:3, :3]).T
        tip_m = robot.gripper.file.tip_m + robot.gripper.reach_m(now[scene.OPENING])
        between = (x < half_m + robot.gripper.pad.max_m[0]) & (y < now[scene.OPENING] / 2)
        if (between & (z < tip_m + half_m)).any():
            self.seconds_between_fingers += seconds
