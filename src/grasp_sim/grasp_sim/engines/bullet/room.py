"""What the examiner's camera sees besides the robot. None of it is shared with training."""

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from grasp_core.arrays import Floats, Pixels

_SIDE = 512  # texels to a metre


def material(name: str, colour: tuple[float, float, float]) -> Pixels:
    """A square metre of a table's top."""
    rng, shade = np.random.default_rng(list(name.encode())), np.ones((_SIDE, _SIDE), np.float32)

    def strokes(count: int, length: float, darkest: float, brightest: float, width: int) -> None:
        for _ in range(count):
            start = rng.uniform(0, _SIDE, 2)
            ends = np.array([start, start + rng.normal(0, length, 2)], np.int32)
            cv2.polylines(shade, [ends], False, (rng.uniform(darkest, brightest),), width)

    if name == "wood":
        warp = cv2.resize(rng.normal(0, 5, (9, 4)), shade.shape, interpolation=cv2.INTER_CUBIC)
        shade -= 0.35 * np.sin(np.arange(_SIDE)[:, None] * 0.15 + warp / 2) ** 6
        shade *= rng.uniform(0.75, 1.15, (8, 1)).repeat(_SIDE // 8, axis=0)  # planks
    elif name == "cloth":
        strokes(70, 130, 0.25, 1.9, 5)  # folds
        cv2.GaussianBlur(shade, (0, 0), 3, shade)
    elif name == "breadboard":
        for x, y in np.mgrid[6:_SIDE:13, 6:_SIDE:13].reshape(2, -1).T.tolist():
            cv2.circle(shade, (x, y), 2, (0.15,), -1)
    elif name == "steel":
        shade += cv2.blur(rng.normal(0, 0.8, shade.shape).astype(np.float32), (61, 1))
        strokes(60, 40, 0.7, 1.4, 1)
    elif name == "cardboard":
        shade += 0.05 * np.sin(np.arange(_SIDE, dtype=np.float32) * 1.3)
        strokes(7, 250, 0.75, 1.3, 24)  # tape
        strokes(40, 9, 0.15, 0.4, 2)  # print
    else:
        strokes(50, 20, 0.75, 0.95, 1)  # scuffs
    grain = rng.normal(1, 0.02, (_SIDE, _SIDE))
    return np.asarray(255 * ((shade * grain)[..., None] * colour).clip(0, 1), np.uint8)


def tube(knots: Floats, radius_m: float) -> tuple[Floats, Floats, list[int]]:
    """A cable through points (n, 3), as vertices, normals and triangles."""
    curve, along = CubicSpline(np.linspace(0, 1, len(knots)), knots), np.linspace(0, 1, 28)
    forward = curve(along, 1)
    side = np.cross(forward, (0.3, 0.2, 1.0))
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    up = np.cross(forward / np.linalg.norm(forward, axis=1, keepdims=True), side)
    angles = np.linspace(0, 2 * np.pi, 6)[:, None]
    normals = side[:, None] * np.cos(angles) + up[:, None] * np.sin(angles)
    corners = np.arange(28 * 6).reshape(28, 6)[:-1, :-1].ravel()
    triangles = corners[:, None] + [0, 1, 6, 1, 7, 6]
    vertices = curve(along)[:, None] + radius_m * normals
    return vertices.reshape(-1, 3), normals.reshape(-1, 3), triangles.ravel().tolist()
