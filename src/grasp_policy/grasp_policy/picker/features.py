"""What the ranking knows of a grasp, and the ranking by geometry alone."""

import numpy as np

from grasp_core.arrays import Floats, Pixels, Records, compiled
from grasp_core.collision.heightmap import Heightmap
from grasp_policy.picker.candidates import SHOVE_M, cell_at
from grasp_policy.picker.leaning import LeaningMap
from grasp_policy.picker.segments import Segments

#: Each is about 1 at its usual most. The weights, of the log-odds of a lift, are set by reasoning
#: and not fitted; training learns a correction to them.
GEOMETRIC_WEIGHTS = {
    "overlap": 3.0,  # of the pads with the object's sides, up to 12 mm
    "long_overlap": 0.3,
    "bite": 0.8,  # how far the fingertips are below its top
    "flatness": 1.5,
    "coverage": 1.5,
    "wedge": -2.0,
    "skew": -1.2,
    "off_centre": -1.5,
    "blocked": -0.3,  # by a wall, along the closing direction
    "pinned": -1.5,  # and not shoved away from it
    "lever": -1.5,  # from the grasp to the segment's centre
    "two_segments": -0.7,  # the pads meet different ones
    "hollow": -0.6,
    "waist": -1.0,  # a dip between the pads may part two objects
    "covered": -1.5,
    "room": 0.8,  # beside the object
    "lean": -0.4,
    "height": 0.5,  # of the object's top over the floor
    "measured": 1.0,
    "width": -0.6,
    "tips_height": 0.0,
    "radius": 0.0,
    "area": 0.0,
    "wall_distance": 0.0,
    "walled": 0.0,  # as `blocked`, but across the pads
}
#: Stored rankings and outcomes have the first 24, or these and two for a choice of rises.
FEATURES = tuple(GEOMETRIC_WEIGHTS)
GEOMETRIC_BIAS = -3.5
#: Of the surface around a grasp: cells across the pads, and along the closing direction.
PATCH_SHAPE, _PATCH_CELL_M = (16, 32), (0.004, 0.003)
#: A patch holds millimetres over the fingertips, plus this.
PATCH_ZERO = 64


def describe(found: Records, view: LeaningMap, heightmap: Heightmap, segments: Segments) -> Floats:
    """The `FEATURES`, (n, features), for records of `CANDIDATE`."""
    labels, floor_m = segments.labels.ravel(), heightmap.bin.floor_m
    tips_m = np.column_stack([found["x_m"], found["y_m"], found["tips_m"]])
    tips_m = tips_m @ view.to_base[:3, :3].T + view.to_base[:3, 3]
    owners, aways = labels[found["middle"]], segments.aways.reshape(-1, 2)[found["middle"]]
    across = np.column_stack([np.cos(found["yaw_rad"]), np.sin(found["yaw_rad"])])
    features = {
        "overlap": np.sqrt(found["overlap_m"] / 0.012).clip(max=1),
        "long_overlap": found["overlap_m"] / 0.04,
        "bite": ((found["top_m"] - found["tips_m"]) / 0.045).clip(max=1.2),
        "flatness": found["flatness"],
        "coverage": found["coverage"],
        "wedge": found["wedge"].clip(max=1.5),
        "skew": found["skew"].clip(max=1.5),
        "off_centre": np.abs(found["shove_m"] - SHOVE_M * found["blocked"]) / 0.008,
        "blocked": np.abs(found["blocked"]),
        "pinned": np.abs(found["blocked"])
        * (1 - found["shove_m"] * np.sign(found["blocked"]) / SHOVE_M).clip(0),
        "lever": np.linalg.norm(tips_m[:, :2] - segments.centres_m[owners], axis=1) / 0.05,
        "two_segments": labels[found["left"]] != labels[found["right"]],
        "hollow": (found["hollow_m"] / 0.015).clip(max=1),
        "waist": 1 - (found["waist_m"] / (found["top_m"] - found["tips_m"])).clip(0, 1),
        "covered": segments.covered[owners],
        "room": ((found["opening_m"] - found["width_m"]) / 0.016).clip(max=1),
        "lean": np.full(len(found), np.arccos(view.to_base[2, 2]) / 0.5),
        "height": (heightmap.surface_m.ravel()[found["middle"]] - floor_m) / 0.1,
        "measured": segments.measured[owners],
        "width": found["width_m"] / 0.08,
        "tips_height": (tips_m[:, 2] - floor_m) / 0.05,
        "radius": segments.radii_m[owners] / 0.06,
        "area": np.sqrt(segments.areas_m2[owners]) / 0.06,
        "wall_distance": (-heightmap.bin.beyond(tips_m[:, :2]) / 0.06).clip(max=1),
        "walled": np.abs((aways * across).sum(axis=1)).clip(max=1),
    }
    return np.column_stack([features[name] for name in FEATURES]).astype(np.float32)


def geometric_logits(features: Floats) -> Floats:
    return np.asarray(features @ np.array([*GEOMETRIC_WEIGHTS.values()]) + GEOMETRIC_BIAS)


@compiled
def cut_patches(found: Records, surface_m: Floats) -> Pixels:
    """For records of `CANDIDATE`, (n, *PATCH_SHAPE)."""
    patches = np.empty((len(found), PATCH_SHAPE[0], PATCH_SHAPE[1]), np.uint8)
    for n in range(len(found)):
        each = found[n]
        frame = each["x_m"], each["y_m"], np.cos(each["yaw_rad"]), np.sin(each["yaw_rad"])
        for i, j in np.ndindex(PATCH_SHAPE):
            across_m = (i + 0.5 - PATCH_SHAPE[0] / 2) * _PATCH_CELL_M[0]
            along_m = (j + 0.5 - PATCH_SHAPE[1] / 2) * _PATCH_CELL_M[1]
            over_m = surface_m[cell_at(frame, across_m, along_m, surface_m.shape)] - each["tips_m"]
            patches[n, i, j] = min(max(round(1000 * over_m) + PATCH_ZERO, 0), 2 * PATCH_ZERO)
    return patches
