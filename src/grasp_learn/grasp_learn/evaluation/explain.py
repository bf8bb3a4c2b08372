"""What a policy makes of one observation: where it takes the object to be, and where it looks."""

import cv2
import numpy as np

from grasp_core.arrays import Floats
from grasp_core.policy import Policy
from grasp_core.sensors.observation import Observation

_PATCHES = 14  # along each side


def object_position(policy: Policy, seen: Observation) -> Floats | None:
    """In the base frame (m), (3,); None if it sees none, or its network makes no estimate."""
    positions_m = policy.object_position(seen)
    return None if positions_m is None or policy.decide(seen).no_object[0] else positions_m[0]


def attention(policy: Policy, seen: Observation) -> Floats:
    """How much the action changes when each place is hidden, (size, size), from 0 to 1."""
    image, size = seen["image"][0], policy.card.view.size
    hidden = np.repeat(image[None], _PATCHES**2, axis=0)
    cover, reach = cv2.medianBlur(image, size // 3 | 1), round(size / _PATCHES)
    centres = ((np.mgrid[:_PATCHES, :_PATCHES].reshape(2, -1).T + 0.5) * size / _PATCHES).astype(
        int
    )
    for each, (row, column) in zip(hidden, centres, strict=True):
        patch = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        each[patch] = cover[patch]
    actions = policy.act({"image": hidden, "state": seen["state"].repeat(len(hidden), axis=0)})
    change = np.linalg.norm(actions - policy.act(seen), axis=1).reshape(_PATCHES, _PATCHES)
    return np.asarray(cv2.resize(change / max(change.max(), 1e-6), (size, size)), np.float32)
