"""The holes and noise of depth images, by which the examiner's depth cameras were set.

./dev run python src/grasp_sim/measure_depth.py                     # the examiner's two, also drawn
./dev run python src/grasp_sim/measure_depth.py FX UNIT_M FILE…     # real PNG or EXR captures
"""

import os
import sys

import cv2
import numpy as np

from grasp_core.cell import load_cell
from grasp_core.sensors.observation import View
from grasp_sim.engines.bullet.depth import DEPTH_CAMERAS
from grasp_sim.tasks.bin.task import Bin

PATCH_M = 0.03
PICTURE = "docs/depth-cameras.png"


def roughness_m(depth_m: np.ndarray, fx: float) -> float:
    """The median RMS of hole-free patches about their planes, as it would be at 1 m."""
    side, found = round(PATCH_M * fx / np.nanmedian(depth_m)), []
    design = np.column_stack([np.ones(side * side), *np.indices((side, side)).reshape(2, -1)])
    for top in range(0, len(depth_m) - side, side):
        for left in range(0, depth_m.shape[1] - side, side):
            inverse = 1 / depth_m[top : top + side, left : left + side].ravel()  # linear on a plane
            if np.isfinite(inverse).all():
                found.append(np.std(inverse - design @ np.linalg.lstsq(design, inverse, None)[0]))
    return float(np.median(found))


def report(name: str, depths_m: list[np.ndarray], fx: float) -> None:
    holes = [100 * np.isnan(each).mean() for each in depths_m]
    noise = [1000 * roughness_m(each, fx) for each in depths_m]
    print(f"{name}: holes {min(holes):.0f} to {max(holes):.0f}%, ", end="")
    print(f"noise at 1 m {min(noise):.2f} to {max(noise):.2f} mm, {len(depths_m)} images")


def simulated(kind: str) -> tuple[list[np.ndarray], float]:
    """Of Euro boxes of `parts`, with the arm out of sight."""
    cell = load_cell("euro-box")
    cell = cell.model_copy(update={"camera": cell.camera.model_copy(update={"depth_kind": kind})})
    options = {"view": View.of(cell, 400), "look": "exam-wood", "rng": np.random.default_rng(0)}
    task = Bin(cell, 4, objects="parts", engine="bullet", **options)
    task.reset(task.all)
    scenes = task.worlds.scenes.copy()
    scenes[:, 0] = 1.5
    return [*task.cameras.render_depth(task.all, scenes, task.worlds.props, task.rng)], task.lens[0]


def draw(depth_m: np.ndarray) -> None:
    """Near is yellow, far is blue, and holes are black."""
    shades = np.interp(np.nan_to_num(depth_m), np.nanpercentile(depth_m, [1, 99]), [255, 0])
    picture = cv2.applyColorMap(shades.astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    cv2.imwrite(PICTURE, picture * np.isfinite(depth_m)[..., None])


def read(path: str, unit_m: float) -> np.ndarray:
    os.environ["OPENCV_IO_ENABLE_OPENEXR"] = "1"
    depth_m = unit_m * np.atleast_3d(cv2.imread(path, cv2.IMREAD_UNCHANGED))[..., 0]
    return np.where(depth_m > 0, depth_m, np.nan)


if __name__ == "__main__":
    if sys.argv[1:]:
        report(
            "captures",
            [read(path, float(sys.argv[2])) for path in sys.argv[3:]],
            float(sys.argv[1]),
        )
    else:
        shown = []
        for name in DEPTH_CAMERAS:
            depths_m, fx = simulated(name)
            report(name, depths_m, fx)
            shown.append(depths_m[0])
        draw(np.hstack(shown))
