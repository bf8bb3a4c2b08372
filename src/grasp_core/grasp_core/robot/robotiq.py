"""The Robotiq 2F-85: its linkage, and what a PC can know of its state.

The gripper's frame is at its base, with z along the fingers, which close along y.
"""

from typing import Any, NamedTuple

import numpy as np

from grasp_core.arrays import compiled
from grasp_core.problems import Problem

STROKE_M = 0.085
SPEED_RANGE_M_S = (0.02, 0.15)
MIN_FORCE_N = 20.0
OPEN_TIP_M = 0.1493
CLOSED_TIP_M = 0.1628
PAD_M = (0.022, 0.00635, 0.0375)
CRANK_M = (0.03712, 0.04346)  # (outward, forward) from knuckle to finger, when open
FINGER_JOINT = "finger_joint"


class GripperReading(NamedTuple):
    """A gripper's status: scalars for one gripper, arrays of shape (n,) for a batch."""

    opening_m: Any
    closing: Any  # the last command was "close"
    holding: Any  # it stopped on something; stays true after a drop until it grips again
    moving: Any


WIDE_OPEN = GripperReading(STROKE_M, closing=False, holding=False, moving=False)
JAMMED = Problem("gripper", "it jammed and has not let go", "take hold of the object, call release")


@compiled
def linkage(opening_m: float) -> tuple[float, float]:
    """The knuckle angle (rad) and how much further the pads reach (m) than when open."""
    outward, forward = CRANK_M
    now_outward = outward - (STROKE_M - opening_m) / 2
    now_forward = np.sqrt(outward**2 + forward**2 - now_outward**2)
    angle = np.arctan2(outward, forward) - np.arctan2(now_outward, now_forward)
    return angle, now_forward - forward
