"""The best grasps by geometry, from all leans, that the whole gripper can reach."""

from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Bools, Floats, Ints, Pixels, Records, compiled
from grasp_core.collision.body import Hand, hand_points
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.robot.gripper import GripperModel
from grasp_core.robot.kinematics import pointing_down
from grasp_core.tasks.leftovers import LEAST_AREA_M2
from grasp_core.tasks.proposals import LONGEST_M, PROPOSAL, Proposals, nearly_shut_m
from grasp_description.surfaces import hand_of
from grasp_policy.picker.candidates import CANDIDATE, YAWS, Jaws, cell_at, find_candidates
from grasp_policy.picker.drift import drifts
from grasp_policy.picker.features import (
    cut_patches,
    describe,
    geometric_logits,
)
from grasp_policy.picker.leaning import LeaningMap
from grasp_policy.picker.segments import Segments

_MOST_CANDIDATES = 60_000  # of one lean
_LEAST_LOGIT = -3.0
_EACH_SEGMENT, _EACH_LEAN = 16, 160  # the most grasps that are kept
_TRIES_EACH_SEGMENT = 400
_APART_M = 0.006
#: Away from a wall and from a corner, as shares of the most lean along the bin's x and y.
_WALL_LEANS, _CORNER_LEANS = (0.5, 1.0), ((0.707, 0.707), (0.92, 0.39), (0.39, 0.92))
_SLACK_M = 0.0007  # over the clearance, so that rounding does not fail the twin's check


class Grasps(NamedTuple):
    """Some grasps, with what a ranking needs to know of each."""

    proposals: Proposals  # a search gives them no score
    patches: Pixels
    features: Floats

    def rows(self, index: Ints) -> "Grasps":
        return Grasps(self.proposals[index], self.patches[index], self.features[index])


class GraspSearch:
    """For one gripper, which may lean up to `lean_rad` from the vertical."""

    def __init__(self, gripper: GripperModel, lean_rad: float, error_m: float) -> None:
        self._jaws, self._hand, self._radius_m = (
            Jaws.of(gripper),
            hand_of(gripper),
            gripper.radius_m,
        )
        self._lean_rad, self._error_m = lean_rad, error_m
        self._found: Records = np.empty(_MOST_CANDIDATES, CANDIDATE)

    def __call__(self, heightmap: Heightmap, segments: Segments, wanted: Bools) -> Grasps:
        """Of the objects in the `wanted` cells."""
        wanted = (
            wanted & (segments.labels > 0) & (segments.areas_m2 >= LEAST_AREA_M2)[segments.labels]
        )
        parts = [self._at_lean(heightmap, segments, wanted, np.zeros(2))]
        rows, columns = np.nonzero(wanted)
        local_m = heightmap.bin.local(heightmap.places(rows, columns))
        walls = np.sign(local_m) * (np.abs(local_m) > heightmap.bin.half_m - self._radius_m)
        for side in np.ndindex(3, 3):
            away = 1.0 - np.array(side)
            near = ((walls == -away) | (away == 0)).all(axis=1)
            if away.any() and near.any():
                cells = np.zeros_like(wanted)
                cells[rows[near], columns[near]] = True
                for share in _CORNER_LEANS if away.all() else _WALL_LEANS:
                    lean_rad = self._lean_rad * heightmap.bin.axes @ (away * share)
                    parts.append(self._at_lean(heightmap, segments, cells, lean_rad))
        return Grasps(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def _at_lean(
        self, heightmap: Heightmap, segments: Segments, wanted: Bools, lean_rad: Floats
    ) -> Grasps:
        view, labels = LeaningMap.of(heightmap, lean_rad), segments.labels.ravel()
        seeds = 2 * np.argwhere(wanted.ravel()[view.sources[::2, ::2]])
        aways = segments.aways.reshape(-1, 2)[view.sources[*seeds.T]]
        found = self._found[: find_candidates(view, seeds, aways, self._jaws, self._found)]
        on_objects = (labels[found["left"]] > 0) & (labels[found["right"]] > 0)
        found = found[on_objects & wanted.ravel()[found["middle"]]]
        features = describe(found, view, heightmap, segments)
        logits = geometric_logits(features)
        order = np.argsort(-logits)[: np.count_nonzero(logits > _LEAST_LOGIT)]
        slack_m = _SLACK_M * (2 if lean_rad.any() else 1)
        kept = _choose(
            found,
            order,
            labels[found["middle"]],
            view.clearance_m,
            self._hand,
            self._error_m,
            slack_m,
        )
        found = found[kept]

        proposals: Proposals = np.zeros(len(found), PROPOSAL)
        for pose, each in zip(proposals["pose"], found, strict=True):
            pose[:] = pointing_down(each["yaw_rad"])
            pose[:3, 3] = each["x_m"], each["y_m"], each["tips_m"]
        proposals["pose"] = view.to_base @ proposals["pose"]
        proposals["opening_m"] = found["opening_m"]
        proposals["width_m"] = found["width_m"] + 2 * np.abs(found["shove_m"])
        tips_m = proposals["pose"][:, :3, 3]
        owners = labels[[found["left"], found["middle"], found["right"]]]
        apart_m = np.linalg.norm(tips_m[:, :2] - segments.centres_m[owners], axis=-1)
        sideways_m = (apart_m + segments.radii_m[owners]).max(axis=0, initial=0.0)
        extents_m = np.hypot(sideways_m, tips_m[:, 2] - heightmap.bin.floor_m)
        proposals["extent_m"] = extents_m.clip(max=LONGEST_M)
        aways = segments.aways.reshape(-1, 2)[found["middle"]]
        proposals["drift"] = drifts(heightmap.bin, proposals["pose"], aways)
        features = describe(found, view, heightmap, segments)
        return Grasps(proposals, cut_patches(found, view.surface_m), features)


@compiled
def _choose(
    found: Records,
    order: Ints,
    owners: Ints,
    clearance_m: Floats,
    hand: Hand,
    error_m: float,
    slack_m: float,
) -> Ints:
    """In that order, the candidates that the gripper fits and that are unlike any before them."""
    cells = _APART_M / CELL_M
    rows, columns = int(clearance_m.shape[0] / cells) + 2, int(clearance_m.shape[1] / cells) + 2
    taken, top_m = np.zeros((rows, columns, YAWS), np.bool_), clearance_m.max()
    counts = np.zeros((owners.max() + 1 if len(owners) else 0, 2), np.int64)
    kept = np.empty(_EACH_LEAN, np.int64)
    count = 0
    for index in order:
        each, owner = found[index], owners[index]
        row, column = int(each["x_m"] / _APART_M), int(each["y_m"] / _APART_M)
        yaw = round(each["yaw_rad"] / np.pi * YAWS)
        if taken[row, column, yaw] or counts[owner, 0] == _EACH_SEGMENT:
            continue
        if counts[owner, 1] == _TRIES_EACH_SEGMENT:
            continue
        counts[owner, 1] += 1
        # The fingers may come up by half of their overlap, for the sake of the rest.
        most_m, tips_m = each["tips_m"] + each["overlap_m"] / 2, each["tips_m"]
        met_m = each["width_m"] + 2 * abs(each["shove_m"])
        for opening_m in (each["opening_m"], nearly_shut_m(each["opening_m"], met_m, error_m)):
            if tips_m <= most_m:
                points_m = hand_points(hand, opening_m)
                tips_m = lowest_tips(points_m, each, clearance_m, tips_m, most_m, top_m)
        if tips_m <= most_m:
            each["overlap_m"] -= tips_m - each["tips_m"]
            each["tips_m"] = tips_m + slack_m
            for turn in (-1, 0, 1):
                taken[row, column, (yaw + turn) % YAWS] = True
            kept[count], counts[owner, 0], count = index, counts[owner, 0] + 1, count + 1
            if count == _EACH_LEAN:
                break
    return kept[:count]


@compiled
def lowest_tips(
    points_m: Floats, at: np.void, clearance_m: Floats, least_m: float, most_m: float, top_m: float
) -> float:
    """How low the gripper's points let its tips come. It gives up once that is over `most_m`."""
    frame = at["x_m"], at["y_m"], np.cos(at["yaw_rad"]), np.sin(at["yaw_rad"])
    for i in range(len(points_m)):
        if least_m - points_m[i, 2] < top_m:
            cell = cell_at(frame, -points_m[i, 0], points_m[i, 1], clearance_m.shape)
            least_m = max(least_m, clearance_m[cell] + points_m[i, 2])
            if least_m > most_m:
                break
    return least_m
