"""What a depth camera makes of the true depth. docs/transfer.md compares it with real captures."""

from typing import NamedTuple

import cv2
import numpy as np

from grasp_core.arrays import Bools, Floats

_STEP_M = 0.012  # a smaller difference between neighbours is a slope, and no edge
_BLACK = 0.1  # the brightest channel of a surface that returns too little light
_PATCH_M = 0.01  # about how large a dropout is


class DepthCamera(NamedTuple):
    """The faults of one kind of camera. Lengths that grow with range are given at 1 m."""

    baseline_m: float  # to the projector or the second lens, to the right
    noise_m: float  # σ; it grows with the square of the range
    grain_m: float  # over which that noise is alike
    warp_m: float  # the slow error across the image; likewise with the square
    smear_m: float  # σ of the blur that rounds off edges; half of what it mixes is lost
    flying_share: float  # of the pixels on an edge that lie between its two sides; others are holes
    steep_deg: float  # half of a surface at this angle to the ray is lost
    black_share: float  # of a black surface that is lost
    shiny_share: float  # likewise


DEPTH_CAMERAS = {
    "structured_light": DepthCamera(0.111, 0.0004, 0.001, 0.001, 0.0, 0.3, 72.0, 0.5, 0.5),
    "stereo": DepthCamera(0.05, 0.0055, 0.012, 0.005, 0.003, 0.7, 80.0, 0.2, 0.35),
}


def measure(
    camera: DepthCamera,
    depth_m: Floats,
    brightness: Floats,
    shiny: Bools,
    lens: Floats,
    seed: int,
    rng: np.random.Generator,
) -> Floats:
    """Depth (m) with NaN for holes. Images are (height, width); `seed` fixes the camera's warp."""
    pixel_m = float(np.median(depth_m)) / lens[0]

    def field(size_m: float, dice: np.random.Generator = rng) -> Floats:
        """Standard normal values that are alike over about that distance."""
        cells = [max(round(side * min(pixel_m / size_m, 1.0)), 2) for side in depth_m.shape]
        coarse = dice.standard_normal(cells, np.float32)
        smooth = cv2.resize(coarse, depth_m.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.asarray(smooth / smooth.std(), np.float32)

    patches = field(_PATCH_M)
    chance = 1 / (1 + np.exp(-1.7 * patches))  # close to uniform
    at_edge = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _STEP_M
    lost = _shadowed(depth_m, lens[0] * camera.baseline_m)
    lost |= ~at_edge & (_incidence_deg(depth_m, lens) > camera.steep_deg + 4 * patches)
    lost |= at_edge & (rng.random(depth_m.shape) > camera.flying_share)
    lost |= (brightness < _BLACK) & (chance < camera.black_share)
    lost |= shiny & (chance < camera.shiny_share)

    mixed_m = cv2.blur(depth_m, (2, 2))
    measured_m = np.where(
        at_edge, depth_m + 2 * rng.random(depth_m.shape) * (mixed_m - depth_m), depth_m
    )
    if camera.smear_m:
        measured_m = cv2.GaussianBlur(measured_m, (0, 0), camera.smear_m / pixel_m)
        lost |= (np.abs(measured_m - depth_m) > camera.smear_m) & (chance < 0.5)
    errors_m = camera.noise_m * field(camera.grain_m) * np.where(shiny, 2, 1)
    errors_m += camera.warp_m / 2 * field(0.3, np.random.default_rng([seed, 2]))
    return np.where(lost, np.nan, measured_m + errors_m * depth_m**2).astype(np.float32)


def _shadowed(depth_m: Floats, focal_baseline: float) -> Bools:
    """What the projector cannot reach: something to the right is in the same ray of it."""
    columns = np.arange(depth_m.shape[1]) - focal_baseline / depth_m
    first_taken = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(columns > first_taken + 0.5)


def _incidence_deg(depth_m: Floats, lens: Floats) -> Floats:
    """The angle between each pixel's ray and its surface's normal."""
    down, right = np.indices(depth_m.shape) + 0.5
    rays = np.dstack([(right - lens[2]) / lens[0], (down - lens[3]) / lens[1], np.ones_like(right)])
    normals = np.cross(*np.gradient(rays * depth_m[..., None], axis=(0, 1)))
    lengths = np.linalg.norm(normals, axis=2) * np.linalg.norm(rays, axis=2)
    return np.asarray(
        np.degrees(np.arccos((np.abs((normals * rays).sum(axis=2)) / lengths).clip(0, 1)))
    )
