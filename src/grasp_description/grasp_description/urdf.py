"""The URDF of a cell: arm, gripper, table and camera frame."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_core.robot.arm import BASE_LINK
from grasp_core.robot.gripper import GRIPPER_LINK
from grasp_core.robot.links import Joint, Shape, translation
from grasp_core.robot.model_folder import SHIPPED
from grasp_core.robot.robot_model import RobotModel
from grasp_description.parts import links
from grasp_description.robot_meshes import stl_file
from grasp_description.table import table_top

CAMERA_FRAME = "zivid_optical_frame"


def urdf(cell: Cell) -> str:
    """The robot description for ROS, with `world` at the robot's base."""
    robot = robot_element(cell.robot, _address)
    _add_visual(robot[0], table_top(cell), _address)
    grip_point = translation((0, 0, cell.tool.grip_point_m))
    carrier, camera = BASE_LINK, cell.camera.to_mount
    if cell.camera.on_wrist:
        carrier, camera = cell.robot.arm.links[-1].name, cell.robot.to_flange.origins[-1] @ camera
    for parent, frame, pose in (
        (GRIPPER_LINK, "grip_point", grip_point),
        (carrier, CAMERA_FRAME, camera),
    ):
        SubElement(robot, "link", name=frame)
        _add_joint(robot, parent, frame, pose)
    indent(robot)
    return tostring(robot, encoding="unicode")


def robot_element(model: RobotModel, mesh_address: Callable[[Path], str]) -> Element:
    """The arm and the gripper. The first child is the link `world`."""
    robot, joints = Element("robot", name="grasp"), iter(_joints(model))
    SubElement(robot, "link", name="world")
    for link in links(model):
        element = SubElement(robot, "link", name=link.name)
        for shape in link.shapes:
            _add_visual(element, shape, mesh_address)
        joint = _add_joint(robot, link.parent or "world", link.name, link.origin)
        if link.joint:
            _make_movable(joint, next(joints))
    return robot


def _joints(model: RobotModel) -> list[Joint]:
    """The arm's, with the cell's names and limits, and then the gripper's, which follow one."""
    joints = [
        joint._replace(name=name, low=low, high=high)
        for joint, name, (low, high) in zip(
            model.arm.joints, model.joint_names, model.range_rad.T, strict=True
        )
    ]
    leader = model.gripper.joints[model.gripper.driven]
    for joint in model.gripper.joints:
        factor = (joint.high - joint.low) / (leader.high - leader.low)
        mimics = None if joint is leader else (leader.name, factor, joint.low - factor * leader.low)
        low, high = sorted((joint.low, joint.high))
        joints.append(joint._replace(low=low, high=high, mimics=mimics))
    return joints


def _address(mesh: Path) -> str:
    """An rviz2 on another machine finds a shipped mesh through its package."""
    if mesh.is_relative_to(SHIPPED):
        return f"package://grasp_description/{mesh.relative_to(SHIPPED)}"
    return stl_file(mesh, "fine").as_uri()


def _add_visual(link: Element, shape: Shape, mesh_address: Callable[[Path], str]) -> None:
    visual = SubElement(link, "visual")
    _add_origin(visual, shape.pose)
    geometry, radius = SubElement(visual, "geometry"), str(shape.scale[0] / 2)
    if isinstance(shape.form, Path):
        SubElement(geometry, "mesh", filename=mesh_address(shape.form), scale=_text(shape.scale))
    elif shape.form == "box":
        SubElement(geometry, "box", size=_text(shape.scale))
    elif shape.form == "cylinder":
        SubElement(geometry, "cylinder", radius=radius, length=str(shape.scale[2]))
    else:
        SubElement(geometry, "sphere", radius=radius)
    rgba = _text((*shape.colour, 1))
    SubElement(SubElement(visual, "material", name=rgba), "color", rgba=rgba)


def _add_joint(robot: Element, parent: str, child: str, pose: Floats) -> Element:
    joint = SubElement(robot, "joint", name=f"{child}_joint", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    _add_origin(joint, pose)
    return joint


def _add_origin(holder: Element, pose: Floats) -> None:
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock any of the answers will do
        angles = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    SubElement(holder, "origin", xyz=_text(pose[:3, 3]), rpy=_text(angles))


def _make_movable(element: Element, joint: Joint) -> None:
    element.attrib.update(name=joint.name, type="prismatic" if joint.slides else "revolute")
    SubElement(element, "axis", xyz=_text(joint.axis))
    bounds = _text((joint.low, joint.high, joint.effort, joint.speed)).split()
    keys = ("lower", "upper", "effort", "velocity")
    SubElement(element, "limit", dict(zip(keys, bounds, strict=True)))
    if joint.mimics:
        leader, factor, offset = joint.mimics
        SubElement(
            element, "mimic", joint=leader, multiplier=f"{factor:.9g}", offset=f"{offset:.9g}"
        )


def _text(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)
