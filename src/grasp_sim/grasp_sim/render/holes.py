"""The faults of a structured-light camera's depth, for training."""

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats

_NOISE_M = 0.002
_STEP_M = (0.012, 0.06)


def with_holes(depths_m: Floats, arm: Bools, rng: np.random.Generator) -> Floats:
    """Depths, (n, height, width), with noise, and NaN at steps, on the arm and in patches."""
    spoilt = np.empty_like(depths_m)
    for true_m, on_arm, out in zip(depths_m, arm, spoilt, strict=True):
        coarse = rng.standard_normal(rng.integers(6, 40, 2), np.float32)
        field = cv2.resize(coarse, true_m.shape[::-1], interpolation=cv2.INTER_LINEAR)
        dice, reach = rng.random(true_m.shape, np.float32), np.ones(rng.integers(1, 4, 2), np.uint8)
        at_step = cv2.morphologyEx(true_m, cv2.MORPH_GRADIENT, reach) > rng.uniform(*_STEP_M)
        lost = at_step | (field > rng.uniform(1.3, 4)) | (dice < 0.03 * rng.random() ** 3)
        lost |= on_arm & ((field > rng.uniform(0, 3)) | (dice < 0.5 * rng.random() ** 2))
        out[:] = true_m + _NOISE_M * rng.random() * (4 * dice - 2 + field)
        out[lost] = np.nan
    return spoilt
