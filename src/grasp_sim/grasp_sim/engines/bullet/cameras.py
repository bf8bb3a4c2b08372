"""The examiner's camera: off its calibration, late, and with a real sensor's faults."""

from functools import partial

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_core.arrays import Floats, Ints, Pixels, Records
from grasp_core.cell import Cell
from grasp_description.robot_meshes import Detail
from grasp_sim.engines.bullet.depth import DEPTH_CAMERAS, measure
from grasp_sim.engines.bullet.task_renderers import scene_renderer
from grasp_sim.processes import in_processes
from grasp_sim.randomization.looks import Look, Room

_OFF_M, _OFF_RAD = 0.01, np.radians(1.0)
_LATE_S = (0.0, 0.07)  # on top of the capture
_FINE_BELOW = 150  # smaller images are drawn at twice their size and reduced
_APPEARANCE = np.dtype(
    [("camera", "f8", (4, 4)), ("zoom", "f8"), ("delay_s", "f8"), ("noise", "f8"), ("seed", "i8")]
)


class BulletCameras:
    """The examiner's `CameraBatch`."""

    def __init__(
        self,
        cell: Cell,
        look: Look,
        lens: Floats,
        shape: tuple[int, int],
        count: int,
        threads: int,
        detail: Detail,
    ) -> None:
        self._cell, self._look, self._processes = cell, look, threads
        self._lens, self._shape = lens, shape
        self.appearances: Records = np.zeros(count, _APPEARANCE)
        self._shots, self._pictures = b"", np.empty(0)

    def resample(self, worlds: Ints, rng: np.random.Generator) -> None:
        look, calibrated = self._look, self._cell.camera_pose(self._cell.home)
        for world in worlds:
            shift, axis = (way / np.linalg.norm(way) for way in rng.normal(size=(2, 3)))
            pose = calibrated.copy()
            pose[:3, :3] = Rotation.from_rotvec(_OFF_RAD * axis).as_matrix() @ pose[:3, :3]
            pose[:3, 3] += _OFF_M * shift if look.camera_offset_m is None else look.camera_offset_m
            late_s = self._cell.camera.capture_2d_s + rng.uniform(*_LATE_S)
            delay_s = late_s if look.camera_delay_s is None else look.camera_delay_s
            noise = 0.01 if look.noise is None else look.noise
            self.appearances[world] = pose, 1.0, delay_s, noise, rng.integers(2**31)

    def move(self, worlds: Ints, poses: Floats) -> None:
        self.appearances["camera"][worlds] = poses

    def render(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Pixels:
        light = self._shoot(worlds, scenes, props)[..., :3]
        sigma = self.appearances["noise"][worlds, None, None, None] * (0.6 + 0.8 * np.sqrt(light))
        return np.asarray(np.rint(255 * rng.normal(light, sigma).clip(0, 1)), np.uint8)

    def render_depth(
        self, worlds: Ints, scenes: Floats, props: Floats, rng: np.random.Generator
    ) -> Floats:
        camera, seeds = (
            DEPTH_CAMERAS[self._cell.camera.depth_kind],
            self.appearances["seed"][worlds],
        )
        depths_m = np.empty((len(worlds), *self._shape), np.float32)
        for depth_m, picture, seed in zip(
            depths_m, self._shoot(worlds, scenes, props), seeds, strict=True
        ):
            true_m, brightness, metal = np.ascontiguousarray(picture.transpose(2, 0, 1)[3:])
            depth_m[:] = measure(camera, true_m, brightness, metal > 0.5, self._lens, seed, rng)
        return depths_m

    def _shoot(self, worlds: Ints, scenes: Floats, props: Floats) -> Floats:
        rows = ("scene", "f8", scenes.shape[1]), ("props", "f8", props.shape[1]), ("lens", "f8", 4)
        shots = np.zeros(len(worlds), [("appearance", _APPEARANCE), *rows])
        shots["appearance"], shots["scene"] = self.appearances[worlds], scenes
        shots["props"], shots["lens"] = props, self._lens
        if shots.tobytes() != self._shots or not len(worlds):  # colour and depth share a rendering
            work = partial(_expose, self._cell, self._look, self._shape)
            self._shots, self._pictures = (
                shots.tobytes(),
                in_processes(work, shots, self._processes),
            )
        return self._pictures


def _expose(cell: Cell, look: Look, shape: tuple[int, int], shots: Records) -> Floats:
    """Colour, true depth (m), brightness and the share of metal, (n, height, width, 6)."""
    pictures, room = np.empty((len(shots), *shape, 6), np.float32), look.room or Room()
    (height, width), scale = shape, 1 + (max(shape) < _FINE_BELOW)
    down, right = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    for shot, picture in zip(shots.copy(), pictures, strict=True):
        shot["lens"] *= scale
        seen = (renderer := scene_renderer(cell, look)).shoot(shot, (scale * height, scale * width))
        if renderer.bullet.is_full:
            scene_renderer.cache_clear()
        colour, depth_m, metal = (_reduced(each.astype(np.float32), shape) for each in seen)
        picture[..., 3:] = np.dstack([depth_m, colour.max(axis=2), metal])
        rng = np.random.default_rng([shot["appearance"]["seed"], 1])

        (spot_x, spot_y), (glare_x, glare_y) = rng.uniform(0.15, 0.85, (2, 2))
        spot = np.exp(-((right - spot_x) ** 2 + (down - spot_y) ** 2) / 0.25)
        glare = np.exp(-((right - glare_x) ** 2 + (down - glare_y) ** 2) / 0.03)
        light = colour * (1 + room.projector * (1.4 * spot - 1))[..., None]
        light += 0.45 * room.glare * glare[..., None]
        if room.blur_px:
            light = cv2.GaussianBlur(light, (0, 0), room.blur_px * width / 84)
        light *= np.multiply(look.gain or (1, 1, 1), rng.uniform(0.85, 1.15))
        picture[..., :3] = light.clip(0, 1) ** (look.gamma or 1)
    return pictures


def _reduced(image: Floats, shape: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA), np.float32)
