"""How far the twin's robot lies from the real one in a camera frame."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, Cell
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import tool_pose
from grasp_core.sensors.lens import undistorted
from grasp_core.sensors.observation import full_lens
from grasp_sim.randomization.looks import Look
from grasp_sim.render.cpu.cameras import Cameras
from grasp_sim.render.things import CLASSES
from grasp_sim.world import scene

#: Training moves the camera by about this much, so less does no harm.
TOLERANCE_M = 0.012
_WIDTH = 648
_LEAST_MATCH = 0.3
_WORLD = np.zeros(1, int)


class Alignment(NamedTuple):
    """A comparison of the rendered robot with the one in a camera frame."""

    picture: Pixels  # the twin's outline over the frame
    match: float  # of the edges where they fit best, up to 1
    #: From the twin's outline to the real one, on average; None if the robot was not found.
    apart_px: float | None
    apart_m: float | None  # the same, at the gripper's distance

    @property
    def agrees(self) -> bool:
        return self.apart_m is not None and self.apart_m <= TOLERANCE_M

    def describe(self) -> str:
        if self.apart_m is None:
            return "the robot was not found anywhere near where the twin has it"
        return (
            f"twin and image are {self.apart_px:.1f} pixels apart, which is "
            f"{1000 * self.apart_m:.1f} mm at the gripper"
        )


def align(cell: Cell, frame: Pixels, camera: Camera, joints: Floats, opening_m: float) -> Alignment:
    """`frame` is sRGB of any resolution, taken through the lens of `camera`."""
    if cell.camera.on_wrist:
        raise GraspError("a wrist camera does not see the arm; check it with grasp calibrate")
    shape = round(_WIDTH * camera.height / camera.width), _WIDTH
    lens = full_lens(cell.camera) * _WIDTH / cell.camera.width
    seen = undistorted(frame, camera, lens, shape)
    drawn, robot = _twin(cell, lens, shape, joints, opening_m)
    outline = cv2.morphologyEx(robot, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    picture = np.where(robot[..., None], cv2.addWeighted(seen, 0.7, drawn, 0.3, 0), seen)
    picture[outline] = 0, 255, 0
    points = np.argwhere(outline)[:, ::-1]
    if len(points) < 100:
        raise GraspError("by the cell file the camera does not see the robot; move it into view")

    # The outline counts most: a real arm's paint and shading are not the twin's.
    near = cv2.dilate(robot, np.ones((5, 5), np.uint8))[..., None]
    wanted = _edges(np.dstack([255 * robot] * 3)) + 0.5 * _edges(drawn) * near
    match, warp = _best_warp(wanted, _edges(seen), points.mean(axis=0))
    if match < _LEAST_MATCH:
        return Alignment(picture, match, None, None)
    apart = np.linalg.norm(points @ warp[:, :2].T + warp[:, 2] - points, axis=1).mean()
    grip_point, pose = tool_pose(joints, cell.limits().chain)[:3, 3], cell.camera.to_base
    distance_m = (grip_point - pose[:3, 3]) @ pose[:3, 2]
    apart_px, apart_m = apart * camera.width / _WIDTH, apart * distance_m / lens[0]
    return Alignment(picture, match, float(apart_px), float(apart_m))


def _twin(
    cell: Cell, lens: Floats, shape: tuple[int, int], joints: Floats, opening_m: float
) -> tuple[Pixels, Pixels]:
    """Its picture, and 1 where that shows the robot."""
    cell = cell.model_copy(update={"tray": None})  # the robot alone is compared
    cameras, rng = Cameras(cell, Look(), lens, shape, detail="fine"), np.random.default_rng(0)
    cameras.resample(_WORLD, rng)
    cameras.appearances["light"] = -cell.camera.to_base[:3, 2]  # shadows hide behind the robot
    scenes = scene.without_object(scene.make_scenes(joints, opening_m, np.eye(7)[None, 3]))
    shot = _WORLD, scenes, np.full((1, 3), 0.01)
    robot = cameras.render_ground_truth(*shot)[1][0] == CLASSES.index("arm")
    return cameras.render(*shot, rng)[0], robot.astype(np.uint8)


def _edges(image: Pixels) -> Floats:
    """Each edge's direction at twice its angle, (height, width, 2), whichever side is darker."""
    smooth = cv2.GaussianBlur(np.sqrt(image, dtype=np.float32), (0, 0), 1.2)
    x, y = (cv2.Sobel(smooth, -1, *order) for order in ((1, 0), (0, 1)))
    field = np.dstack([(x * x - y * y).sum(axis=2), 2 * (x * y).sum(axis=2)])
    return np.asarray(field / ((x * x + y * y).sum(axis=2, keepdims=True) + 12), np.float32)


def _best_warp(wanted: Floats, seen: Floats, centre: Floats) -> tuple[float, Floats]:
    """The shift, turn and zoom, (2, 3), that lay most of `wanted` on `seen`, and how well."""
    reach, (height, width) = _WIDTH // 4, seen.shape[:2]
    size = cv2.getOptimalDFTSize(height + reach), cv2.getOptimalDFTSize(width + reach)
    spectrum = fft.fft2(seen.view(np.complex64)[..., 0], size)

    def tried(turn_deg: float, zoom: float) -> tuple[float, float, float, Floats]:
        warp = np.asarray(cv2.getRotationMatrix2D(centre.tolist(), turn_deg, zoom), float)
        field = cv2.warpAffine(wanted, warp, (width, height)).view(np.complex64)[..., 0]
        field *= np.exp(-2j * np.radians(turn_deg))
        scores = fft.ifft2(spectrum * fft.fft2(field, size).conj()).real
        scores = np.roll(scores, (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        _, best, _, place = cv2.minMaxLoc(scores)
        warp[:, 2] += np.subtract(place, reach)
        return best / max(float(np.abs(field).sum()), 1.0), turn_deg, zoom, warp

    best = tried(0.0, 1.0)
    for step, span in ((1.0, 2), (0.5, 1), (0.25, 1), (0.125, 1)):
        _, turn_deg, zoom, _ = best
        for turns, zooms in itertools.product(range(-span, span + 1), repeat=2):
            if turns or zooms:
                other = tried(turn_deg + 4 * step * turns, zoom + 0.06 * step * zooms)
                best = max(best, other, key=lambda each: each[0])
    return best[0], best[3]
