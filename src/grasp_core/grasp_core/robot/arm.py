"""An arm: a serial chain of six or seven revolute joints. See docs/robots.md."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError, errors_of
from grasp_core.files.settings import check, read_yaml
from grasp_core.robot.kinematics import Chain, manipulabilities, tool_poses
from grasp_core.robot.links import Joint, Link, Links, ancestors, find_link, fused, link_poses
from grasp_core.robot.model_folder import MODEL_FILE, ModelFile, find_model, read_links

Driver = Literal["sunrisedds", "ros2_control"]
BASE_LINK = "base_link"
_POSTURES = 1024  # sampled to find an arm's reach
_LONGEST_M = 5.0
_SINGULAR = 1e-4


class ArmFile(ModelFile):
    """An arm's `model.yaml`."""

    flange: str
    speed_deg_s: tuple[Annotated[float, Field(ge=10, le=1000)], ...] = ()
    torque_nm: tuple[Annotated[float, Field(gt=0, le=1e5)], ...] = ()
    held_joint: int = Field(3, ge=1, le=7)
    base_radius_m: float = Field(0.14, gt=0, le=1)
    drivers: tuple[Driver, ...] = Field(("ros2_control",), min_length=1)


@dataclass(frozen=True, eq=False)
class ArmModel:
    """An arm as its folder describes it. Arrays have one value for each joint, base first."""

    folder: Path
    file: ArmFile
    links: tuple[Link, ...]  # the base, and one for each joint
    joints: tuple[Joint, ...]
    flange: Floats  # (4, 4), in the last link; z points out of it

    @property
    def title(self) -> str:
        return self.file.title or self.folder.name

    @cached_property
    def range_rad(self) -> Floats:
        """The lower and the upper limits, (2, joints)."""
        return np.array([(joint.low, joint.high) for joint in self.joints]).T.copy()

    @cached_property
    def speed_rad_s(self) -> Floats:
        return np.array([joint.speed for joint in self.joints])

    def chain(self, tool: Floats) -> Chain:
        """The chain to a frame that is fixed in the last link, (4, 4)."""
        return Chain(
            np.array([*(link.origin for link in self.links[1:]), tool]),
            np.array([joint.axis for joint in self.joints]),
            self.file.held_joint - 1 if len(self.joints) == 7 else -1,
        )

    def moves_like(self, other: "ArmModel", within_m: float = 0.002) -> bool:
        """Whether the same joints put both arms in the same pose."""
        if len(self.joints) != len(other.joints):
            return False
        poses = [tool_poses(self._postures[:16], arm.chain(arm.flange)) for arm in (self, other)]
        return np.allclose(poses[0], poses[1], 0, within_m)

    @cached_property
    def shoulder_m(self) -> Floats:
        """The point of the first axis that is level with the second joint, (3,)."""
        first, second = self.links[1].origin, self.links[1].origin @ self.links[2].origin
        axis = first[:3, :3] @ self.joints[0].axis
        return np.asarray(first[:3, 3] + axis * (axis @ (second[:3, 3] - first[:3, 3])))

    @cached_property
    def reach_m(self) -> tuple[float, float]:
        """About how near to the shoulder, and how far from it, the last link's origin can be."""
        wrists_m = tool_poses(self._postures, self.chain(np.eye(4)))[:, :3, 3]
        distances_m = np.linalg.norm(wrists_m - self.shoulder_m, axis=1)
        return float(distances_m.min()), float(distances_m.max())

    @cached_property
    def best_manipulability(self) -> float:
        """About the largest |det J| (m³) of any posture. It is 0 at a singularity."""
        return float(manipulabilities(self._postures, self.chain(np.eye(4))).max())

    @cached_property
    def _postures(self) -> Floats:
        low, high = self.range_rad
        postures = np.random.default_rng(0).uniform(low, high, (_POSTURES, len(low)))
        if len(self.joints) == 7:
            held = self.file.held_joint - 1
            postures[:, held] = np.clip(0.0, low[held], high[held])
        return postures


@cache
def load_arm(name: str) -> ArmModel:
    """A shipped arm by its name, or a folder."""
    folder = find_model(name, "arm")
    file = check(ArmFile, read_yaml(folder / MODEL_FILE), folder / MODEL_FILE)
    links = read_links(folder / file.file)
    with errors_of(folder / MODEL_FILE):
        moving, flange = _serial_chain(links, file)
        joints = _rated(tuple(link.joint for link in moving if link.joint), file)
        arm = ArmModel(folder, file, moving, joints, flange)
        if arm.reach_m[1] > _LONGEST_M:
            raise GraspError(f"the arm is {arm.reach_m[1]:.0f} m long; give lengths in metres")
        if arm.best_manipulability < _SINGULAR:
            remedy = "; choose another held_joint" if len(joints) == 7 else ""
            raise GraspError(f"its joints cannot move the flange in all six directions{remedy}")
    return arm


def _serial_chain(links: Links, file: ArmFile) -> tuple[tuple[Link, ...], Floats]:
    """The base and the moving links up to the flange, and the flange's pose in the last."""
    path = [*ancestors(links, find_link(links, file.flange, "flange").name)]
    moving = [link for link in path if link.joint]
    if len(moving) not in (6, 7) or any(link.joint and link.joint.slides for link in moving):
        raise GraspError(
            f"flange: {len(moving)} joints lead to '{file.flange}'; "
            "an arm has six or seven, all revolute"
        )
    poses, base = link_poses(links, {}), np.eye(4)
    if file.base:
        if any(link.joint for link in ancestors(links, find_link(links, file.base, "base").name)):
            raise GraspError(f"base: '{file.base}' moves")
        base = poses[file.base]
    # What the file mounts on the flange, such as a hand, is the gripper model's to describe.
    kept = {link.name for link in path}
    for link in links.values():
        if link.parent in kept and link.parent != file.flange and not link.joint:
            kept.add(link.name)
    arm = fused({name: link for name, link in links.items() if name in kept}, BASE_LINK, base)
    return tuple(arm.values()), np.linalg.inv(poses[moving[0].name]) @ poses[file.flange]


def _rated(joints: tuple[Joint, ...], file: ArmFile) -> tuple[Joint, ...]:
    """The joints with their speeds and torques, from `model.yaml` where it has them."""
    speeds = np.radians(file.speed_deg_s).tolist() or [joint.speed for joint in joints]
    torques = file.torque_nm or [joint.effort for joint in joints]
    for key, values in (("speed_deg_s", speeds), ("torque_nm", torques)):
        if len(values) != len(joints) or min(values) <= 0:
            raise GraspError(f"{key}: give the data sheet's value for each of {len(joints)} joints")
    for joint in joints:
        if not -4 * np.pi < joint.low < joint.high < 4 * np.pi:
            raise GraspError(
                f"joint '{joint.name}' has the limits {joint.low:g} and {joint.high:g}; "
                "they must be in radians, the lower one first"
            )
    return tuple(
        joint._replace(speed=speed, effort=torque)
        for joint, speed, torque in zip(joints, speeds, torques, strict=True)
    )
