"""What a heightmap tells of each object, as far as its smooth stretches are objects."""

from itertools import product
from typing import NamedTuple, Self

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.collision.heightmap import CELL_M, MEASURED, Heightmap

_TOUCH_M, _FADE_M, _FULL = (0.008, 0.025), 0.15, 3.0
_OVER_M = 0.006  # a neighbour that is so much higher may lie on it


class Segments(NamedTuple):
    """`labels` has a number for each cell, which is a row of the others. 0 is no object."""

    labels: Ints
    aways: Floats  # (rows, columns, 2): from the walls that each cell's heap is near to touching
    centres_m: Floats  # (n, 2): of the area
    radii_m: Floats  # to the furthest cell
    areas_m2: Floats
    covered: Floats  # the share of its outline beside which another object is higher
    measured: Floats  # the share of its cells that have depth

    @classmethod
    def of(cls, heightmap: Heightmap) -> Self:
        labels, around = heightmap.segments(), np.ones((5, 5), np.uint8)
        rows, columns = np.nonzero(labels)
        owners, count = labels[rows, columns], labels.max() + 1

        def total(values: Floats | Bools | None = None) -> Floats:
            return np.bincount(owners, values, count).astype(float)

        cells, places_m = total().clip(1), heightmap.places(rows, columns)
        centres_m = np.column_stack([total(each) / cells for each in places_m.T])
        radii_m = np.zeros(count)
        np.maximum.at(radii_m, owners, np.linalg.norm(places_m - centres_m[owners], axis=1))

        as_floats = labels.astype(np.float32)
        outline = cv2.morphologyEx(as_floats, cv2.MORPH_GRADIENT, around)[rows, columns] > 0
        covered = np.zeros(len(rows), bool)
        for down, right in ((3, 0), (-3, 0), (0, 3), (0, -3)):
            beside = (rows + down) % labels.shape[0], (columns + right) % labels.shape[1]
            higher = heightmap.surface_m[beside] > heightmap.surface_m[rows, columns] + _OVER_M
            covered |= higher & (labels[beside] != owners) & (labels[beside] > 0)
        measured = total(heightmap.kinds[rows, columns] == MEASURED) / cells
        shares = total(covered & outline) / total(outline).clip(1), measured
        return cls(labels, _aways(heightmap), centres_m, radii_m, cells * CELL_M**2, *shares)


def _aways(heightmap: Heightmap) -> Floats:
    """Each wall counts for less the further it is from the cell, and from the cell's heap."""
    model, cells = heightmap.bin, np.nonzero(heightmap.objects)
    aways = np.zeros((*heightmap.kinds.shape, 2), np.float32)
    heaps, local_m = heightmap.heaps()[cells], model.local(heightmap.places(*cells))
    for axis, sign in product((0, 1), (-1, 1)) if model.rim_m > model.floor_m else ():
        apart_m = model.half_m[axis] - sign * local_m[:, axis]
        gaps_m = np.full(heaps.max(initial=0) + 1, np.inf)
        np.minimum.at(gaps_m, heaps, apart_m)
        weights = _FULL * np.interp(gaps_m[heaps], _TOUCH_M, (1, 0)) * np.exp(-apart_m / _FADE_M)
        aways[cells] -= sign * weights[:, None] * model.axes[:, axis]
    return aways
