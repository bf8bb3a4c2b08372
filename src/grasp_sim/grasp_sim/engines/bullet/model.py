"""The robot in a PyBullet client of its own, from the cell's URDF."""

import copy
import weakref
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import numpy as np
import pybullet

from grasp_core.arrays import Floats
from grasp_core.cell import Cell
from grasp_description import parts
from grasp_description.urdf import urdf

#: The URDF turns every finger joint the same way.
LINKAGE = np.ones(6)
_ARM_KG = (5.0, 4.0, 4.0, 3.0, 2.7, 1.7, 1.8, 1.0)


class Client:
    """PyBullet's functions and constants, bound to one simulation."""

    def __init__(self) -> None:
        self._id = pybullet.connect(pybullet.DIRECT)
        weakref.finalize(self, pybullet.disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        found = getattr(pybullet, name)
        bound = partial(found, physicsClientId=self._id) if callable(found) else found
        setattr(self, name, bound)  # the next use then skips this method
        return bound


class Robot:
    """The arm and gripper, loaded into a PyBullet client."""

    def __init__(self, bullet: Client, cell: Cell, detail: parts.Detail) -> None:
        self._bullet = bullet
        with TemporaryDirectory() as folder:
            (path := Path(folder, "robot.urdf")).write_text(_physical(cell, detail), "utf-8")
            flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_MAINTAIN_LINK_ORDER
            self.body = bullet.loadURDF(str(path), useFixedBase=True, flags=flags)
        joints = (bullet.getJointInfo(self.body, i) for i in range(bullet.getNumJoints(self.body)))
        self.links: dict[str, int] = {joint[12].decode(): joint[0] for joint in joints}
        #: The arm's, then each finger's outer knuckle, inner knuckle and finger.
        self.joints = [self.links[name] for name in parts.LINKS[1:] if name != "gripper"]

    def put(self, angles: Floats, speeds: Floats) -> None:
        """Set the 13 joints."""
        self._bullet.resetJointStatesMultiDof(
            self.body, self.joints, angles[:, None].tolist(), speeds[:, None].tolist()
        )


def _physical(cell: Cell, detail: parts.Detail) -> str:
    """The URDF with masses and the gripper's collision shapes, and without the table."""
    meshes = "package://grasp_description/meshes/fine"
    robot = ElementTree.fromstring(urdf(cell).replace(meshes, str(parts.MESHES / detail)))
    for link in robot.findall("link"):
        name, inertial = link.attrib["name"], SubElement(link, "inertial")
        mass = _ARM_KG[parts.ARM_LINKS.index(name)] if name in parts.ARM_LINKS else 0.1
        SubElement(inertial, "mass", value=str(mass))
        spin = dict.fromkeys(("ixx", "iyy", "izz"), str(0.01 * mass))
        SubElement(inertial, "inertia", spin, ixy="0", ixz="0", iyz="0")
        for visual in link.findall("visual"):
            if name == "world":
                link.remove(visual)
            elif name not in parts.ARM_LINKS and not (
                name.endswith("_finger") and visual.find("geometry/mesh") is not None
            ):  # a finger's hull would bulge past its pad
                link.append(solid := copy.deepcopy(visual))
                solid.tag = "collision"
    for limit in robot.iter("limit"):  # halts are judged above the engine
        limit.attrib |= {"lower": "-4", "upper": "4"}
    return ElementTree.tostring(robot, encoding="unicode")
