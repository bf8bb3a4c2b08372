"""A parallel gripper, and what a PC can know of its state. See docs/robots.md.

The gripper's frame is at its base, with z along the fingers, which close along y. The left finger
is on the side of +y.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, errors_of, suggest
from grasp_core.files.settings import Settings, check, read_yaml
from grasp_core.problems import Problem
from grasp_core.robot.gripper_servers import ActionServerFile
from grasp_core.robot.kinematics import rotation
from grasp_core.robot.links import (
    Joint,
    Link,
    Links,
    Shape,
    ancestors,
    find_link,
    fused,
    link_poses,
    translation,
)
from grasp_core.robot.model_folder import MODEL_FILE, ModelFile, find_model, read_links

GRIPPER_LINK = "gripper"
JAMMED = Problem("gripper", "it jammed and has not let go", "take hold of the object, call release")
#: The linkage is tabulated from wide open (0) to shut (1), and on to where a drive squeezes.
_SHARES, _SHUT = np.linspace(0, 1.25, 41), 32
_ROOM_M = np.array([0.0025, 0.0025, 0.005])  # that plans keep around all but the pads
_PARALLEL_M, _PARALLEL_RAD = 0.002, 0.03

Length = Annotated[float, Field(gt=0, le=0.5)]
Coordinate = Annotated[float, Field(ge=-0.5, le=0.5)]
Share = Annotated[float, Field(ge=0, le=1)]


class GripperReading(NamedTuple):
    """A gripper's status: scalars for one gripper, arrays of shape (n,) for a batch."""

    opening_m: Any
    closing: Any  # the last command was "close"
    holding: Any  # it stopped on something; stays true after a drop until it grips again
    moving: Any


class Box(Settings):
    """A box along the axes of the gripper's frame, with the fingers wide open."""

    min_m: tuple[Coordinate, Coordinate, Coordinate]
    max_m: tuple[Coordinate, Coordinate, Coordinate]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not np.less(self.min_m, self.max_m).all():
            raise ValueError("each value of min_m must be below that of max_m")
        return self

    @property
    def centre_m(self) -> Floats:
        return np.asarray(np.add(self.min_m, self.max_m) / 2)

    @property
    def half_size_m(self) -> Floats:
        return np.asarray(np.subtract(self.max_m, self.min_m) / 2)


class GripperFile(ModelFile):
    """A gripper's `model.yaml`."""

    fingers: tuple[str, str]
    joints: dict[str, tuple[float, float]] = Field(min_length=1)
    stroke_m: float = Field(ge=0.03, le=0.3)
    tip_m: Length
    pad_m: tuple[Length, Length, Length]
    pad_colour: tuple[Share, Share, Share] = (0.2, 0.2, 0.2)
    palm: Box
    knuckle: Box
    keep_clear: tuple[Box, ...] = Field((), max_length=8)
    speed_m_s: tuple[Length, Length]
    force_n: float = Field(ge=1, le=200)
    robotiq_modbus: StrictBool = False
    action_server: ActionServerFile | None = None


class Linkage(NamedTuple):
    """A table of the fingers' motion, with a row for each of some openings."""

    openings_m: Floats  # rising, from below 0 to the stroke
    reaches_m: Floats  # how much further along z the pads are than when wide open
    positions: Floats  # (rows, joints)
    poses: Floats  # (rows, joints, 4, 4), of each joint's link in the gripper's frame


@dataclass(frozen=True, eq=False)
class GripperModel:
    """A gripper as its folder describes it."""

    folder: Path
    file: GripperFile
    links: tuple[Link, ...]  # the base, and one for each joint
    joints: tuple[Joint, ...]  # `low` is each one's position when wide open, `high` when shut
    fingers: tuple[str, str]  # the links that carry the left and the right pad
    linkage: Linkage

    @property
    def title(self) -> str:
        return self.file.title or self.folder.name

    @property
    def stroke_m(self) -> float:
        """The gap between the pads when wide open."""
        return self.file.stroke_m

    @property
    def wide_open(self) -> GripperReading:
        return GripperReading(self.stroke_m, closing=False, holding=False, moving=False)

    @cached_property
    def arc_m(self) -> float:
        """How much further the fingertips reach at most than when wide open."""
        return round(float(self.linkage.reaches_m[-_SHUT - 1 :].max()), 4)

    @property
    def closed_tip_m(self) -> float:
        """From the base to the furthest that the fingertips reach."""
        return self.file.tip_m + self.arc_m

    @cached_property
    def pad(self) -> Box:
        """The left one."""
        (width, thickness, length), face, tip = self.file.pad_m, self.stroke_m / 2, self.file.tip_m
        return Box(min_m=(-width / 2, face, tip - length), max_m=(width / 2, face + thickness, tip))

    @cached_property
    def envelope_m(self) -> Floats:
        """Boxes that hold all of the open gripper but its pads, with some room, (n, 2, 3).

        Each is a least and a greatest corner. It stands for its mirror images in x and y too.
        """
        file = self.file
        boxes = np.array([(b.min_m, b.max_m) for b in (file.knuckle, *file.keep_clear, file.palm)])
        boxes[:, 1, :2] = np.abs(boxes[..., :2]).max(axis=1)
        return np.asarray(boxes + np.array([-_ROOM_M, _ROOM_M]))

    @property
    def radius_m(self) -> float:
        """How far the open gripper stands out from its axis."""
        return float(np.linalg.norm(self.envelope_m[:, 1, :2], axis=1).max())

    @cached_property
    def driven(self) -> int:
        """The index of the joint that `model.yaml` names first; it is the one in `joint_states`."""
        return [joint.name for joint in self.joints].index(next(iter(self.file.joints)))

    @cached_property
    def drives(self) -> tuple[int, int]:
        """The indices of the left and the right finger's first joints."""
        links = {link.name: link for link in self.links}
        left, right = ([*ancestors(links, finger)][-2].name for finger in self.fingers)
        return [*links].index(left) - 1, [*links].index(right) - 1

    def grips_like(self, other: "GripperModel") -> bool:
        """Whether both grippers have their pads in the same places, to 2 mm."""
        sizes = [(*each.pad.min_m, *each.pad.max_m, each.arc_m) for each in (self, other)]
        return np.allclose(sizes[0], sizes[1], 0, 0.002)

    def reach_m(self, opening_m: Any) -> Any:
        """How much further the fingertips reach at an opening than when wide open."""
        return np.interp(opening_m, self.linkage.openings_m, self.linkage.reaches_m)

    def positions(self, opening_m: Any) -> Floats:
        """The joints, (..., joints), at openings (...). Below 0 the drive squeezes."""
        table = self.linkage
        return np.stack([np.interp(opening_m, table.openings_m, c) for c in table.positions.T], -1)

    def opening_m(self, joint: int, position: float) -> float:
        """The opening at which one joint has that position."""
        start, end = self.joints[joint].low, self.joints[joint].high
        share = (position - start) / (end - start)
        return float(np.interp(share, _SHARES, self.linkage.openings_m[::-1]))


@cache
def load_gripper(name: str) -> GripperModel:
    """A shipped gripper by its name, or a folder."""
    folder = find_model(name, "gripper")
    file = check(GripperFile, read_yaml(folder / MODEL_FILE), folder / MODEL_FILE)
    described = read_links(folder / file.file)
    with errors_of(folder / MODEL_FILE):
        described = _with_travel(described, file)
        left, right = (_carrier(described, finger) for finger in file.fingers)
        base = np.eye(4)
        if file.base:
            base = link_poses(described, {})[find_link(described, file.base, "base").name]
        # Turn the frame about z, so that the first finger closes along -y.
        start, end = (_poses(fused(described, GRIPPER_LINK, base), s)[left] for s in (0, 1))
        x, y = start[:2, 3] - end[:2, 3]
        links = fused(described, GRIPPER_LINK, base @ rotation(0.0, 0.0, np.arctan2(-x, y)))
        linkage = _tabulate(links, left, right, file.stroke_m)
    joints = tuple(link.joint for link in links.values() if link.joint)
    padless = GripperModel(folder, file, tuple(links.values()), joints, (left, right), linkage)
    for finger, turn_rad in ((left, 0.0), (right, np.pi)):
        pose = rotation(0.0, 0.0, turn_rad) @ translation(padless.pad.centre_m)
        pose = np.linalg.inv(_poses(links, 0.0)[finger]) @ pose
        pad = Shape("box", pose, file.pad_m, file.pad_colour)
        links[finger] = links[finger]._replace(shapes=(*links[finger].shapes, pad))
    return GripperModel(folder, file, tuple(links.values()), joints, (left, right), linkage)


def _carrier(links: Links, finger: str) -> str:
    """The link whose joint moves a finger."""
    for link in ancestors(links, find_link(links, finger, "fingers").name):
        if link.joint:
            return link.name
    raise GraspError(f"fingers: no joint moves '{finger}'")


def _with_travel(links: Links, file: GripperFile) -> Links:
    """The links, with each joint's `low` and `high` where it is when wide open and when shut."""
    names = [link.joint.name for link in links.values() if link.joint]
    for name in file.joints.keys() - names:
        raise GraspError(f"joints: there is no joint '{name}'; {suggest(name, names)}")
    result = dict(links)
    for link in links.values():
        if joint := link.joint:
            leader, factor, offset = (joint.name, 1.0, 0.0)
            if joint.mimics and joint.name not in file.joints:
                leader, factor, offset = joint.mimics
            low, high = (factor * end + offset for end in file.joints.get(leader, (0, 0)))
            if low == high:
                raise GraspError(f"joints: give where '{leader}' is when wide open and when shut")
            result[link.name] = link._replace(joint=joint._replace(low=low, high=high))
    return result


def _positions(links: Links, share: float) -> dict[str, float]:
    joints = (link.joint for link in links.values() if link.joint)
    return {joint.name: joint.low + share * (joint.high - joint.low) for joint in joints}


def _poses(links: Links, share: float) -> dict[str, Floats]:
    return link_poses(links, _positions(links, share))


def _tabulate(links: Links, left: str, right: str, stroke_m: float) -> Linkage:
    rows = [_poses(links, share) for share in _SHARES]
    fingers = np.array([(row[left], row[right]) for row in rows])
    moves_m = fingers[..., :3, 3] - fingers[0, :, :3, 3]
    turns = np.abs(fingers[..., :3, :3] - fingers[0, :, :3, :3])
    unlike_m = np.abs(moves_m[:, 0] - moves_m[:, 1] * (-1, -1, 1))
    if turns.max() > _PARALLEL_RAD or unlike_m.max() > _PARALLEL_M:
        raise GraspError("joints: the fingers must stay parallel, and close alike from both sides")
    closed_m = moves_m[:, 1, 1] - moves_m[:, 0, 1]
    if abs(closed_m[_SHUT] - stroke_m) > _PARALLEL_M or (np.diff(closed_m) <= 0).any():
        raise GraspError(
            f"joints: they close the fingers by {closed_m[_SHUT]:.4f} m across the base's z, "
            f"and stroke_m is {stroke_m:g}"
        )
    columns = (
        stroke_m * (1 - closed_m / closed_m[_SHUT]),
        moves_m[:, 0, 2],
        [[*_positions(links, share).values()] for share in _SHARES],
        [[*row.values()][1:] for row in rows],
    )
    return Linkage(*(np.ascontiguousarray(column[::-1]) for column in columns))
