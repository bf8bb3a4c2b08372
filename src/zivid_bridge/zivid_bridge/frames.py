"""Checks camera frames and reduces them to what the policy was trained on."""

import numpy as np

from grasp_core.arrays import Pixels
from grasp_core.cell import Camera
from grasp_core.observation import View

_DARKEST = 12  # of 255: the brightest policy pixel of a usable image is above this


class BadFrameError(Exception):
    """The message names the cause and the next step."""


class Frames:
    def __init__(self, camera: Camera, view: View) -> None:
        self._camera, self._view = camera, view
        self._previous = np.empty(0, np.uint8)

    def check_format(self, width: int, height: int, encoding: str) -> None:
        camera = self._camera
        encodings = ("rgb8", "bgr8", "rgba8", "bgra8") if camera.stream_topic else ("rgba8",)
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
        if image.max() < _DARKEST:
            raise BadFrameError("its image is black; check the lens, the light and the exposure")
        if np.array_equal(previous, self._previous):  # a live sensor always has noise
            raise BadFrameError("its image is frozen; restart the camera's driver")
        return np.ascontiguousarray(image[..., ::-1]) if encoding.startswith("bgr") else image
