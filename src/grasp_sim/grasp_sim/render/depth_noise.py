"""The faults of a structured-light camera's depth, for training."""

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats, Pixels, compiled

_NOISE_M = 0.002
_STEP_M = (0.012, 0.06)
_BASELINE_M, _STEEP_RAD, _DULL_SHARE = (0.05, 0.13), (1.25, 1.45), 0.25


def with_holes(depths_m: Floats, arm: Bools, rng: np.random.Generator) -> Floats:
    """Depths, (n, height, width), with noise, and NaN at steps, on the arm and in patches."""
    spoilt = np.empty_like(depths_m)
    for true_m, on_arm, out in zip(depths_m, arm, spoilt, strict=True):
        coarse = rng.standard_normal(rng.integers(6, 40, 2), np.float32)
        field = np.asarray(cv2.resize(coarse, true_m.shape[::-1]), np.float32)
        dice, reach = rng.random(true_m.shape, np.float32), np.ones(rng.integers(1, 4, 2), np.uint8)
        steps_m, most_m = cv2.morphologyEx(true_m, cv2.MORPH_GRADIENT, reach), rng.uniform(*_STEP_M)
        anywhere = rng.uniform(1.3, 4), 0.03 * rng.random() ** 3
        on_the_arm = rng.uniform(0, 3), 0.5 * rng.random() ** 2
        bounds = np.array(
            [anywhere, (min(anywhere[0], on_the_arm[0]), max(anywhere[1], on_the_arm[1]))]
        )
        _spoil(true_m, on_arm, steps_m > most_m, field, dice, bounds, _NOISE_M * rng.random(), out)
    return spoilt


def lost_at_full_size(
    depths_m: Floats, classes: Pixels, focal_px: float, rng: np.random.Generator
) -> Bools:
    """More holes, which show only in a large image: a projector's shadows, and dull materials."""
    lost = np.zeros(depths_m.shape, bool)
    for depth_m, kinds, out in zip(depths_m, classes, lost, strict=True):
        _shade(depth_m, focal_px * rng.uniform(*_BASELINE_M), out)
        rises_m = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        out |= rises_m > np.tan(rng.uniform(*_STEEP_RAD)) * depth_m / focal_px
        coarse = rng.random(np.divide(depth_m.shape, rng.uniform(4, 12)).astype(int), np.float32)
        shares = rng.uniform(0.2, 0.5, 256) * (rng.random(256) < _DULL_SHARE)
        out |= cv2.resize(coarse, depth_m.shape[::-1]) < shares[kinds]
    return lost


@compiled
def _shade(depth_m: Floats, disparity_px_m: float, lost: Bools) -> None:
    """The projector stands to the right, so along each row its columns must keep falling."""
    for y in range(len(depth_m)):
        least = np.inf
        for x in range(depth_m.shape[1] - 1, -1, -1):
            column = x - disparity_px_m / depth_m[y, x]
            lost[y, x] = column > least + 0.5
            least = min(least, column)


@compiled
def _spoil(
    true_m: Floats,
    on_arm: Bools,
    at_step: Bools,
    field: Floats,
    dice: Floats,
    bounds: Floats,
    noise_m: float,
    out: Floats,
) -> None:
    """`bounds` has the most field and the least dice of a pixel that is kept; then on the arm."""
    (most, least), (most_on_arm, least_on_arm) = bounds
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            lost = at_step[y, x] | (field[y, x] > (most_on_arm if on_arm[y, x] else most))
            lost |= dice[y, x] < (least_on_arm if on_arm[y, x] else least)
            out[y, x] = (
                np.nan if lost else true_m[y, x] + noise_m * (4 * dice[y, x] - 2 + field[y, x])
            )
