"""The shipped arms and grippers, against MuJoCo, robosuite's models and the data sheets."""

from xml.etree import ElementTree

import numpy as np
import pytest

from grasp_core.gl import mujoco
from grasp_core.robot.arm import load_arm
from grasp_core.robot.gripper import load_gripper
from grasp_core.robot.kinematics import displace, solve, tool_pose
from grasp_core.robot.links import link_poses
from grasp_core.robot.model_folder import SHIPPED, shipped_models
from grasp_description import parts
from grasp_description.robot_meshes import triangles
from grasp_description.urdf import CAMERA_FRAME, urdf

GRIPPERS = shipped_models("gripper")


def postures(arm, count=20):
    return np.random.default_rng(0).uniform(*arm.range_rad, (count, len(arm.joints)))


@pytest.mark.parametrize("share", [1, 0.47, 0])
def test_links_are_where_mujoco_puts_them(any_cell, in_mujoco, share):
    robot, opening_m = any_cell.robot, share * any_cell.robot.gripper.stroke_m
    leader = robot.gripper.positions(opening_m)[robot.gripper.driven]
    fingers = {robot.gripper.joints[robot.gripper.driven].name: leader}
    for joint in ElementTree.fromstring(urdf(any_cell)).findall("joint[mimic]"):
        factor, offset = (float(joint.find("mimic").get(key)) for key in ("multiplier", "offset"))
        fingers[joint.get("name")] = factor * leader + offset
    for joints in postures(robot.arm):
        in_mujoco.put(fingers | dict(zip(robot.joint_names, joints, strict=True)))
        poses = parts.link_poses(joints, opening_m, parts.mechanism(robot))
        for link, pose in zip(parts.links(robot), poses, strict=True):
            assert in_mujoco.pose(link.name) == pytest.approx(pose, abs=1e-4), link.name
        grip_point = tool_pose(joints, robot.to_grip_point)
        assert in_mujoco.pose("grip_point") == pytest.approx(grip_point, abs=1e-6)
    assert in_mujoco.pose(CAMERA_FRAME) == pytest.approx(any_cell.camera.to_base, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "theirs"), [("iiwa7", "iiwa"), ("ur5e", "ur5e"), ("panda", "panda")]
)
def test_the_flange_is_where_robosuites_own_model_has_it(robosuite_assets, name, theirs):
    spec = mujoco.MjSpec.from_file(str(robosuite_assets / "robots" / theirs / "robot.xml"))
    for each in (*spec.geoms, *spec.meshes):
        spec.delete(each)
    arm, data = load_arm(name), mujoco.MjData(model := spec.compile())
    for data.qpos[:] in postures(arm):
        mujoco.mj_kinematics(model, data)
        pose, hand = tool_pose(data.qpos.copy(), arm.chain(arm.flange)), data.body("right_hand")
        assert pose[:3, 3] == pytest.approx(hand.xpos, abs=0.003)
        assert pose[:3, 2] == pytest.approx(hand.xmat[2::3], abs=0.002)


def test_inverse_kinematics_finds_nearby_poses(any_cell):
    chain, home = any_cell.robot.to_grip_point, any_cell.home
    for change in np.random.default_rng(0).uniform(-1, 1, (50, 6)) * np.repeat([0.03, 0.1], 3):
        joints, found = solve(home, goal := displace(tool_pose(home, chain), change), chain)
        assert found and tool_pose(joints, chain) == pytest.approx(goal, abs=1e-6)
        assert len(home) == 6 or joints[2] == home[2]


@pytest.mark.parametrize(
    ("name", "stroke_m", "length_m"),
    [
        ("robotiq_2f85", 0.085, 0.1628),
        ("robotiq_2f140", 0.14, 0.2328),
        ("franka_hand", 0.08, 0.1122),
    ],
)
def test_a_gripper_has_its_data_sheets_size(name, stroke_m, length_m):
    gripper = load_gripper(name)
    assert gripper.stroke_m == stroke_m
    assert length_m <= gripper.closed_tip_m < length_m + 0.0005


def surface(gripper, opening_m, pads):
    """The corners of the pads, or of all other shapes, in the gripper's frame."""
    names = [joint.name for joint in gripper.joints]
    positions = dict(zip(names, gripper.positions(opening_m), strict=True))
    poses = link_poses({link.name: link for link in gripper.links}, positions)
    return np.vstack(
        [
            triangles(shape, "fine").reshape(-1, 3) @ poses[link.name][:3, :3].T
            + poses[link.name][:3, 3]
            for link in gripper.links
            for shape in link.shapes
            if (shape.form == "box") == pads
        ]
    )


@pytest.mark.parametrize("name", GRIPPERS)
@pytest.mark.parametrize("share", [1, 0.47, 0])
def test_the_pads_stay_parallel_at_the_stated_gap(name, share):
    gripper = load_gripper(name)
    half_m, sideways = (
        share * gripper.stroke_m / 2,
        np.abs(surface(gripper, share * gripper.stroke_m, True)[:, 1]),
    )
    faces_m = np.array([half_m, half_m + gripper.file.pad_m[1]])
    assert np.abs(sideways[:, None] - faces_m).min(axis=1).max() < 3e-5


@pytest.mark.parametrize("name", GRIPPERS)
def test_the_boxes_that_plans_keep_clear_hold_the_meshes(name):
    """Seen from the fingertips, nothing stands out past every box but a finger behind its pad."""
    gripper = load_gripper(name)
    points = surface(gripper, gripper.stroke_m, False)
    points[:, :2] = np.abs(points[:, :2])
    corners = np.vstack([gripper.envelope_m[:, 1], np.add(gripper.pad.max_m, (0.003, 0.012, 0))])
    outside_m = (points[:, None] - corners).max(axis=2).min(axis=1)
    assert outside_m.max() < 0.004, points[outside_m.argmax()]


def test_every_mesh_is_shipped_at_both_details(any_cell):
    meshes = [mesh.get("filename") for mesh in ElementTree.fromstring(urdf(any_cell)).iter("mesh")]
    assert len(meshes) > 10
    for mesh in meshes:
        path = SHIPPED / mesh.removeprefix("package://grasp_description/")
        assert path.is_file() and (path.parent / "coarse" / path.name).is_file()
