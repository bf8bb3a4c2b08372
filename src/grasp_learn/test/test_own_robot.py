"""A lab's own arm and gripper, as folders that hold robosuite's files and a model.yaml."""

import shutil

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged, write_yaml
from grasp_core.gl import mujoco
from grasp_core.policy import Policy
from grasp_core.robot.gripper import load_gripper
from grasp_core.robot.kinematics import tool_pose
from grasp_core.robot.model_folder import SHIPPED
from grasp_learn.evaluation.evaluate import evaluate
from grasp_learn.runs.recipe import load_recipe
from grasp_learn.runs.runner import train

XARM7 = """\
title: UFACTORY xArm 7
file: robot.xml
flange: link7
speed_deg_s: [180, 180, 180, 180, 180, 180, 180]
"""
HAND = """\
file: panda_gripper.xml
fingers: [finger_joint2_tip, finger_joint1_tip]
joints: {finger_joint1: [0.04, 0], finger_joint2: [-0.04, 0]}
"""


@pytest.fixture
def xarm_cell(tmp_path, robosuite_assets, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shutil.copytree(robosuite_assets / "robots" / "xarm7", tmp_path / "lab" / "xarm7")
    (tmp_path / "lab" / "xarm7" / "model.yaml").write_text(XARM7)
    arm = {"model": "xarm7", "joint_limits_deg": [], "home_rad": [0, 0.35, 0, 1.08, 0, 0.73, 0]}
    changes = {
        "arm": arm,
        "tool": {"yaw_deg": 0},
        "object": {"area_centre_m": [0.52, 0]},
        "workspace": {"max_m": [0.65, 0.3, 0.3]},
    }
    cell = load_cell("ur5e")
    write_yaml(type(cell)(**merged(cell.model_dump(), changes, "")), tmp_path / "lab" / "cell.yaml")
    return load_cell(tmp_path / "lab" / "cell.yaml")


def test_an_mjcf_arm_moves_as_in_mujoco(xarm_cell):
    arm = xarm_cell.robot.arm
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(arm.folder / "robot.xml")))
    for data.qpos[:] in np.random.default_rng(0).uniform(*arm.range_rad, (20, 7)):
        mujoco.mj_kinematics(model, data)
        pose = tool_pose(data.qpos.copy(), xarm_cell.robot.to_flange)
        assert pose[:3, 3] == pytest.approx(data.body("link7").xpos)
        assert pose[:3, :3].ravel() == pytest.approx(data.body("link7").xmat)
    assert arm.range_rad[:, 3] == pytest.approx([-0.19198, 3.927])


@pytest.mark.slow
def test_an_xarm7_trains_and_its_policy_opens_without_its_folder(xarm_cell, tmp_path):
    recipe = load_recipe("lift-quick", ["samples=12000", "worlds=64"])
    train(recipe, xarm_cell, 0, tmp_path / "run")
    policy = Policy.load(tmp_path / "run")
    assert evaluate(policy, 50, seed=0)["lifted"] >= 25
    assert evaluate(policy, 2, seed=0, engine="bullet", looks=["plain"])["unstable"] == 0

    moved = (tmp_path / "lab").rename(tmp_path / "elsewhere")
    card = Policy.load(tmp_path / "run").card
    assert card.cell.robot.arm.folder == tmp_path / "run" / "policy" / "arm"
    card.require_fit(load_cell(moved / "cell.yaml"))
    with pytest.raises(GraspError, match=r"arm\.model"):
        card.require_fit(load_cell("ur5e"))


def test_an_mjcf_gripper_gets_its_frame_from_how_it_closes(tmp_path, robosuite_assets):
    shutil.copy(robosuite_assets / "grippers" / "panda_gripper.xml", tmp_path)
    sizes = (SHIPPED / "grippers" / "franka_hand" / "model.yaml").read_text().partition("stroke_m")
    (tmp_path / "model.yaml").write_text(HAND + "".join(sizes[1:]))
    gripper = load_gripper(str(tmp_path))
    assert gripper.grips_like(load_gripper("franka_hand"))
    assert gripper.fingers == ("rightfinger", "leftfinger")
    assert gripper.linkage.poses[-1, gripper.drives[0], 1, 3] == pytest.approx(0.04, abs=1e-6)
