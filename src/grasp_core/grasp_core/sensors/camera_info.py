"""The lens of a camera's frames, from its sensor_msgs/CameraInfo, by the rules of REP 104."""

import re
from typing import NamedTuple

import numpy as np

from grasp_core.arrays import Floats
from grasp_core.cell import Camera
from grasp_core.errors import GraspError
from grasp_core.sensors.lens import CameraError, apart_px, with_lens

#: Two lenses that put no point further apart than this count as the same.
SAME_LENS_PX = 1.0
_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8}
_FISHEYES = ("equidistant", "fisheye")  # no pinhole, even when every coefficient is 0
_RAW_NAMES = ("image", "image_color", "image_mono")
_RECALIBRATE = "calibrate it again as plumb_bob, at the resolution in use"
_USE_RAW = "set camera.stream_topic to its raw topic"


class CameraInfo(NamedTuple):
    """The message's fields. Matrices are row by row, and describe the whole, unbinned sensor."""

    width: int
    height: int
    distortion_model: str
    d: tuple[float, ...]
    k: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]
    binning: tuple[int, int] = (0, 0)  # x, y; 0 means 1
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # left, top, width, height; all 0 means all
    do_rectify: bool = False


def is_rectified(topic: str) -> bool | None:
    """What an image topic's name says; None if it says nothing, or both.

    The empty name is the Zivid's, whose frames are raw. realsense2_camera's `image_rect_raw` says
    both, and on a D405 it comes with distortion.
    """
    *folders, name = topic.lower().split("/")
    words = re.findall("[a-z]+", " ".join([*folders[-1:], name]))
    says_rectified = any(word in ("rect", "rectified", "undistorted") for word in words)
    says_raw = any(word in ("raw", "unrectified", "distorted") for word in words)
    if says_rectified != says_raw:
        return says_rectified
    if not topic or (name in _RAW_NAMES and not says_raw):
        return False
    return None


def described_camera(camera: Camera, info: CameraInfo) -> Camera | None:
    """The cell's camera with the lens of the frames on its topic; None if it is uncalibrated.

    Raises `CameraError` if the info contradicts itself or the size of the cell's frames.
    """
    if not info.k[0] and not info.p[0]:
        return None
    if not np.isfinite([*info.d, *info.k, *info.r, *info.p]).all():
        raise CameraError("its camera_info holds values that are not numbers", _RECALIBRATE)
    _check_size(camera, info)
    rectified = is_rectified(camera.stream_topic)
    if rectified:
        return _rectified(camera, info)
    raw = _raw(camera, info)
    # A cell file that holds this very distortion says that the frames have it.
    stated = any(camera.distortion) and apart_px(camera, raw) <= SAME_LENS_PX
    if rectified is None and not stated and _rectifying_matters(raw, info):
        raise CameraError(
            f"the name {camera.stream_topic} does not say whether its frames are rectified, and "
            "by its camera_info that matters",
            "remap the topic to end in image_raw if they are distorted, or in image_rect_color "
            "if they are rectified, and set camera.stream_topic to match",
        )
    return raw


def _check_size(camera: Camera, info: CameraInfo) -> None:
    left, top, width, height = info.roi if any(info.roi) else (0, 0, info.width, info.height)
    if left + width > info.width or top + height > info.height:
        raise CameraError(
            f"its camera_info has a {width}×{height} roi at ({left}, {top}), which leaves its "
            f"{info.width}×{info.height} sensor",
            "correct the region of interest in its driver",
        )
    width, height = width // max(info.binning[0], 1), height // max(info.binning[1], 1)
    if (width, height) != (camera.width, camera.height):
        raise CameraError(
            f"its camera_info is for frames of {width}×{height}, and the cell file says "
            f"{camera.width}×{camera.height}",
            "give its driver the calibration of the resolution in use, and the cell file that size",
        )


def _raw(camera: Camera, info: CameraInfo) -> Camera:
    model = info.distortion_model
    if model in _FISHEYES or (model not in _COEFFICIENTS and any(info.d)):
        remedy = "calibrate it as plumb_bob, or use its rectified topic"
        raise CameraError(f"its lens model is '{model}'", remedy)
    count = _COEFFICIENTS.get(model, 5)
    if any(info.d[count:]):
        cause = f"its camera_info has {len(info.d)} values in d, and {model} has {count}"
        raise CameraError(cause, _RECALIBRATE)
    distortion = [*info.d, *[0.0] * count][:count]
    return _of_frames(camera, info, "k", np.reshape(info.k, (3, 3)), distortion)


def _rectified(camera: Camera, info: CameraInfo) -> Camera:
    if not info.p[0]:
        raise CameraError("its topic is rectified, but its camera_info has no p", _USE_RAW)
    if _is_for_stereo(info):
        cause = "its frames are rectified for a stereo pair, which turns or moves the camera"
        raise CameraError(cause, _USE_RAW)
    # Rectifiers differ in which part of the rectified image they make of such a window.
    if info.do_rectify and _is_window(info) and _rectifying_matters(_raw(camera, info), info):
        cause = "its frames are a rectified roi, whose place its camera_info does not give"
        raise CameraError(cause, _USE_RAW)
    return _through_p(camera, info)


def _rectifying_matters(raw: Camera, info: CameraInfo) -> bool:
    if not info.p[0]:
        return False  # nothing can have been rectified without it
    return _is_for_stereo(info) or apart_px(raw, _through_p(raw, info)) > SAME_LENS_PX


def _is_for_stereo(info: CameraInfo) -> bool:
    turn_px = info.p[0] * np.abs(np.reshape(info.r, (3, 3)) - np.eye(3)).max()
    return bool((any(info.r) and turn_px > SAME_LENS_PX) or info.p[3] or info.p[7])


def _is_window(info: CameraInfo) -> bool:
    return any(info.roi) and info.roi != (0, 0, info.width, info.height)


def _through_p(camera: Camera, info: CameraInfo) -> Camera:
    return _of_frames(camera, info, "p", np.reshape(info.p, (3, 4))[:, :3], [])


def _of_frames(
    camera: Camera, info: CameraInfo, name: str, matrix: Floats, distortion: list[float]
) -> Camera:
    """The camera with a matrix of the whole sensor, (3, 3), brought to the frames' pixels."""
    flaw = CameraError(f"the {name} of its camera_info is no usable camera matrix", _RECALIBRATE)
    skew_px = abs(matrix[0, 1]) * info.height / 2 / max(matrix[1, 1], 1)
    if skew_px > SAME_LENS_PX or matrix[2, :2].any():
        raise flaw
    to_frame = np.eye(3)
    for axis in range(2):
        binning = max(info.binning[axis], 1)
        # Whole coordinates are the centres of pixels, before and after binning.
        to_frame[axis, axis] = 1 / binning
        to_frame[axis, 2] = (0.5 - info.roi[axis]) / binning - 0.5
    try:
        return with_lens(camera, to_frame @ matrix, distortion)
    except GraspError:
        raise flaw from None
