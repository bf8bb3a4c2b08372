"""Checks camera frames and reduces them to what the policy was trained on."""

import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.lens import Rectifier, with_lens
from grasp_core.policy_card import PolicyCard

_DARKEST = 12  # of 255: the brightest policy pixel of a usable image is above this
_MODELS = ("plumb_bob", "rational_polynomial")
_LEAST_DEPTH = 0.25  # of the policy's pixels; with less, it would act on holes


class BadFrameError(Exception):
    """The message names the cause and the next step."""


class Frames:
    def __init__(self, cell: Cell, card: PolicyCard) -> None:
        self._camera, self._view, self._trained = cell.camera, card.view, card.cell.camera
        # Heights come from the camera's present pose, through the lens that frames are brought to.
        lens = self._trained.model_dump(include={"fx", "fy", "cx", "cy"})
        self._cell = cell.model_copy(update={"camera": cell.camera.model_copy(update=lens)})
        self._rectifier = Rectifier(self._view, self._trained, cell.camera)
        self._previous, self._lens_flaw = np.empty(0, np.uint8), ""
        #: The `k` and `d` of the newest camera_info that had any.
        self.lens: tuple[list[float], list[float]] = [], []

    def follow_lens(self, model: str, matrix: list[float], distortion: list[float]) -> None:
        """Take in a camera_info. An uncalibrated camera's is all zeros, and the cell's stands."""
        if not matrix[0] or (matrix, distortion) == self.lens:
            return
        self.lens, self._lens_flaw = (matrix, distortion), ""
        try:
            if model not in _MODELS and any(distortion):
                raise GraspError(f"its lens model is '{model}'; calibrate it as {_MODELS[0]}")
            actual = with_lens(self._camera, np.array(matrix), distortion)
            self._rectifier = Rectifier(self._view, self._trained, actual)
        except GraspError as error:
            self._lens_flaw = str(error)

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
        if self._lens_flaw:
            raise BadFrameError(self._lens_flaw)
        image = self._rectifier.colour(frame)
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
        depth_m = self._rectifier.depth(frame_m)
        if np.isfinite(depth_m).mean() < _LEAST_DEPTH:
            raise BadFrameError(
                "its depth is mostly holes; check its projector and its 3D settings"
            )
        return self._view.with_depth(image, depth_m, self._cell)
