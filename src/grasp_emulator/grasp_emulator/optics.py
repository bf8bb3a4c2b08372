"""What the emulated camera adds at full resolution: a calibration board, and its lens's flaws."""

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.calibration.boards import Board
from grasp_core.cell import Camera, Cell
from grasp_core.robot.kinematics import heading, pointing_down, tool_pose
from grasp_core.sensors.lens import camera_matrix

_SQUARE_PX = 96
_OUT_M, _UP_M = 0.14, 0.15  # from the grip point, toward the camera and upward
_INK, _PAPER = 30, 215


class MountedBoard:
    """A calibration board on the flange, or for a wrist camera on the pick area's centre.

    On the flange it is on a bracket that faces the camera at home, so that nothing hides it.
    """

    def __init__(self, board: Board, cell: Cell) -> None:
        self._cell, self._camera, camera = cell, cell.camera, cell.camera_pose(cell.home)
        grey = _INK + board.picture(_SQUARE_PX) * np.float32((_PAPER - _INK) / 255)
        self._picture = cv2.cvtColor(
            cv2.GaussianBlur(grey, (0, 0), 1.5).astype(np.uint8), cv2.COLOR_GRAY2RGBA
        )
        size, metres = np.array(grey.shape[::-1]), board.square_m / _SQUARE_PX
        self._corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]]) * [*size[:, None], [1]]
        x, y = -metres * (size - 1) / 2
        from_pixels = np.array([[metres, 0, x], [0, metres, y], [0, 0, 0], [0, 0, 1]])
        if cell.camera.on_wrist:
            pose = pointing_down(float(heading(camera)))
            pose[:3, 3] = *cell.object.area_centre_m, cell.floor_height_m
        else:
            pose, way = camera.copy(), -camera[:3, 2] * (1, 1, 0)
            pose[:3, 3] = tool_pose(cell.home, cell.limits().chain)[:3, 3] + (0, 0, _UP_M)
            pose[:3, 3] += _OUT_M * way / max(np.linalg.norm(way), 0.01)
        self._on_holder = np.linalg.inv(self._holder(cell.home)) @ pose @ from_pixels

    def _holder(self, joints: Floats) -> Floats:
        """The pose of what the board is fixed to."""
        return np.eye(4) if self._camera.on_wrist else tool_pose(joints, self._cell.robot.to_flange)

    def paint(self, frame: Pixels, joints: Floats, camera_to_base: Floats) -> None:
        """Into an RGBA frame of an ideal lens, whose true pose is `camera_to_base`."""
        seen = np.linalg.inv(camera_to_base) @ self._holder(joints) @ self._on_holder
        warp = camera_matrix(self._camera) @ seen[:3]
        corners = warp @ self._corners
        if np.linalg.det(warp) <= 0 or (corners[2] < 0.05).any():
            return
        pixels = (corners[:2] / corners[2]).T.clip(0, frame.shape[1::-1]).astype(int)
        (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
        if (part := frame[top:bottom, left:right]).size:
            warp = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ warp
            options = {"flags": cv2.INTER_LINEAR, "borderMode": cv2.BORDER_TRANSPARENT}
            cv2.warpPerspective(self._picture, warp, part.shape[1::-1], part, **options)  # type: ignore[call-overload]


class Distortion:
    """The lens distortion of a cell's camera, applied to ideal frames."""

    def __init__(self, camera: Camera) -> None:
        matrix, size = camera_matrix(camera), (camera.width, camera.height)
        self._places = cv2.initInverseRectificationMap(
            matrix, np.array(camera.distortion), np.eye(3), matrix, size, cv2.CV_16SC2
        )

    def apply(self, frame: Pixels | Floats) -> None:
        """In place. Depth is not blended, which would spread its holes."""
        blending = cv2.INTER_LINEAR if frame.ndim == 3 else cv2.INTER_NEAREST
        cv2.remap(frame.copy(), *self._places, blending, frame, cv2.BORDER_REPLICATE)
