"""Mistakes in the folder of an arm or a gripper are named."""

import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from grasp_core.errors import GraspError
from grasp_core.robot.arm import load_arm
from grasp_core.robot.gripper import load_gripper
from grasp_core.robot.model_folder import SHIPPED, keep_model, read_links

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
        (ARM, "arm.urdf", "</robot>", "<xacro:if/></robot>", "expand it first"),
        (ARM, "arm.urdf", '"0 -0.316 0"', '"0 ${-a} 0"', "joint 'panda_joint3'.*expand it first"),
        (ARM, "arm.urdf", 'origin xyz="0 -0.316', 'orgin xyz="0 -0.316', "did you mean 'origin'"),
        (ARM, "arm.urdf", 'xyz="0 -0.316', 'xzy="0 -0.316', "did you mean 'xyz'"),
        (ARM, "arm.urdf", 'rpy="-1.57', 'rpy="-90.0', "rpy=.* must be in radians"),
        (ARM, "arm.urdf", '"panda_joint2"', '"panda_joint1"', "2 joints are named"),
        (ARM, "arm.urdf", 'rgba="0.92', 'rgba="235', "rgba must be from 0 to 1"),
        (ARM, "arm.urdf", "</robot>", "<!-- a -- b --></robot>", "'--' in a comment"),
        (ARM, "arm.urdf", "?>", ' encoding="GB2312"?>', "declare it, as UTF-8"),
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
        lambda text: text.replace(b"meshes/", b"meshes\\"),
        lambda text: b'\n<?xml version="1.0"?>' + text[text.index(b"<robot") :],
        lambda text: text.replace(b"<robot", b'<robot xmlns="http://www.ros.org"'),
        lambda text: text.replace(b"</robot>", b"<gazebo><sensor:camera/></gazebo></robot>"),
        lambda text: text.replace(
            b"</robot>",
            b'<link name="hand"/><joint name="open" type="prismatic">'
            b'<parent link="panda_link8"/><child link="hand"/></joint></robot>',
        ),
    ],
    ids=["crlf", "bom", "utf-16", "package", "backslash", "blank", "xmlns", "gazebo", "hand"],
)
def test_a_urdf_saved_another_way_is_the_same_arm(changed, change):
    arm = changed(ARM, "arm.urdf", change)
    assert arm.moves_like(load_arm("panda"), within_m=1e-12)
    assert arm.links[1].shapes[0].form == arm.folder / "meshes" / "panda_link1_white.stl"


@pytest.mark.parametrize("name", ["arm.xml", "arm.XML", "arm.mjcf"])
def test_mjcf_has_its_includes_and_so_has_a_kept_copy(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (own := Path("own")).joinpath("parts").mkdir(parents=True)
    (own / "model.yaml").write_text(f"file: {name}")
    (own / name).write_text('<mujoco><include file="parts/arm.xml"/></mujoco>')
    part = '<mujoco><asset><mesh file="a.stl"/></asset><worldbody>{}</worldbody></mujoco>'
    body = '<body><geom type="mesh" mesh="a"/></body>'
    (own / "parts" / "arm.xml").write_text(part.format(body))
    (own / "parts" / "a.stl").touch()
    assert read_links(own / name)["body_1"].shapes[0].form.samefile(own / "parts" / "a.stl")
    keep_model(own, Path("copy"))
    assert [*read_links(Path("copy", name))] == ["world", "body_1"]
    (own / "parts" / "arm.xml").write_text(part.format(body * 201))
    with pytest.raises(GraspError, match="limit of 200 links"):
        read_links(own / name)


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
