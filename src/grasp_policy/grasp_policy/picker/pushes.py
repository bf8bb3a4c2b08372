"""Pushes that move objects away from the walls and from each other, and jam nothing."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints
from grasp_core.collision.body import Hand, hand_points
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.collision.swept_volume import Obstacles, penetration
from grasp_core.robot.kinematics import pointing_down, rotation
from grasp_core.tasks.leftovers import LEAST_AREA_M2
from grasp_core.tasks.proposals import PROPOSAL, PUSH_SLOPE, Proposals

_PUSH_M, _SPARE_M = 0.03, 0.015  # how far the object goes, and the room that it must still have
_WAYS = np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)  # along the bin's axes
_BEHIND_M = 0.014, 0.02, 0.028  # from the object to the fingertips
_ACROSS = 0.5, 0.2, 0.8  # where they meet its back, as shares of its width
_OVER_FLOOR_M, _FOR_LEAN_M = 0.001, 0.0065
# On a slope the fingertips would wedge an object against the floor. Within `_RUN` cells, its side
# must rise from `_UNDER_M` below them to `_BITE_M` above.
_RUN, _UNDER_M, _BITE_M = 2, 0.003, 0.005
_HALF_TIPS_M = 0.012  # the fingers go edge first, so that no knuckle leads
_TALLEST_M = 0.04  # what is taller may tip up against the knuckles
_MOST_OVERHANG_RAD = 0.03  # fingers that lean over an object wedge it too
_ROOMY_M = 0.07  # from a wall; more makes no grasp easier
_MOST_HEAPS, _EACH_HEAP = 6, 4
_SCORES = 0.25, 0.45  # of a push that only stirs, and of one that gains the most room


def find_pushes(heightmap: Heightmap, hand: Hand, lean_rad: float) -> Proposals:
    """For each heap of touching objects, the pushes that gain it the most room."""
    heaps = heightmap.heaps()
    sizes = np.bincount(heaps[heightmap.objects], minlength=1)
    obstacles = Obstacles(heightmap.bin.table_m, np.empty((0, 2, 3))).with_map(heightmap)
    shut_m, found = hand_points(hand, 0.0), []
    for heap in np.argsort(-sizes)[: min(_MOST_HEAPS, (sizes * CELL_M**2 >= LEAST_AREA_M2).sum())]:
        places_m = heightmap.places(*np.nonzero((heaps == heap) & heightmap.objects))
        ways = _WAYS @ heightmap.bin.axes.T
        gains = [_room(heightmap, places_m + _PUSH_M * way) for way in ways]
        gains = (np.array(gains) - _room(heightmap, places_m)) / _PUSH_M
        own: list[np.void] = []
        for index in np.argsort(-gains, kind="stable"):
            if len(own) == _EACH_HEAP or gains[index] < -0.01:
                break
            if not _is_free(heightmap, heaps, heaps == heap, ways[index]):
                continue
            for pose, behind_m in _starts(heightmap, places_m, ways[index], lean_rad):
                if not penetration(shut_m, pose, obstacles, obstacles.for_hand_m):
                    push = np.zeros(1, PROPOSAL)[0]
                    push["pose"], push["push_m"] = pose, (behind_m + _PUSH_M) * ways[index]
                    push["score"] = np.interp(gains[index], (0, 1), _SCORES)
                    own.append(push)
                    break
        found += own
    return np.array(found, PROPOSAL)


def _room(heightmap: Heightmap, places_m: Floats) -> float:
    """The sum of a heap's distances from the nearer wall along each axis."""
    apart_m = heightmap.bin.half_m - np.abs(heightmap.bin.local(places_m)).max(axis=0)
    return float(apart_m.clip(max=_ROOMY_M).sum())


def _is_free(heightmap: Heightmap, heaps: Ints, moving: Bools, way: Floats) -> bool:
    """Whether those cells, and all that they shove along, are low and keep off the walls."""
    model, steps_m = heightmap.bin, np.linspace(0, _PUSH_M + _SPARE_M, 6)[:, None, None] * way
    while True:
        swept_m = heightmap.places(*np.nonzero(moving)) + steps_m
        met = np.isin(heaps, heaps[heightmap.cells(swept_m)]) & (heaps > 0)
        if not (met & ~moving).any():
            break
        moving = moving | met
    if heightmap.surface_m[moving].max() > model.floor_m + _TALLEST_M:
        return False
    start_m, end_m = np.abs(model.local(swept_m[[0, -1]]))
    return not ((end_m > model.half_m) & (end_m > start_m + 1e-4)).any()


def _starts(
    heightmap: Heightmap, places_m: Floats, way: Floats, lean_rad: float
) -> Iterator[tuple[Floats, float]]:
    """Poses of the closed fingertips behind a heap, and how far behind; the plainest first."""
    model, side = heightmap.bin, np.array([-way[1], way[0]])
    along_m, across_m = places_m @ way, places_m @ side
    lowest_m = float(heightmap.clearance_m.min()) + _OVER_FLOOR_M
    for share, behind_m in product(_ACROSS, _BEHIND_M):
        line_m = across_m.min() + share * np.ptp(across_m)
        if not (met := np.abs(across_m - line_m) < 3 * CELL_M).any():
            continue
        start_m = (along_m[met].min() - behind_m) * way + line_m * side
        local_m = model.local(start_m)
        away = -np.sign(local_m) * (np.abs(local_m) > model.half_m - _ROOMY_M)
        leans = np.unique(away * np.array([[0, 0], [1, 1], [1, 0], [0, 1]]) + 0.0, axis=0)
        leans = leans[np.argsort(leans.any(axis=1), kind="stable")]
        for lean in leans:
            x, y = model.axes @ lean * lean_rad / max(float(np.linalg.norm(lean)), 1.0)
            if x * way[0] + y * way[1] > _MOST_OVERHANG_RAD:
                continue
            pose = rotation(-y, x, 0.0) @ pointing_down(np.arctan2(way[1], way[0]))
            pose[:3, 3] = *start_m, lowest_m + _FOR_LEAN_M * np.any(lean)
            if _meets_a_side(heightmap, pose[:3, 3], way, behind_m + _PUSH_M):
                yield pose, behind_m


def _meets_a_side(heightmap: Heightmap, tips_m: Floats, way: Floats, length_m: float) -> bool:
    """Whether all that the fingertips first come to, on their way, is steep."""
    steps_m = np.arange(0, length_m, CELL_M)[:, None]
    along_m = steps_m[..., None] * way
    heights_m = tips_m[2] + PUSH_SLOPE * (steps_m - _HALF_TIPS_M).clip(0)
    across_m = np.linspace(-_HALF_TIPS_M, _HALF_TIPS_M, 7)[:, None] * (-way[1], way[0])
    cells = heightmap.cells(tips_m[:2] + along_m + across_m)
    over_m = np.where(heightmap.objects[cells], heightmap.surface_m[cells] - heights_m, -np.inf)
    met = over_m > -_UNDER_M
    firsts, lines = met.argmax(axis=0), np.flatnonzero(met.any(axis=0))
    lines = lines[firsts[lines] <= firsts[lines].min(initial=len(met)) + _RUN]
    return len(lines) > 1 and all(
        over_m[firsts[line] : firsts[line] + _RUN + 1, line].max() > _BITE_M for line in lines
    )
