"""The `--joints` option."""

import re

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.robot.arm import ArmModel


def read_joints(text: str, arm: ArmModel) -> Floats:
    try:
        joints = np.array(re.split(r"\s*,\s*|\s+", text.strip("[]() ")), float)
    except ValueError:
        joints = np.empty(0)
    if len(joints) != len(arm.joints):
        raise GraspError(
            f"--joints takes {len(arm.joints)} numbers with commas between them, not '{text}'"
        )
    if not ((arm.range_rad[0] <= joints) & (joints <= arm.range_rad[1])).all():
        raise GraspError("--joints is outside the arm's range; give radians, not degrees")
    return joints
