"""The robot in a PyBullet client of its own, from the cell's URDF."""

import copy
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import pybullet

from grasp_core.arrays import Floats
from grasp_core.robot.arm import BASE_LINK
from grasp_core.robot.robot_model import RobotModel
from grasp_description.parts import links
from grasp_description.robot_meshes import Detail, stl_file
from grasp_description.urdf import robot_element

_LIGHTEST_KG = 0.1
#: About how much each of these calls leaves behind.
_KEPT_KB = {"createMultiBody": 2, "createCollisionShape": 40, "createVisualShape": 250}
_MOST_KEPT_KB = 60_000


class Client:
    """PyBullet's functions and constants, bound to one simulation.

    Bullet frees shapes, and a part of each removed body, only with their simulation. Its owner
    therefore starts a new one once this one `is_full`.
    """

    def __init__(self) -> None:
        self._id = pybullet.connect(pybullet.DIRECT)
        weakref.finalize(self, pybullet.disconnect, self._id)
        self.setPhysicsEngineParameter(enableFileCaching=0)  # that cache outlives any simulation
        self._kept_kb = 0

    @property
    def is_full(self) -> bool:
        return self._kept_kb > _MOST_KEPT_KB

    def _counted(self, make: Callable[..., int], kb: int, *args: Any, **named: Any) -> int:
        self._kept_kb += kb
        return make(*args, **named)

    def __getattr__(self, name: str) -> Any:
        found = getattr(pybullet, name)
        bound = partial(found, physicsClientId=self._id) if callable(found) else found
        if name in _KEPT_KB:
            bound = partial(type(self)._counted, weakref.proxy(self), bound, _KEPT_KB[name])
        setattr(self, name, bound)  # the next use then skips this method
        return bound


class Robot:
    """The arm and gripper, loaded into a PyBullet client."""

    def __init__(self, bullet: Client, model: RobotModel, detail: Detail) -> None:
        self._bullet = bullet
        with TemporaryDirectory() as folder:
            (path := Path(folder, "robot.urdf")).write_text(_physical(model, detail), "utf-8")
            flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_MAINTAIN_LINK_ORDER
            self.body = bullet.loadURDF(str(path), useFixedBase=True, flags=flags)
        joints = (bullet.getJointInfo(self.body, i) for i in range(bullet.getNumJoints(self.body)))
        self.links: dict[str, int] = {joint[12].decode(): joint[0] for joint in joints}
        #: The arm's, and then the gripper's.
        self.joints = [self.links[link.name] for link in links(model) if link.joint]

    def put(self, positions: Floats, speeds: Floats) -> None:
        """Set all of `joints`."""
        self._bullet.resetJointStatesMultiDof(
            self.body, self.joints, positions[:, None].tolist(), speeds[:, None].tolist()
        )


def _physical(model: RobotModel, detail: Detail) -> str:
    """The robot's URDF with masses, and the hulls of its moving shapes for collision."""
    robot = robot_element(model, lambda mesh: str(stl_file(mesh, detail)))
    masses_kg, gripper = {link.name: link.mass_kg for link in links(model)}, model.gripper
    for link in robot.findall("link"):
        name, inertial = link.attrib["name"], SubElement(link, "inertial")
        mass_kg = max(masses_kg.get(name, 0.0), _LIGHTEST_KG)
        SubElement(inertial, "mass", value=str(mass_kg))
        spin = dict.fromkeys(("ixx", "iyy", "izz"), str(0.01 * mass_kg))
        SubElement(inertial, "inertia", spin, ixy="0", ixz="0", iyz="0")
        if name != BASE_LINK:
            visuals = link.findall("visual")
            # A finger's hull would bulge past its pad, which is its last shape.
            for visual in visuals[-1:] if name in gripper.fingers else visuals:
                link.append(solid := copy.deepcopy(visual))
                solid.tag = "collision"
    for limit in robot.iter("limit"):  # halts are judged above the engine
        limit.attrib |= {"lower": "-20", "upper": "20"}
    ElementTree.indent(robot)  # Bullet breaks lines that are over 1024 characters long
    return ElementTree.tostring(robot, encoding="unicode")
