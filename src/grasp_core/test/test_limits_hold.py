"""Random actions never break a limit, on any shipped arm. The poses come from a separate model."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.control.action_controller import ActionController
from grasp_core.control.actions import ActionLayout
from grasp_core.control.guard import Guard
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import JointInterpolator

# From the data sheets: the top speeds (°/s), and the shut fingertips' distance and half span (m).
SPEEDS = {
    "iiwa14": [85, 85, 100, 75, 130, 135, 135],
    "iiwa7": [98, 98, 100, 130, 140, 180, 180],
    "ur5e": [180] * 6,
    "panda": [124.7] * 4 + [149.6] * 3,
}
TIPS = {
    "robotiq_2f85": (0.1628, 0.045),
    "robotiq_2f140": (0.2328, 0.072),
    "franka_hand": (0.1123, 0.045),
}


def grip_poses(cell, joints):
    """By SciPy, straight from the arm's URDF."""
    poses, angles = np.tile(np.eye(4), (len(joints), 1, 1)), iter(joints.T)
    for joint in ElementTree.parse(cell.robot.arm.folder / "arm.urdf").findall("joint"):
        origin, step = joint.find("origin"), np.tile(np.eye(4), (len(joints), 1, 1))
        turn = Rotation.from_euler("xyz", np.array(origin.get("rpy", "0 0 0").split(), float))
        if (axis := joint.find("axis")) is not None:
            turn *= Rotation.from_rotvec(
                np.outer(next(angles), np.array(axis.get("xyz").split(), float))
            )
        step[:, :3, :3], step[:, :3, 3] = (
            turn.as_matrix(),
            np.array(origin.get("xyz").split(), float),
        )
        poses = poses @ step
    tool, longer_m = np.eye(4), cell.tool.flange_m - 0.126 if cell.tool.flange_m else 0.0
    tool[:3, :3] = Rotation.from_euler("z", cell.tool.yaw_deg, degrees=True).as_matrix()
    tool[2, 3] = longer_m + cell.tool.adapter_m + cell.tool.grip_point_m
    return poses @ tool


@pytest.mark.parametrize(("axes", "sequences"), [(4, 24_000), (3, 4_000), (6, 12_000)])
def test_random_sequences_keep_every_limit(any_cell, axes, sequences):
    """40,000 for each arm. Each starts where another ended, so the arms get into the corners."""
    cell, limits, rng, count = (
        any_cell,
        any_cell.limits(),
        np.random.default_rng(axes),
        sequences // 40,
    )
    arms, layout = np.arange(count), ActionLayout(axes=axes, move_m=0.05, turn_rad=0.5)
    top_speeds, (low, high) = 0.2 * np.radians(SPEEDS[cell.arm.model]), cell.robot.range_rad
    controller, follower = (
        ActionController(limits, layout, count),
        JointInterpolator(count, top_speeds),
    )
    follower.reset(arms, cell.home, 2 * 3 ** rng.uniform(-1, 1, count), rng.integers(3, size=count))
    tip_m, span_m = TIPS[cell.gripper.model]
    tips = [
        (x, y, tip_m - cell.tool.grip_point_m, 1)
        for x in (-0.009, 0.009)
        for y in (-span_m, span_m)
    ]
    guards, lowest, least_room = [Guard(limits) for _ in range(10)], 1.0, np.inf
    bias = rng.uniform(-1, 1, (count, axes + 1))
    for _ in range(40):
        bias = np.where(rng.random(bias.shape) < 0.1, rng.uniform(-2, 2, bias.shape), bias)
        for _ in range(8):
            changes, close = layout.decode(bias + rng.normal(0, 0.7, bias.shape))
            joints = follower.joints.copy()
            controller.aim(arms, joints, changes)
            gripper = GripperReading(0.04, close, close & (arms % 2 == 0), False)
            path = follower.follow(arms, targets := controller.step(arms, joints, gripper), 10)

            poses = grip_poses(cell, targets)
            assert (np.abs(targets - joints) <= top_speeds / 10 + 1e-9).all()
            assert all(((low < each) & (each < high)).all() for each in (targets, path))
            assert (poses[:, :3, 3] > cell.workspace.min_m).all()
            assert (poses[:, :3, 3] < cell.workspace.max_m).all()
            assert (poses[:, 2, 2] < -np.cos(np.radians(30))).all()
            assert not any(guard.refusal(targets[i], joints[i]) for i, guard in enumerate(guards))
            lowest = min(lowest, (poses @ np.transpose(tips))[:, 2].min())
            assert (grip_poses(cell, path[:, -1]) @ np.transpose(tips))[:, 2].min() > 0.003
            least_room = min(least_room, np.minimum(targets - low, high - targets)[:, -1].min())
    assert 0.005 < lowest < 0.007
    assert axes == 3 or least_room < np.radians(3)
