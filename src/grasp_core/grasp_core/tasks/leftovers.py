"""What is still in a bin when the picker has done all that it can, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Floats
from grasp_core.collision.heightmap import CELL_M, MEASURED, UNSEEN, Heightmap

#: A smaller patch of cells is noise.
LEAST_AREA_M2 = 30e-6
_HIDING_CELLS = 5  # the side of the least unseen square in which an object may lie
_LEAST_MEASURED, _LEAST_GRIP_M = 0.3, 0.003
NO_DEPTH, NO_ROOM, OUT_OF_REACH = "no depth", "no room for the gripper", "out of reach"
HIDDEN, KEPT_SLIPPING = "hidden from the camera", "missed again and again"


class Leftover(NamedTuple):
    """An object, some that touch each other, or a place where the camera cannot tell."""

    place_m: Floats  # x and y
    reason: str

    @property
    def is_unmeasured(self) -> bool:
        return self.reason in (NO_DEPTH, HIDDEN)


def find_leftovers(
    heightmap: Heightmap, stroke_m: float, tried: Sequence[Leftover]
) -> list[Leftover]:
    """`tried` are grasps that were refused or have failed, the most telling first."""
    count, labels = cv2.connectedComponents(heightmap.objects.astype(np.uint8))
    reasons = {int(labels[heightmap.cells(each.place_m)]): each.reason for each in reversed(tried)}
    lowest_m, found = float(heightmap.clearance_m.min()), []
    for label in range(1, count):
        cells = np.nonzero(labels == label)
        if len(cells[0]) * CELL_M**2 < LEAST_AREA_M2:
            continue
        places_m = heightmap.places(*cells)
        if label in reasons:
            reason = reasons[label]
        elif (heightmap.kinds[cells] == MEASURED).mean() < _LEAST_MEASURED:
            reason = NO_DEPTH
        elif heightmap.surface_m[cells].max() < lowest_m + _LEAST_GRIP_M:
            reason = "too flat"
        elif min(cv2.minAreaRect(places_m.astype(np.float32))[1]) > stroke_m - 6 * CELL_M:
            reason = "too wide"
        else:
            reason = NO_ROOM
        found.append(Leftover(places_m.mean(axis=0), reason))

    square = np.ones((_HIDING_CELLS, _HIDING_CELLS), np.uint8)
    unseen = cv2.erode((heightmap.kinds == UNSEEN).astype(np.uint8), square)
    if not found and unseen.any():
        found.append(Leftover(heightmap.places(*np.nonzero(unseen)).mean(axis=0), HIDDEN))
    return found


def describe_leftovers(leftovers: Sequence[Leftover]) -> str:
    if not leftovers:
        return "the bin is empty"
    if leftovers[0].reason == HIDDEN:
        return "no object is in sight, but the camera cannot see all of the bin's floor"
    counts = Counter(each.reason for each in leftovers)
    return "objects remain: " + ", ".join(f"{count} {why}" for why, count in counts.most_common())
