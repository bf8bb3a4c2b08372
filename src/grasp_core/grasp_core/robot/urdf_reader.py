"""Reads the links of a URDF file. MuJoCo's reader would drop speed limits and mimic joints."""

from collections import Counter, defaultdict
from difflib import get_close_matches
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, errors_of
from grasp_core.robot.kinematics import rotation
from grasp_core.robot.links import UNPAINTED, Joint, Link, Links, Shape, Vector, translation

_XACRO = "this is a xacro file; expand it first, with: xacro FILE > robot.urdf"
# The attributes and children that have a default, by tag. Others may be a vendor's own.
_OPTIONAL = {
    "joint": ("origin", "axis", "limit", "mimic"),
    "visual": ("origin",),
    "collision": ("origin",),
    "origin": ("xyz", "rpy"),
    "axis": ("xyz",),
    "limit": ("lower", "upper", "effort", "velocity"),
    "mimic": ("multiplier", "offset"),
    "mesh": ("scale",),
}


def read_urdf(robot: Element, folder: Path) -> Links:
    """The links of a `<robot>` element, whose meshes are under `folder`."""
    if any(each.tag.startswith("xacro:") for each in robot.iter()):
        raise GraspError(_XACRO)
    for tag in ("link", "joint"):
        for name, count in Counter(each.get("name", "") for each in robot.findall(tag)).items():
            if count > 1:
                raise GraspError(f"{count} {tag}s are named '{name}'")
    elements = {each.get("name", ""): each for each in robot.findall("link")}
    materials = {
        each.get("name"): colour
        for each in robot.iter("material")
        if (colour := each.find("color")) is not None
    }
    joints_from: dict[str, list[Element]] = defaultdict(list)
    for joint in robot.findall("joint"):
        joints_from[_link_of(joint, "parent", elements)].append(joint)
    children = [_link_of(joint, "child", elements) for joint in robot.findall("joint")]
    roots = elements.keys() - set(children)

    links: dict[str, Link] = {}
    is_tree = len(roots) == 1 and len(children) == len(elements) - 1
    waiting = [(root, "", Element("joint", type="fixed")) for root in roots if is_tree]
    while waiting:
        name, parent, joint = waiting.pop()
        with errors_of(f"joint '{joint.get('name')}'"):
            _require_spelling(joint)
            origin, moving = _origin(joint), _joint(joint)
        with errors_of(f"link '{name}'"):
            _require_spelling(link := elements[name])
            shown = link.findall("visual") or link.findall("collision")
            shapes = tuple(_shape(each, materials, folder) for each in shown)
            mass_kg = _numbers(link.find("inertial/mass"), "value", "0")[0]
        links[name] = Link(name, parent, origin, moving, mass_kg, shapes)
        waiting += [
            (_link_of(each, "child", elements), name, each) for each in joints_from[name][::-1]
        ]
    if not links or len(links) < len(elements):
        raise GraspError("its joints must join all its links into one tree")
    return links


def _require_spelling(holder: Element) -> None:
    """Refuse a misspelt name, for which a default would stand in unnoticed."""
    for element in holder.iter():
        known, given = _OPTIONAL.get(element.tag, ()), [*element.attrib, *(c.tag for c in element)]
        missing = [name for name in known if name not in given]
        for name in given:
            if name not in known and (close := get_close_matches(name.lower(), missing, 1, 0.65)):
                raise GraspError(f"<{element.tag}> has no '{name}'; did you mean '{close[0]}'?")


def _link_of(joint: Element, end: str, links: dict[str, Element]) -> str:
    found = joint.find(end)
    name = "" if found is None else found.get("link", "")
    if name not in links:
        raise GraspError(f"the {end} of joint '{joint.get('name')}' is no link: '{name}'")
    return name


def _numbers(element: Element | None, key: str, default: str) -> list[float]:
    """An attribute's numbers, which must be as many as the default has."""
    text, count = default if element is None else element.get(key, default), len(default.split())
    if "${" in text or "$(" in text:
        raise GraspError(f'{key}="{text}": {_XACRO}')
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not np.isfinite(values).all():
        raise GraspError(f'{key}="{text}" must be {count} finite number{"s" * (count > 1)}')
    return values


def _vector(element: Element | None, key: str, default: str) -> Vector:
    x, y, z = _numbers(element, key, default)[:3]
    return x, y, z


def _origin(holder: Element) -> Floats:
    origin = holder.find("origin")
    roll, pitch, yaw = _vector(origin, "rpy", "0 0 0")
    if max(abs(roll), abs(pitch), abs(yaw)) > 4 * np.pi:
        raise GraspError(f'rpy="{roll:g} {pitch:g} {yaw:g}" must be in radians')
    if origin is not None and "quat_xyzw" in origin.attrib:
        raise GraspError("give the origin's rotation as rpy, not as quat_xyzw")
    turn = rotation(0.0, 0.0, yaw) @ rotation(0.0, pitch, 0.0) @ rotation(roll, 0.0, 0.0)
    return translation(_vector(origin, "xyz", "0 0 0")) @ turn


def _joint(element: Element) -> Joint | None:
    name, kind = element.get("name", ""), element.get("type")
    if kind == "fixed":
        return None
    if kind not in ("revolute", "continuous", "prismatic"):
        raise GraspError(f"its type is '{kind}', and must be revolute, prismatic or fixed")
    axis = np.array(_vector(element.find("axis"), "xyz", "1 0 0"))
    if not axis.any():
        raise GraspError("its axis has no length")
    low, high, effort, speed = (
        _numbers(element.find("limit"), key, "0")[0]
        for key in ("lower", "upper", "effort", "velocity")
    )
    if kind == "continuous":
        low, high = -2 * np.pi, 2 * np.pi
    mimics = None
    if (mimic := element.find("mimic")) is not None:
        factor, offset = _numbers(mimic, "multiplier", "1") + _numbers(mimic, "offset", "0")
        mimics = mimic.get("joint", ""), factor, offset
    axis /= np.linalg.norm(axis)
    return Joint(name, kind == "prismatic", axis, low, high, effort, speed, mimics)


def _shape(element: Element, materials: dict[str | None, Element], folder: Path) -> Shape:
    colour = UNPAINTED
    if (material := element.find("material")) is not None:
        paint = next(material.iter("color"), materials.get(material.get("name")))
        colour = UNPAINTED if paint is None else _vector(paint, "rgba", "0 0 0 1")
    pose, geometry = _origin(element), element.find("geometry/*")
    if geometry is None or geometry.tag not in ("mesh", "box", "cylinder", "sphere"):
        raise GraspError(f"each <{element.tag}> needs a mesh, a box, a cylinder or a sphere")
    if geometry.tag == "mesh":
        path = _mesh_path(geometry.get("filename", "").replace("\\", "/"), folder)
        return Shape(path, pose, _vector(geometry, "scale", "1 1 1"), colour)
    if geometry.tag == "box":
        return Shape("box", pose, _vector(geometry, "size", "0 0 0"), colour)
    width = 2 * _numbers(geometry, "radius", "0")[0]
    if geometry.tag == "sphere":
        return Shape("sphere", pose, (width, width, width), colour)
    return Shape("cylinder", pose, (width, width, _numbers(geometry, "length", "0")[0]), colour)


def _mesh_path(name: str, folder: Path) -> Path:
    """The longest end of a `package://` address that is in the folder stands for all of it."""
    if not name.startswith("package://"):
        return folder / name.removeprefix("file://")
    steps = name.removeprefix("package://").split("/")
    ends = [folder.joinpath(*steps[start:]) for start in range(len(steps))]
    return next((path for path in ends if path.is_file()), folder.joinpath(*steps[1:]))
