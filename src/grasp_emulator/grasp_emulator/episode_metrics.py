"""The published trial measures, taken from the emulated world's truth."""

from dataclasses import dataclass

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.robot import robotiq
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

    def update(self, world: Worlds, mount: Floats, seconds: float) -> None:
        """`mount` is the gripper's frame in link 7."""
        now, (left, right, bottom, outside) = world.scenes[0], world.touches[0].tolist()
        # A lift outlasts a contact that flickers in the second grip, but not a fall or a halt.
        still_up = self.lifted and world.objects_aloft[0] > 0 and not world.halt[0]
        self.lifted = bool(still_up or world.lifted[0])
        self.objects_lifted = int(world.objects_aloft[0]) if self.lifted else 0
        self.left_table |= bool(left and right and world.rise_m[0] > _LEFT_TABLE_M)
        self.bottom_contact |= bottom
        self.inside_contact |= left or right
        self.outside_contact |= outside
        if left and right:
            self.seconds_grasped += seconds

        gripper, half_m = tool_pose(world.arm.joints[0], mount), world.cell.object.size_m / 2
        x, y, z = np.abs((scene.object_poses(now)[:, :3] - gripper[:3, 3]) @ gripper[:3, :3]).T
        tip_m = robotiq.OPEN_TIP_M + robotiq.linkage(now[scene.OPENING])[1]
        between = (x < half_m + robotiq.PAD_M[0] / 2) & (y < now[scene.OPENING] / 2)
        if (between & (z < tip_m + half_m)).any():
            self.seconds_between_fingers += seconds
