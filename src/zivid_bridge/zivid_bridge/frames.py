"""Checks camera frames and reduces them to what the policy was trained on."""

import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera, Cell
from grasp_core.policy_card import PolicyCard
from grasp_core.problems import Problem
from grasp_core.sensors.camera_info import CameraInfo, described_camera
from grasp_core.sensors.lens import CameraError, Rectifier
from grasp_core.sensors.observation import View

_DARKEST = 12  # of 255: the brightest policy pixel of a usable image is above this
_LEAST_DEPTH = 0.25  # of the policy's pixels; with less, it would act on holes
ALIGN = "use the depth that its driver has aligned to the colour"


class Frames:
    """Checks whole camera frames, and reduces them to the policy's image."""

    def __init__(self, cell: Cell, card: PolicyCard) -> None:
        self._camera, self._view, self._trained = cell.camera, card.view, card.cell.camera
        # Heights come from the camera's present pose, through the lens that frames are brought to.
        self._cell = card.with_trained_lens(cell)
        self._rectifier = Rectifier(self._view, self._trained, cell.camera)
        self._mapped_view = View.for_heightmaps(cell) if card.has_heightmaps else None
        self._mapped = self._for_heightmaps(cell.camera)
        self._previous: Pixels = np.empty(0, np.uint8)
        #: The newest camera_info, what is wrong with it, and the camera that it describes.
        self.info: CameraInfo | None = None
        self.info_problem: Problem | None = None
        self.described: Camera | None = None

    def follow_info(self, info: CameraInfo) -> None:
        """Use the lens of a camera_info; for an uncalibrated camera, the cell's."""
        if info == self.info:
            return
        self.info, self.info_problem = info, None
        try:
            self.described = described_camera(self._camera, info)
            actual = self.described or self._camera
            self._rectifier = Rectifier(self._view, self._trained, actual)
            self._mapped = self._for_heightmaps(actual)
        except CameraError as error:
            self.info_problem = error.problem

    def check_format(self, width: int, height: int, encoding: str, depth: bool = False) -> None:
        camera = self._camera
        encodings: tuple[str, ...] = (
            ("rgb8", "bgr8", "rgba8", "bgra8") if camera.stream_topic else ("rgba8",)
        )
        encodings = ("32FC1", "16UC1") if depth else encodings
        if depth and (width, height) != (camera.width, camera.height):
            raise CameraError(f"its depth is {width}×{height}, which its colour is not", ALIGN)
        if (width, height) != (camera.width, camera.height):
            raise CameraError(
                f"its frames are {width}×{height} and the cell file says {camera.width}×"
                f"{camera.height}",
                "correct its sampling settings or the cell file",
            )
        if encoding not in encodings:
            raise CameraError(
                f"its frames are encoded as '{encoding}'", f"set it to {' or '.join(encodings)}"
            )

    def reduce(self, frame: Pixels, encoding: str) -> Pixels:
        """The policy's RGB image from a frame, (height, width, channels), of the right format."""
        if problem := self.info_problem:
            raise CameraError(problem.cause, problem.remedy)
        image = self._rectifier.colour(frame)
        previous, self._previous = self._previous, frame[::37, ::37].copy()
        if image.max() < _DARKEST and self._view.sensor != "depth":
            raise CameraError("its image is black", "check the lens, the light and the exposure")
        if (
            np.array_equal(previous, self._previous) and image.any()
        ):  # a live sensor always has noise
            raise CameraError("its image is frozen", "restart the camera's driver")
        return _as_rgb(image, encoding)

    def add_depth(self, image: Pixels, frame_m: Floats) -> Pixels:
        """The policy's image from its colour and a frame of depth, (height, width)."""
        depth_m = self._rectifier.depth(frame_m)
        # A wrist camera in the bin is within its least range, and the arm must get out again.
        if np.isfinite(depth_m).mean() < _LEAST_DEPTH and not self._camera.on_wrist:
            raise CameraError(
                "its depth is mostly holes", "check its projector and its 3D settings"
            )
        return self._view.with_depth(image, depth_m, self._cell)

    def for_heightmaps(
        self, frame: Pixels, encoding: str, frame_m: Floats
    ) -> tuple[Pixels, Floats] | None:
        """The colour and the depth that the twin needs, if it does."""
        if not self._mapped:
            return None
        return _as_rgb(self._mapped.colour(frame), encoding), self._mapped.depth(frame_m)

    def _for_heightmaps(self, actual: Camera) -> Rectifier | None:
        return Rectifier(self._mapped_view, self._camera, actual) if self._mapped_view else None


def _as_rgb(image: Pixels, encoding: str) -> Pixels:
    return np.ascontiguousarray(image[..., ::-1]) if encoding.startswith("bgr") else image
