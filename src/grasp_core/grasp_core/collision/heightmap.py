"""A bin and its surroundings from straight above, in the robot's frame."""

from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Pixels
from grasp_core.collision.bin_model import BinModel

CELL_M = 0.002
#: What a cell holds. An object's height is either measured, or guessed from around a hole.
FIXED, UNSEEN, GUESSED, MEASURED = range(4)
_CHANGE_M, _BESIDE_M, _LEAST_MOVED_CELLS = 0.004, 0.02, 6
_STEP_M = 0.009  # a larger one, across three cells, parts two objects


class Heightmap(NamedTuple):
    """Arrays are (rows, columns), of which rows run along x. Heights are in the base frame (m)."""

    x_m: float  # of the first cell's outer corner
    y_m: float
    bin: BinModel
    surface_m: Floats  # the best estimate
    clearance_m: Floats  # the robot must stay above it: it has the margins, and all that is unseen
    kinds: Pixels

    @property
    def objects(self) -> Bools:
        """The cells of what lies in the bin."""
        return np.asarray(self.kinds >= GUESSED)

    def places(self, rows: Ints, columns: Ints) -> Floats:
        """The centres of those cells, (..., 2)."""
        return np.asarray((np.stack([rows, columns], -1) + 0.5) * CELL_M + (self.x_m, self.y_m))

    def cells(self, points_m: Floats) -> tuple[Ints, Ints]:
        """The row and column nearest to each of some x and y, (..., 2)."""
        found = ((points_m - (self.x_m, self.y_m)) / CELL_M).astype(int)
        found = found.clip(0, np.subtract(self.kinds.shape, 1))
        return found[..., 0], found[..., 1]

    def picture(self) -> Pixels:
        """RGB: objects by their height, what is fixed in grey, and what is unseen in black."""
        over_m = self.surface_m - self.bin.floor_m
        levels = (over_m / max(over_m[self.objects].max(initial=0), 0.03)).clip(0, 1)
        colours = cv2.applyColorMap((30 + 225 * levels).astype(np.uint8), cv2.COLORMAP_TURBO)
        greys = (225 - 90 * levels[..., None]) * (self.kinds != UNSEEN)[..., None]
        return np.where(self.objects[..., None], colours[..., ::-1], greys).astype(np.uint8)

    def confirmed_by(self, other: "Heightmap") -> "Heightmap":
        """A hole or a low bump is no object where another look has shown the floor."""
        is_low = self.surface_m - other.surface_m < 2 * _CHANGE_M
        is_floor = (other.kinds == FIXED) & ((self.kinds != MEASURED) | is_low)
        return self._replace(kinds=np.where(is_floor, np.uint8(FIXED), self.kinds))

    def heaps(self) -> Ints:
        """A number from 1 for each group of objects that touch, with what is unseen beside them."""
        occupied = (self.kinds != FIXED).astype(np.uint8)
        labels = cv2.connectedComponents(cv2.dilate(occupied, np.ones((3, 3), np.uint8)))[1]
        return np.asarray(labels * occupied, np.int32)

    def segments(self) -> Ints:
        """A number from 1 for each smooth stretch of the objects' surface, and 0 elsewhere."""
        objects, around = self.objects, np.ones((3, 3), np.uint8)
        high = cv2.dilate(np.where(objects, self.surface_m, np.float32(-1e3)), around)
        low = cv2.erode(np.where(objects, self.surface_m, np.float32(1e3)), around)
        smooth = (objects & (high - low < _STEP_M)).astype(np.uint8)
        labels = cv2.connectedComponents(smooth, connectivity=4, ltype=cv2.CV_16U)[1]
        for _ in range(3):
            labels = np.where(objects & (labels == 0), cv2.dilate(labels, around), labels)
        return np.asarray(labels, np.int32)


def moved_places(before: Heightmap, after: Heightmap) -> Floats:
    """The x and y, (n, 2), at which measured objects have moved by more than a cell."""
    moved = np.zeros(after.kinds.shape, bool)
    for one, other in ((before, after), (after, before)):
        higher = one.surface_m > widened(other.surface_m, CELL_M) + _CHANGE_M
        moved |= (
            higher & (one.kinds == MEASURED) & (other.kinds != UNSEEN) & (other.kinds != GUESSED)
        )
    _, labels, stats, _ = cv2.connectedComponentsWithStats(moved.astype(np.uint8))
    is_large = stats[:, cv2.CC_STAT_AREA] >= _LEAST_MOVED_CELLS
    return after.places(*np.nonzero(moved & is_large[labels]))


def extent_of_removed(before: Heightmap, after: Heightmap, tips_m: Floats) -> float:
    """How far from a grasp's fingertips, (3,), what has left the bin may reach.

    Whatever has moved beside it counts too, since it may have lain on a hidden part.
    """
    changed = np.abs(before.surface_m - after.surface_m) > _CHANGE_M
    changed = cv2.erode((changed & before.objects).astype(np.uint8), np.ones((2, 2), np.uint8))
    labels = cv2.connectedComponents(cv2.dilate(changed, np.ones((7, 7), np.uint8)))[1]
    if not len((cells := np.nonzero(labels))[0]):
        return 0.0
    apart_m = np.linalg.norm(before.places(*cells) - tips_m[:2], axis=1)
    own = np.isin(labels[cells], labels[cells][apart_m < apart_m.min() + _BESIDE_M])
    ends_m = np.array([before.surface_m[cells], after.surface_m[cells]])
    return float(
        np.hypot(apart_m, ends_m - tips_m[2])[:, own & before.objects[cells]].max(initial=0)
    )


def widened(heights_m: Floats, by_m: float) -> Floats:
    """Each cell as high as the highest within that distance."""
    cells = by_m / CELL_M + 0.5
    down, right = np.mgrid[-int(cells) : int(cells) + 1, -int(cells) : int(cells) + 1]
    disc = (np.hypot(down, right) <= cells + 0.25).astype(np.uint8)
    return np.asarray(cv2.dilate(heights_m, disc), np.float32)
