"""Checks camera frames and reduces them to what the policy was trained on."""

import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.observation import View

_DARKEST = 12  # of 255: the brightest policy pixel of a usable image is above this
_LEAST_DEPTH = 0.25  # of the policy's pixels; with less, it would act on holes


class BadFrameError(Exception):
    """The message names the cause and the next step."""


class Frames:
    def __init__(self, cell: Cell, view: View) -> None:
        self._cell, self._camera, self._view = cell, cell.camera, view
        self._previous = np.empty(0, np.uint8)

    def check_format(self, width: int, height: int, encoding: str, depth: bool = False) -> None:
        camera = self._camera
        encodings: tuple[str, ...] = (
            ("rgb8", "bgr8", "rgba8", "bgra8") if camera.stream_topic else ("rgba8",)
        )
        encodings = ("32FC1",) if depth else encodings
        if (width, height) != (camera.width, camera.height):
            raise BadFrameError(
                f"its frames are {width}×{height} and the cell file says {camera.width}×"
                f"{camera.height}; correct its sampling settings or the cell file"
            )
        if encoding not in encodings:
            raise BadFrameError(
                f"its frames are encoded as '{encoding}'; set it to {' or '.join(encodings)}"
            )

    def reduce(self, frame: Pixels, encoding: str) -> Pixels:
        """The policy's RGB image from a frame, (height, width, channels), of the right format."""
        image = self._view.reduce(frame, self._camera.colour_space)
        previous, self._previous = self._previous, frame[::37, ::37].copy()
        if image.max() < _DARKEST and self._view.sensor != "depth":
            raise BadFrameError("its image is black; check the lens, the light and the exposure")
        if (
            np.array_equal(previous, self._previous) and image.any()
        ):  # a live sensor always has noise
            raise BadFrameError("its image is frozen; restart the camera's driver")
        return np.ascontiguousarray(image[..., ::-1]) if encoding.startswith("bgr") else image

    def add_depth(self, image: Pixels, frame_m: Floats) -> Pixels:
        """The policy's image from its colour and a frame of depth, (height, width)."""
        depth_m = self._view.reduce_depth(frame_m)
        if np.isfinite(depth_m).mean() < _LEAST_DEPTH:
            raise BadFrameError(
                "its depth is mostly holes; check its projector and its 3D settings"
            )
        return self._view.with_depth(image, depth_m, self._cell)
