"""Finds the places in a leaning map where the open fingers fit on both sides of something."""

from typing import NamedTuple, Self

import numpy as np

from grasp_core.arrays import Floats, Ints, Records, compiled
from grasp_core.collision.heightmap import CELL_M
from grasp_core.robot.gripper import GripperModel
from grasp_policy.picker.leaning import LeaningMap

YAWS = 18
#: A candidate in its leaning map. The pads close along (-sin, cos) of the yaw.
CANDIDATE = np.dtype(
    [
        *((name, "f8") for name in ("x_m", "y_m", "tips_m", "yaw_rad", "opening_m", "width_m")),
        ("top_m", "f8"),  # the highest point between the pads
        ("shove_m", "f8"),  # how far the pads will move the object, along the closing direction
        ("blocked", "f8"),  # how much a wall keeps it from going against that direction; -1 to 1
        ("overlap_m", "f8"),  # of the pads with its sides; the lesser
        ("wedge", "f8"),  # how fast its width changes across the pads
        ("skew", "f8"),  # the tangent of the angle by which it will turn
        ("flatness", "f8"),  # the share of the pads' width that meets it at once
        ("coverage", "f8"),  # the share of their width that meets it at all
        ("hollow_m", "f8"),  # how much of the way between the contacts is lower than the fingertips
        ("waist_m", "f8"),  # the least height over them, in the middle of that way
        ("left", "i8"),  # the heightmap's cells that the pads meet, and its highest between them
        ("right", "i8"),
        ("middle", "i8"),
    ]
)
_DROPS_M = (0.003, 0.012, 0.024)  # under a seed, at which an object's edges are looked for
_LEAST_BITE_M, _LEAST_WIDTH_M = 0.001, 0.003
_SPARE_M = 0.009  # beside the object, beyond which more room is no better
# A pad that shoves an object into a wall stops the arm. So the other pad must meet it first.
SHOVE_M = 0.004
_DEEPER = 0.25  # for each metre of width
_LINES = 5  # across a pad


class Jaws(NamedTuple):
    """What the search needs of a gripper (m)."""

    stroke_m: float
    half_pad_m: float
    thickness_m: float
    deepest_m: float  # the most that the tips go below a narrow object's top
    reaches_m: Floats  # how far short of the closed tips they end, for each cell of opening

    @classmethod
    def of(cls, gripper: GripperModel) -> Self:
        width_m, thickness_m, length_m = gripper.file.pad_m
        short_m = gripper.arc_m - gripper.reach_m(np.arange(0, gripper.stroke_m + 0.01, CELL_M))
        return cls(gripper.stroke_m, width_m / 2, thickness_m, min(0.85 * length_m, 0.035), short_m)


Frame = tuple[float, float, float, float]  # a grasp's x and y, and the cos and sin of its yaw


@compiled
def cell_at(
    frame: Frame, across_m: float, along_m: float, shape: tuple[int, ...]
) -> tuple[int, int]:
    """The cell at a point of a grasp's own frame; the pads close `along`."""
    x, y, cos, sin = frame
    row = int((x + cos * across_m - sin * along_m) * (1 / CELL_M))
    column = int((y + sin * across_m + cos * along_m) * (1 / CELL_M))
    return min(max(row, 0), shape[0] - 1), min(max(column, 0), shape[1] - 1)


@compiled
def find_candidates(view: LeaningMap, seeds: Ints, aways: Floats, jaws: Jaws, out: Records) -> int:
    """Fill records of `CANDIDATE` from seeds, (n, 2) cells on objects, and return how many.

    `aways`, (n, 2), point from the walls that each seed's object may lie against.
    """
    count, surface_m, contacts_m = 0, view.surface_m, np.empty((2, _LINES))
    for yaw in range(YAWS):
        cos, sin = np.cos(yaw * np.pi / YAWS), np.sin(yaw * np.pi / YAWS)
        for seed in range(len(seeds)):
            x, y = (seeds[seed, 0] + 0.5) * CELL_M, (seeds[seed, 1] + 0.5) * CELL_M
            top_m, last_width_m, left_m, right_m = (
                surface_m[seeds[seed, 0], seeds[seed, 1]],
                -1.0,
                0.0,
                0.0,
            )
            for drop_m in _DROPS_M:
                left_m = _edge(
                    surface_m, (x, y, cos, sin), left_m, 1, top_m - drop_m, jaws.stroke_m / 2
                )
                right_m = _edge(
                    surface_m, (x, y, cos, sin), right_m, -1, top_m - drop_m, jaws.stroke_m / 2
                )
                width_m, off_m = left_m + right_m + CELL_M, (left_m - right_m) / 2
                if max(left_m, right_m) >= jaws.stroke_m / 2 or count == len(out):
                    break
                if abs(off_m) <= 1.1 * CELL_M and width_m > last_width_m + 2.5 * CELL_M:
                    last_width_m, frame = width_m, (x - sin * off_m, y + cos * off_m, cos, sin)
                    found = out[count]
                    found["yaw_rad"] = yaw * np.pi / YAWS
                    blocked = cos * aways[seed, 1] - sin * aways[seed, 0]
                    found["blocked"] = min(max(blocked, -1.0), 1.0)
                    count += _place(view, frame, width_m, top_m, jaws, contacts_m, found)
    return count


@compiled
def _place(
    view: LeaningMap,
    frame: Frame,
    width_m: float,
    top_m: float,
    jaws: Jaws,
    contacts_m: Floats,
    found: np.void,
) -> bool:
    """Fit the fingers around an object; and again, if they would not shove it as they should."""
    for _ in range(2):
        fits = _fit(view, frame, width_m, top_m, jaws, found)
        if not (fits and _meet(view, frame, jaws, contacts_m, found)):
            return False
        shift_m = SHOVE_M * found["blocked"] - found["shove_m"]
        if abs(shift_m) < 0.6 * CELL_M:
            return True
        x, y, cos, sin = frame
        frame = x - sin * shift_m, y + cos * shift_m, cos, sin
    return bool(abs(shift_m) < SHOVE_M)


@compiled
def _edge(
    surface_m: Floats, frame: Frame, from_m: float, side: int, level_m: float, most_m: float
) -> float:
    """How far the surface stays above a level, along the closing direction."""
    while from_m < most_m:
        if surface_m[cell_at(frame, 0.0, side * (from_m + CELL_M), surface_m.shape)] < level_m:
            break
        from_m += CELL_M
    return from_m


@compiled
def _fit(
    view: LeaningMap, frame: Frame, width_m: float, top_m: float, jaws: Jaws, found: np.void
) -> bool:
    """Choose the opening at which the tips get deepest, and of those the roomiest."""
    clearance_m, best = view.clearance_m, np.inf
    # Wide-open fingers are shorter, and a wide object may be round.
    deepest_m = jaws.deepest_m + jaws.reaches_m[int(width_m / CELL_M)] + _DEEPER * width_m
    half_m = width_m / 2 + 1.5 * CELL_M
    while half_m < min(width_m / 2 + 3 * _SPARE_M, jaws.stroke_m / 2 + CELL_M):
        face_m, tips_m = min(half_m, jaws.stroke_m / 2), top_m - deepest_m
        for line in range(_LINES):
            across_m = jaws.half_pad_m * (2 * line / (_LINES - 1) - 1)
            for along_m in (face_m, face_m + jaws.thickness_m):
                for side in (1, -1):
                    at = cell_at(frame, across_m, side * along_m, clearance_m.shape)
                    tips_m = max(tips_m, clearance_m[at])
        spare_m = face_m - width_m / 2
        cost = tips_m + 0.15 * abs(spare_m - _SPARE_M)
        if cost < best:
            best, found["tips_m"], found["opening_m"] = cost, tips_m, 2 * face_m
        if tips_m <= top_m - deepest_m and spare_m >= _SPARE_M:
            break
        half_m += CELL_M
    found["x_m"], found["y_m"] = frame[0], frame[1]
    return bool(best < np.inf and top_m - found["tips_m"] > _LEAST_BITE_M)


@compiled
def _meet(view: LeaningMap, frame: Frame, jaws: Jaws, contacts_m: Floats, found: np.void) -> bool:
    """Close the pads along some lines, and describe what they meet."""
    surface_m, shape, tips_m = view.surface_m, view.surface_m.shape, found["tips_m"]
    face_m, found["overlap_m"], found["flatness"] = found["opening_m"] / 2, np.inf, 0.0
    firsts_m = np.full(2, -np.inf)
    for side in range(2):
        sign, overlap_m = 1 - 2 * side, 0.0
        for line in range(_LINES):
            across_m, along_m = jaws.half_pad_m * (2 * line / (_LINES - 1) - 1), face_m
            while (
                along_m > -face_m
                and surface_m[cell_at(frame, across_m, sign * along_m, shape)] < tips_m
            ):
                along_m -= CELL_M / 2
            contacts_m[side, line] = along_m if along_m > -face_m else np.nan
            firsts_m[side] = max(firsts_m[side], along_m)
        for line in range(_LINES):
            if contacts_m[side, line] >= firsts_m[side] - 1.1 * CELL_M:
                across_m, found["flatness"] = (
                    jaws.half_pad_m * (2 * line / (_LINES - 1) - 1),
                    found["flatness"] + 0.5 / _LINES,
                )
                at = cell_at(frame, across_m, sign * (contacts_m[side, line] - 1.5 * CELL_M), shape)
                if surface_m[at] - tips_m > overlap_m:
                    overlap_m = surface_m[at] - tips_m
                    if side:
                        found["right"] = view.sources[at]
                    else:
                        found["left"] = view.sources[at]
        found["overlap_m"] = min(found["overlap_m"], overlap_m)
    found["width_m"], found["shove_m"] = firsts_m.sum(), (firsts_m[1] - firsts_m[0]) / 2
    if not (found["width_m"] >= _LEAST_WIDTH_M and found["overlap_m"] > 0):
        return False
    found["overlap_m"] -= jaws.reaches_m[int(found["width_m"] / CELL_M)]

    met = np.flatnonzero(~np.isnan(contacts_m[0] + contacts_m[1]))
    if not len(met):
        return False
    span_m = max(met[-1] - met[0], 1) * 2 * jaws.half_pad_m / (_LINES - 1)
    one, other = (contacts_m[:, met[-1]] - contacts_m[:, met[0]]) / span_m
    found["wedge"], found["skew"] = abs(one + other) / 2, abs(one - other) / 2
    if len(met) == 1:  # the pads meet a corner, or a rod end on
        found["wedge"] = 1.0
    found["waist_m"] = np.inf
    found["coverage"], found["top_m"], found["hollow_m"] = len(met) / _LINES, -np.inf, 0.0
    along_m = -firsts_m[1]
    while along_m < firsts_m[0]:
        highest_m = -np.inf
        for across_m in (0.0, -0.7 * jaws.half_pad_m, 0.7 * jaws.half_pad_m):
            at = cell_at(frame, across_m, along_m, shape)
            highest_m = max(highest_m, surface_m[at])
            if surface_m[at] > found["top_m"]:
                found["top_m"], found["middle"] = surface_m[at], view.sources[at]
        found["hollow_m"] += CELL_M * (highest_m < tips_m)
        if abs(2 * along_m + firsts_m[1] - firsts_m[0]) < max(0.6 * found["width_m"], 2.1 * CELL_M):
            found["waist_m"] = min(found["waist_m"], max(highest_m - tips_m, 0.0))
        along_m += CELL_M
    return bool(found["overlap_m"] > 0)
