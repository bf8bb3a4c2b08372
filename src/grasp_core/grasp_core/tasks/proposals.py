"""What a picker proposes for a heightmap. The twin decides which proposal is safe."""

import numpy as np

from grasp_core.arrays import Floats, Records, compiled
from grasp_core.collision.heightmap import CELL_M

#: Of an object, and of a push.
LONGEST_M, LONGEST_PUSH_M = 0.25, 0.06
#: A proposal with less is not worth its risk.
LEAST_SCORE = 0.07
#: How steeply a push rises. Friction then lifts what the fingers meet, and cannot press it down.
PUSH_SLOPE = 0.2
_FINGER_M = 0.04
#: One grasp or push. `pose` is in the base frame: its origin is where the closed fingertips would
#: be, z is the approach and y the closing direction.
PROPOSAL = np.dtype(
    [
        ("pose", "f8", (4, 4)),
        ("opening_m", "f8"),  # on the way in
        ("width_m", "f8"),  # the gap at which a pad should first meet the object
        ("score", "f8"),  # from 0 to 1
        ("extent_m", "f8"),  # how far the object may reach from the fingertips, once it hangs there
        ("drift", "f8", 2),  # how far it goes in x and y for each metre of the first rise
        ("push_m", "f8", 2),  # x and y of a move with closed fingers; 0 for a grasp
    ]
)
#: Records of `PROPOSAL`, the best first.
Proposals = Records


@compiled
def nearly_shut_m(opening_m: float, width_m: float, error_m: float) -> float:
    """The gap down to which the closing gripper must clear the heightmap, margins and all."""
    return min(width_m + 2 * (error_m + 2 * CELL_M), opening_m)


def is_sound(proposals: Proposals, stroke_m: float) -> bool:
    """Whether all are finite, with a rigid pose that points down and an opening within a stroke."""
    if not np.isfinite(proposals.view(float)).all():
        return False
    turns, openings_m = proposals["pose"][:, :3, :3], proposals["opening_m"]
    rigid = np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3), atol=1e-6)
    sizes = (openings_m >= 0) & (openings_m <= stroke_m) & (proposals["width_m"] >= 0)
    sizes &= (proposals["extent_m"] >= 0) & (proposals["extent_m"] <= LONGEST_M)
    sizes &= (np.abs(proposals["drift"]) <= 1).all(axis=1)
    sizes &= np.linalg.norm(proposals["push_m"], axis=1) <= LONGEST_PUSH_M
    return bool(rigid and (sizes & (np.linalg.det(turns) > 0) & (turns[:, 2, 2] < -0.5)).all())


def outline(pose: Floats, opening_m: float) -> Floats:
    """Two fingers and a stem as line segments, (4, 2, 3), to show a grasp."""
    corners = np.array([[-0.5, 0], [-0.5, -1], [0.5, -1], [0.5, 0], [0, -1], [0, -2]])
    points_m = pose[:3, 3] + (corners * (opening_m, _FINGER_M)) @ pose[:3, 1:3].T
    return np.asarray(points_m[[[0, 1], [1, 2], [2, 3], [4, 5]]])
