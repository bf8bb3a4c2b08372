"""A cell's arm and gripper, joined as its file says."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.robot.arm import ArmModel, load_arm
from grasp_core.robot.gripper import GripperModel, load_gripper
from grasp_core.robot.kinematics import rotation
from grasp_core.robot.links import Shape, translation

if TYPE_CHECKING:
    from grasp_core.cell import Camera
    from grasp_core.robot.settings import Arm, Gripper, Tool

_LEAST_RANGE_DEG = 40.0
_ROUNDING_DEG, _ROUNDING_M = 0.05, 1e-6
_LONGEST_EXTENSION_M = 0.2
_CAMERA_COLOUR = (0.7, 0.7, 0.7)
_GRIP_POINT_SHARE = 0.7  # of the way from the gripper's base to its fingertips, at least


class RobotModel:
    """The models of a cell's arm and gripper, and the chains from the base to points on them.

    It refuses a cell file whose keys do not suit those models.
    """

    def __init__(
        self, arm: "Arm", tool: "Tool", gripper: "Gripper", wrist_camera: "Camera | None" = None
    ) -> None:
        self.arm, self.gripper = load_arm(arm.model), load_gripper(gripper.model)
        _require_suited_arm(self.arm, arm)
        _require_suited_gripper(self.gripper, tool, gripper)
        if shared := {link.name for link in self.arm.links} & {k.name for k in self.gripper.links}:
            raise GraspError(f"arm.model and gripper.model both have a link '{min(shared)}'")
        #: As the arm's driver names them, base first.
        self.joint_names = arm.joint_names or tuple(joint.name for joint in self.arm.joints)
        #: The lower and the upper angles at which the arm's controller stops it, (2, joints).
        self.range_rad = _range_rad(self.arm, arm)
        #: How much longer the flange is than the model's own.
        self.extension_m = _extension_m(self.arm, tool)

        flange = self.arm.flange @ translation((0, 0, self.extension_m))
        #: The gripper's frame in the arm's last link, (4, 4).
        self.mount = flange @ translation((0, 0, tool.adapter_m))
        self.mount = self.mount @ rotation(0.0, 0.0, float(np.radians(tool.yaw_deg)))
        self.to_flange = self.arm.chain(flange)
        self.to_gripper = self.arm.chain(self.mount)
        self.to_grip_point = self.arm.chain(self.mount @ translation((0, 0, tool.grip_point_m)))
        #: From the grip point to the tips of the closed fingers.
        self.tip_m = self.gripper.closed_tip_m - tool.grip_point_m
        #: What else the arm's last link carries.
        self.attachments = (_camera_body(wrist_camera, flange),) if wrist_camera else ()

    @property
    def joint_count(self) -> int:
        """The arm's."""
        return len(self.joint_names)


robot_model = cache(RobotModel)


def _camera_body(camera: "Camera", flange: Floats) -> Shape:
    low_m, high_m = np.array([camera.body_min_m, camera.body_max_m])
    pose = flange @ camera.to_mount @ translation((low_m + high_m) / 2)
    return Shape("box", pose, tuple((high_m - low_m).tolist()), _CAMERA_COLOUR)


def _require_suited_arm(model: ArmModel, arm: "Arm") -> None:
    for key in ("home_rad", "joint_names", "joint_limits_deg"):
        if (values := getattr(arm, key)) and len(values) != len(model.joints):
            raise GraspError(
                f"arm.{key} has {len(values)} values, "
                f"and the {model.title} has {len(model.joints)} joints"
            )
    if arm.driver not in model.file.drivers:
        drivers = " or ".join(model.file.drivers)
        raise GraspError(f"arm.driver must be {drivers} for the {model.title}")


def _require_suited_gripper(model: GripperModel, tool: "Tool", gripper: "Gripper") -> None:
    tip_m = model.closed_tip_m
    for key, value, (least, most) in (
        ("tool.grip_point_m", tool.grip_point_m, (_GRIP_POINT_SHARE * tip_m, tip_m)),
        ("gripper.speed_m_s", gripper.speed_m_s, model.file.speed_m_s),
    ):
        if not least <= value <= most + _ROUNDING_M:
            raise GraspError(
                f"{key} must be from {least:.4g} to {most:.4g} for the {model.title}, not {value:g}"
            )


def _range_rad(model: ArmModel, arm: "Arm") -> Floats:
    if not arm.joint_limits_deg:
        return model.range_rad
    given = [each if isinstance(each, tuple) else (-each, each) for each in arm.joint_limits_deg]
    for joint, (low, high) in enumerate(given):
        least, most = np.degrees(model.range_rad[:, joint])
        within = least - _ROUNDING_DEG <= low and high <= most + _ROUNDING_DEG
        if not within or high - low <= _LEAST_RANGE_DEG:
            raise GraspError(
                f"arm.joint_limits_deg: joint {joint + 1} must be within {least:.1f}° to "
                f"{most:.1f}° and span over {_LEAST_RANGE_DEG:g}°, not {low:g}° to {high:g}°"
            )
    return np.ascontiguousarray(np.radians(given).T)


def _extension_m(model: ArmModel, tool: "Tool") -> float:
    own_m = float(model.flange[:3, 3] @ model.flange[:3, 2])
    if tool.flange_m is None:
        return 0.0
    if not own_m - _ROUNDING_M <= tool.flange_m <= own_m + _LONGEST_EXTENSION_M:
        raise GraspError(
            f"tool.flange_m must be from {own_m:.4g} to {own_m + _LONGEST_EXTENSION_M:.4g} "
            f"for the {model.title}, not {tool.flange_m:g}"
        )
    return tool.flange_m - own_m
