"""The faults of a structured-light camera's depth, for training."""

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats, compiled

_NOISE_M = 0.002
_STEP_M = (0.012, 0.06)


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
