"""A mechanism as a tree of links, whether a URDF or an MJCF file described it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, suggest
from grasp_core.robot.kinematics import rotation

Vector = tuple[float, float, float]
UNPAINTED: Vector = (0.7, 0.7, 0.7)


class Shape(NamedTuple):
    """A painted mesh file, or a primitive that fills a unit cube, fixed in a link."""

    form: Path | Literal["box", "cylinder", "sphere"]
    pose: Floats  # (4, 4), in the link's frame
    scale: Vector
    colour: Vector  # sRGB, 0 to 1


class Joint(NamedTuple):
    """A hinge or a slider through its link's origin. Units are rad and N m, or m and N."""

    name: str
    slides: bool
    axis: Floats  # a unit vector in the link's frame
    low: float
    high: float
    effort: float = 0.0  # 0 where the file gives none
    speed: float = 0.0  # likewise; per second
    #: The joint that this one follows, with the factor and the offset.
    mimics: tuple[str, float, float] | None = None

    def motion(self, position: float) -> Floats:
        """The link's pose, (4, 4), in its own frame at position 0."""
        return translation(position * self.axis) if self.slides else rotation(*position * self.axis)


class Link(NamedTuple):
    """A rigid body. `origin` is its pose in its parent, (4, 4), with its joint at 0."""

    name: str
    parent: str  # empty for the root
    origin: Floats
    joint: Joint | None  # None if it is fixed to its parent
    mass_kg: float
    shapes: tuple[Shape, ...]


#: By name, each after its parent.
Links = Mapping[str, Link]


def translation(offset_m: Floats | Vector) -> Floats:
    pose = np.eye(4)
    pose[:3, 3] = offset_m
    return pose


def find_link(links: Links, name: str, key: str) -> Link:
    """The link that a key of model.yaml names."""
    if name not in links:
        raise GraspError(f"{key}: there is no link '{name}'; {suggest(name, links)}")
    return links[name]


def ancestors(links: Links, name: str) -> Iterator[Link]:
    """The link itself, and then each one on the way to the root."""
    while name:
        yield links[name]
        name = links[name].parent


def link_poses(links: Links, positions: Mapping[str, float]) -> dict[str, Floats]:
    """Each link's pose in the root's frame. A joint that is not named is at 0."""
    poses: dict[str, Floats] = {"": np.eye(4)}
    for link in links.values():
        poses[link.name] = poses[link.parent] @ link.origin
        if link.joint and link.joint.name in positions:
            poses[link.name] = poses[link.name] @ link.joint.motion(positions[link.joint.name])
    del poses[""]
    return poses


def fused(links: Links, root_name: str, root_pose: Floats) -> dict[str, Link]:
    """One root, at `root_pose` in the old root's frame, and the links that have a joint.

    Every fixed link becomes part of the link that carries it.
    """
    result = {root_name: Link(root_name, "", np.eye(4), None, 0.0, ())}
    carriers = {"": (root_name, np.linalg.inv(root_pose))}
    for link in links.values():
        name, pose = carriers[link.parent]
        pose = pose @ link.origin
        if link.joint:
            if link.name == root_name:
                raise GraspError(f"a link that moves cannot be named '{root_name}'")
            result[link.name] = link._replace(parent=name, origin=pose)
            carriers[link.name] = link.name, np.eye(4)
        else:
            carrier, carriers[link.name] = result[name], (name, pose)
            shapes = (shape._replace(pose=pose @ shape.pose) for shape in link.shapes)
            result[name] = carrier._replace(
                mass_kg=carrier.mass_kg + link.mass_kg, shapes=(*carrier.shapes, *shapes)
            )
    return result
