"""The `--joints` option."""

import re

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.errors import GraspError
from grasp_core.robot import iiwa


def read_joints(text: str) -> Floats:
    try:
        joints = np.array(re.split(r"\s*,\s*|\s+", text.strip("[]() ")), float)
    except ValueError:
        joints = np.empty(0)
    if len(joints) != 7:
        raise GraspError(f"--joints takes seven numbers with commas between them, not '{text}'")
    if not (np.abs(joints) <= np.radians(iiwa.RANGE_DEG)).all():
        raise GraspError("--joints is outside the arm's range; give radians, not degrees")
    return joints
