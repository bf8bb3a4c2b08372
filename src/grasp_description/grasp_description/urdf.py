"""The URDF of a cell: arm, gripper, table and camera frame."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.cell import Cell
from grasp_core.robot import iiwa, robotiq
from grasp_description import parts

CAMERA_FRAME = "zivid_optical_frame"


def urdf(cell: Cell) -> str:
    """The robot description, with `world` at the robot's base."""
    robot = Element("robot", name="grasp")
    names = ("world", *parts.LINKS, "grip_point", CAMERA_FRAME)
    links = {name: SubElement(robot, "link", name=name) for name in names}
    for name, colour in {**parts.PAINTS, "table": parts.TABLE_COLOUR}.items():
        SubElement(SubElement(robot, "material", name=name), "color", rgba=_text((*colour, 1)))
    for part in (*parts.parts(cell.tool), parts.table(cell)):
        _add_visual(links[part.link], part)

    _joint(robot, "world", "base_link")
    for i, name in enumerate(iiwa.JOINT_NAMES):
        parent, child = parts.ARM_LINKS[i : i + 2]
        joint = _joint(robot, parent, child, (0, 0, iiwa.JOINT_HEIGHT_M[i]))
        most = np.radians(cell.arm.joint_limits_deg[i])
        _hinge(
            joint, name, iiwa.JOINT_AXES[i], (-most, most, iiwa.TORQUE_NM[i], iiwa.SPEED_RAD_S[i])
        )
    mount_yaw = np.radians(cell.tool.yaw_deg)
    _joint(robot, "link_7", "gripper", cell.tool.frame(0.0)[:3, 3], (0, 0, mount_yaw))
    _joint(robot, "gripper", "grip_point", (0, 0, cell.tool.grip_point_m))
    _add_fingers(robot)
    angles = Rotation.from_matrix(cell.camera.rotation).as_euler("xyz")
    _joint(robot, "base_link", CAMERA_FRAME, cell.camera.position_m, angles)
    indent(robot)
    return tostring(robot, encoding="unicode")


def _add_fingers(robot: Element) -> None:
    bounds = (0, robotiq.linkage(0.0)[0], 5, 2)
    for side, sign, yaw in (("left", 1, 0), ("right", -1, np.pi)):
        outer, mirror = f"{side}_outer_knuckle", np.array([1, sign, 1])
        crank = np.subtract(parts.FINGER_PIVOT_M, parts.OUTER_PIVOT_M)
        for parent, child, xyz, turn, axis in (
            ("gripper", outer, mirror * parts.OUTER_PIVOT_M, yaw, 1),
            ("gripper", f"{side}_inner_knuckle", mirror * parts.INNER_PIVOT_M, yaw, 1),
            (outer, f"{side}_finger", crank, 0, -1),
        ):
            joint = _joint(robot, parent, child, xyz, (0, 0, turn))
            driven = child == "left_outer_knuckle"
            _hinge(
                joint, robotiq.FINGER_JOINT if driven else f"{child}_joint", (axis, 0, 0), bounds
            )
            if not driven:
                SubElement(joint, "mimic", joint=robotiq.FINGER_JOINT)


def _add_visual(link: Element, part: parts.Part) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", xyz=_text(part.offset_m))
    geometry = SubElement(visual, "geometry")
    if part.shape == "box":
        SubElement(geometry, "box", size=_text(part.scale))
    elif part.shape == "cylinder":
        SubElement(geometry, "cylinder", radius=str(part.scale[0] / 2), length=str(part.scale[2]))
    else:
        path = f"package://grasp_description/meshes/fine/{part.shape}.stl"
        SubElement(geometry, "mesh", filename=path)
    SubElement(visual, "material", name=part.paint)


def _joint(
    robot: Element,
    parent: str,
    child: str,
    xyz: Iterable[float] = (0, 0, 0),
    rpy: Iterable[float] = (0, 0, 0),
) -> Element:
    joint = SubElement(robot, "joint", name=f"{child}_joint", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=_text(xyz), rpy=_text(rpy))
    return joint


def _hinge(joint: Element, name: str, axis: Iterable[float], bounds: Iterable[float]) -> None:
    joint.attrib.update(name=name, type="revolute")
    SubElement(joint, "axis", xyz=_text(axis))
    keys = ("lower", "upper", "effort", "velocity")
    SubElement(joint, "limit", dict(zip(keys, _text(bounds).split(), strict=True)))


def _text(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)
