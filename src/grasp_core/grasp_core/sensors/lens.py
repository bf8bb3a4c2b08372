"""From a real lens to the ideal one that a policy was trained through."""

from typing import Any

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera
from grasp_core.errors import GraspError
from grasp_core.files.settings import check
from grasp_core.problems import Problem
from grasp_core.sensors.observation import LINEAR_TO_SRGB, View, WideView, full_lens

_FINE = 3  # samples along each side of a policy pixel
_MOST_MISSING_PX = 3  # of the policy's, at the frame's edge; the edge is repeated there


class CameraError(GraspError):
    """The camera's frames or its camera_info cannot be used."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.problem = Problem("camera", cause, remedy)
        super().__init__(str(self.problem))


class Rectifier:
    """Reduces the frames of an `actual` camera to a view of the `trained` one, at the same pose."""

    def __init__(self, view: View, trained: Camera, actual: Camera) -> None:
        self._view, self._colour_space = view, actual.colour_space
        self._places: Floats | None = None
        if not any(actual.distortion) and np.allclose(
            full_lens(trained), full_lens(actual), 0, 0.01
        ):
            return
        side, frame = _FINE * view.size, np.array([actual.width, actual.height])
        places = _distorted(_FINE * view.lens(trained), (side, _FINE * view.shape[1]), actual)
        low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
        # A whole frame has no margin for another lens: what that does not show has no depth.
        is_whole = isinstance(view, WideView)
        self._beyond = is_whole & ((places < -0.5) | (places > frame - 0.5)).any(axis=-1)
        if not (is_whole or shows(view, trained, actual)):
            raise CameraError(
                "the policy looks at more than this camera's lens shows",
                "put the camera_info values into the cell file, and train again",
            )
        # Blocks of whole pixels are averaged first, so that resampling skips none.
        self._block = block = max(int((high - low).min() / side), 1)
        start = (low - block).clip(0).astype(int)
        counts = (np.minimum(high + 2 * block, frame).astype(int) - start) // block
        (left, top), (right, bottom) = start, start + block * counts
        self._part, self._counts = np.s_[top:bottom, left:right], counts.tolist()
        self._places = ((places + 0.5 - start) / block - 0.5).astype(np.float32)
        self._view = view.at_scale(_FINE)

    def colour(self, frame: Pixels) -> Pixels:
        """sRGB, (size, size, 3), from a full RGB or RGBA frame."""
        if self._places is None:
            return self._view.reduce(frame, self._colour_space)
        part = frame[self._part]
        encoded = cv2.LUT(part, LINEAR_TO_SRGB) if self._colour_space == "linear_rgb" else part
        blocks = cv2.resize(encoded, self._counts, interpolation=cv2.INTER_AREA)
        return self._view.reduce(_sampled(blocks, self._places, cv2.INTER_LINEAR))

    def depth(self, frame_m: Floats) -> Floats:
        """Metres, (size, size), with NaN holes."""
        if self._places is not None:
            pixels = (self._places + 0.5) * self._block - 0.5
            frame_m = _sampled(frame_m[self._part], pixels, cv2.INTER_NEAREST)
            frame_m[self._beyond] = np.nan
        return self._view.reduce_depth(frame_m)


def shows(view: View, trained: Camera, actual: Camera) -> bool:
    """Whether the frames of `actual` hold that view of `trained`."""
    places = _distorted(view.lens(trained), (view.size,) * 2, actual)
    slack, frame = _MOST_MISSING_PX * view.side / view.size, np.array([actual.width, actual.height])
    return bool(((places > -slack) & (places < frame + slack)).all())


def undistorted(frame: Pixels, camera: Camera, lens: Floats, shape: tuple[int, int]) -> Pixels:
    """A whole frame, of any resolution, as a smaller image through an ideal `lens`."""
    small = cv2.resize(frame, shape[::-1], interpolation=cv2.INTER_AREA)
    scale = np.array([shape[1] / camera.width, shape[0] / camera.height], np.float32)
    places = (_distorted(lens, shape, camera) + 0.5) * scale - 0.5
    return np.asarray(_sampled(small, places, cv2.INTER_LINEAR), np.uint8)


def apart_px(one: Camera, other: Camera) -> float:
    """The furthest apart that two lenses put a point, over the frame of the first."""
    grid = 17
    lens = full_lens(one) * np.tile([grid / one.width, grid / one.height], 2)
    gaps = _distorted(lens, (grid, grid), one) - _distorted(lens, (grid, grid), other)
    return float(np.linalg.norm(gaps, axis=-1).max())


def camera_matrix(camera: Camera) -> Floats:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])


def with_lens(camera: Camera, matrix: Floats, distortion: list[float]) -> Camera:
    """The camera with another matrix, (3, 3), and distortion coefficients."""
    fx, _, cx, _, fy, cy, *_ = np.ravel(matrix).tolist()
    coefficients = [*distortion, *[0.0] * (5 - len(distortion))]
    lens = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": coefficients}
    return check(Camera, camera.model_dump() | lens, "camera_info")


def _distorted(lens: Floats, shape: tuple[int, int], camera: Camera) -> Floats:
    """Where the camera sees each pixel of an ideal image, (height, width, 2), as ROS counts."""
    ideal = np.array([[lens[0], 0, lens[2] - 0.5], [0, lens[1], lens[3] - 0.5], [0, 0, 1]])
    real = camera_matrix(camera), np.array(camera.distortion), np.eye(3)
    places = cv2.initUndistortRectifyMap(*real, ideal, shape[::-1], cv2.CV_32FC2)[0]
    return np.asarray(places, np.float32)


def _sampled(image: Any, places: Floats, interpolation: int) -> Any:
    return cv2.remap(image, places, np.empty(0), interpolation, borderMode=cv2.BORDER_REPLICATE)
