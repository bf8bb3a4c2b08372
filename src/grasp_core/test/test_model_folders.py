"""Mistakes in the folder of an arm or a gripper are named."""

import shutil
from itertools import count

import numpy as np
import pytest

from grasp_core.errors import GraspError
from grasp_core.robot.arm import load_arm
from grasp_core.robot.gripper import load_gripper
from grasp_core.robot.model_folder import SHIPPED

ARM, GRIPPER = SHIPPED / "arms" / "panda", SHIPPED / "grippers" / "robotiq_2f85"


@pytest.fixture
def changed(tmp_path):
    numbers = count()

    def load(folder, name, change):
        copy = tmp_path / str(next(numbers))
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("meshes"))
        (copy / name).write_bytes(change((folder / name).read_bytes()))
        return (load_arm if folder == ARM else load_gripper)(str(copy))

    return load


@pytest.mark.parametrize(
    ("folder", "name", "old", "new", "message"),
    [
        (ARM, "model.yaml", "flange:", "flang:", "unknown key 'flang'.*'flange'"),
        (ARM, "model.yaml", "panda_link8", "panda_lnk8", "did you mean 'panda_link8'"),
        (ARM, "model.yaml", "panda_link8", "panda_link5", "5 joints lead to 'panda_link5'"),
        (ARM, "model.yaml", "arm.urdf", "robot.urdf", "cannot read .*robot.urdf"),
        (ARM, "model.yaml", "arm.urdf", "../arm.urdf", "must be a file in this folder"),
        (ARM, "model.yaml", "format: 1", "held_joint: 4", "choose another held_joint"),
        (ARM, "model.yaml", "format: 1", "speed_deg_s: [90, 90]", "each of 7 joints"),
        (ARM, "model.yaml", "format: 1", "speed_deg_s: [2, 2, 2, 2, 2, 2, 2]", "speed_deg_s"),
        (ARM, "model.yaml", "format: 1", "base: panda_link1", "'panda_link1' moves"),
        (ARM, "arm.urdf", ' velocity="2.61"', "", "speed_deg_s: give the data sheet's"),
        (ARM, "arm.urdf", '"0 -0.316 0"', '"0 -316 0"', "give lengths in metres"),
        (ARM, "arm.urdf", '"0 -0.316 0"', '"0,-0.316,0"', "must be 3 finite numbers"),
        (ARM, "arm.urdf", 'upper="1.7628"', 'upper="101"', "must be in radians"),
        (ARM, "arm.urdf", '"revolute"', '"prismatic"', "all revolute"),
        (ARM, "arm.urdf", 'parent link="base_link"', 'parent link="panda_link3"', "one tree"),
        (ARM, "arm.urdf", "</robot>", "", "arm.urdf: not valid XML"),
        (ARM, "arm.urdf", "</robot>", '<a:if xmlns:a="xacro"/></robot>', "expand it first"),
        (ARM, "arm.urdf", "</robot>", "<link/>" * 200 + "</robot>", "limit of 200 links"),
        (ARM, "arm.urdf", "</robot>", " " * (2 << 20), "KiB limit"),
        (GRIPPER, "model.yaml", "0.80115", "0.5", "close the fingers by 0.05.* stroke_m is 0.085"),
        (GRIPPER, "model.yaml", "finger_joint:", "finger:", "did you mean 'finger_joint'"),
        (GRIPPER, "model.yaml", "[left_finger,", "[gripper,", "no joint moves 'gripper'"),
        (GRIPPER, "model.yaml", "stroke_m: 0.085", "stroke_m: 85", "stroke_m"),
        (GRIPPER, "gripper.urdf", '<mimic joint="finger_joint"/>', "", "give where '.*_joint' is"),
        (GRIPPER, "gripper.urdf", '"-1 0 0"', '"1 0 0"', "must stay parallel"),
    ],
    ids=lambda value: str(getattr(value, "name", value))[:24],
)
def test_a_mistake_is_named(changed, folder, name, old, new, message):
    assert old in (folder / name).read_text()
    with pytest.raises(GraspError, match=message):
        changed(folder, name, lambda text: text.replace(old.encode(), new.encode()))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.decode().encode("utf-8-sig"),
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.replace(b'"meshes/', b'"package://franka_description/meshes/'),
        lambda text: text.replace(
            b"</robot>",
            b'<link name="hand"/><joint name="open" type="prismatic">'
            b'<parent link="panda_link8"/><child link="hand"/></joint></robot>',
        ),
    ],
    ids=["crlf", "bom", "utf-16", "package", "with a hand"],
)
def test_a_urdf_saved_another_way_is_the_same_arm(changed, change):
    arm = changed(ARM, "arm.urdf", change)
    assert arm.moves_like(load_arm("panda"), within_m=1e-12)
    assert arm.links[1].shapes[0].form == arm.folder / "meshes" / "panda_link1_white.stl"


@pytest.mark.parametrize(("folder", "name"), [(ARM, "arm.urdf"), (GRIPPER, "gripper.urdf")])
def test_damage_gives_a_model_or_a_message(changed, folder, name):
    rng, refused = np.random.default_rng(0), 0

    def damage(text):
        content = np.frombuffer(text, np.uint8).copy()
        content[rng.integers(len(content))] = rng.choice(list(b" -.09ex"))
        return content.tobytes()

    for _ in range(100):
        try:
            changed(folder, name, damage)
        except GraspError as error:
            refused += name in str(error) or "model.yaml" in str(error)
    assert refused > 40
