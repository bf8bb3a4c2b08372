"""Checkerboards and ChArUco boards. A board's frame is at its centre, with z into the paper."""

import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Camera
from grasp_core.errors import GraspError, suggest
from grasp_core.sensors.lens import camera_matrix

_DICTIONARIES = {
    name.removeprefix("DICT_").lower(): getattr(cv2.aruco, name)
    for name in dir(cv2.aruco)
    if re.fullmatch(r"DICT_(\dX\d_\d+|ARUCO_ORIGINAL)", name)
}
_FORM = re.compile(
    r"(\d+)[x×](\d+)[:,@](\d+\.?\d*)(?:mm)?(?:[:,](?:dict_)?(\w+)(?:[:,](\d+\.?\d*)(?:mm)?)?)?"
)
_MARKER_SHARE = 0.75
_LEAST_CORNERS = 8
_MOST_ERROR_PX = 2.0  # RMS, in a frame 2000 pixels wide
_SEARCH_PX = 1000  # the width at which a checkerboard is looked for


@dataclass(frozen=True)
class Board:
    """A calibration board's pattern and sizes."""

    squares: tuple[int, int]  # across and down
    square_m: float
    dictionary: str = ""  # of a ChArUco board's markers
    marker_m: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "Board":
        """`9x6:25` is a checkerboard of 25 mm squares; `9x6:25:4x4_50:18` has 18 mm markers."""
        if not (found := _FORM.fullmatch(text.lower().replace(" ", ""))):
            raise GraspError(
                f"a board is COLUMNSxROWS:SQUARE_MM, such as 9x6:25, and a ChArUco board adds "
                f":DICTIONARY:MARKER_MM, such as 9x6:25:4x4_50:18; not '{text}'"
            )
        squares, square_mm, dictionary = (int(found[1]), int(found[2])), float(found[3]), found[4]
        marker_mm = float(found[5] or _MARKER_SHARE * square_mm)
        if not (4 <= min(squares) <= max(squares) <= 40):
            raise GraspError(f"a board has 4 to 40 squares each way, not {text}")
        if not (3 <= square_mm <= 200 and 0 < marker_mm < square_mm):
            raise GraspError(f"{text}: squares are 3 to 200 millimetres, and markers smaller")
        if dictionary and dictionary not in _DICTIONARIES:
            raise GraspError(f"no dictionary '{dictionary}'; {suggest(dictionary, _DICTIONARIES)}")
        if not dictionary and squares[0] == squares[1]:
            raise GraspError(
                "a square checkerboard looks the same a quarter turn round; use another"
            )
        return cls(squares, square_mm / 1000, dictionary or "", marker_mm / 1000)

    def picture(self, square_px: int) -> Pixels:
        """Grey, with a white margin of one square."""
        columns, rows = self.squares
        if self.dictionary:
            size = (columns + 2) * square_px, (rows + 2) * square_px
            return np.asarray(self._charuco[0].generateImage(size, marginSize=square_px), np.uint8)
        white = np.pad(np.indices((rows, columns)).sum(axis=0) % 2, 1, constant_values=1)
        return np.kron(white, np.full((square_px, square_px), 255)).astype(np.uint8)

    def find(self, frame: Pixels, camera: Camera) -> Floats | None:
        """The board in the camera's frame, (4, 4), from an RGB frame; None if it is not found."""
        grey = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)
        if (found := self._markers(grey) if self.dictionary else self._checks(grey)) is None:
            return None
        points, pixels = found[0], found[1].reshape(-1, 2).astype(float)
        lens = camera_matrix(camera), np.array(camera.distortion)
        solved, turn, place = cv2.solvePnP(points, pixels, *lens, flags=cv2.SOLVEPNP_IPPE)
        if not solved or not np.isfinite(place).all():
            return None
        turn, place = cv2.solvePnPRefineLM(points, pixels, *lens, turn, place)
        errors = cv2.projectPoints(points, turn, place, *lens)[0][:, 0] - pixels
        if np.sqrt((errors**2).sum(axis=1).mean()) > _MOST_ERROR_PX * max(camera.width / 2000, 1):
            return None
        pose = np.vstack([np.hstack([cv2.Rodrigues(turn)[0], place]), (0, 0, 0, 1)])
        # Corners in mirrored order give a board that is seen from behind.
        return pose if pose[:3, 2] @ pose[:3, 3] > 0 else pose @ np.diag([1, -1, -1, 1])

    def _checks(self, grey: Pixels) -> tuple[Floats, Floats] | None:
        """People count either squares or inner corners, so the larger reading is tried first."""
        shrink = max(round(grey.shape[1] / _SEARCH_PX), 1)
        small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        for image, factor in ((small, shrink), (grey, 1))[: 1 + (shrink > 1)]:
            for columns, rows in (self.squares, np.subtract(self.squares, 1).tolist()):
                found, corners = cv2.findChessboardCornersSB(image, (columns, rows))
                if found:
                    grid = np.mgrid[:1, :rows, :columns].reshape(3, -1).T[:, ::-1]
                    points = (grid - grid.mean(axis=0)) * self.square_m
                    return points, _sharpened(grey, (corners + 0.5) * factor - 0.5)
        return None

    def _markers(self, grey: Pixels) -> tuple[Floats, Floats] | None:
        for board in self._charuco:
            corners, ids, *_ = cv2.aruco.CharucoDetector(board).detectBoard(grey)
            if (
                ids is not None
                and len(ids) >= _LEAST_CORNERS
                and not board.checkCharucoCornersCollinear(ids)
            ):
                centre = np.array([*board.getChessboardSize(), 0]) * self.square_m / 2
                points = np.array(board.getChessboardCorners())[ids[:, 0]] - centre
                return points, _sharpened(grey, np.asarray(corners), share=0.1)
        return None

    @cached_property
    def _charuco(self) -> list[cv2.aruco.CharucoBoard]:
        """With an even number of rows, boards from before OpenCV 4.6 start with a white square."""
        markers = cv2.aruco.getPredefinedDictionary(_DICTIONARIES[self.dictionary])
        if np.prod(self.squares) // 2 > len(markers.bytesList):
            raise GraspError(f"dictionary {self.dictionary} has too few markers for this board")
        sizes = self.squares, self.square_m, self.marker_m
        boards = [cv2.aruco.CharucoBoard(*sizes, markers) for _ in range(2 - self.squares[1] % 2)]
        for older in boards[1:]:
            older.setLegacyPattern(True)
        return boards


def _sharpened(grey: Pixels, corners: Floats, share: float = 0.3) -> Floats:
    """Corners to a fraction of a pixel, each from a window of that share of a square either way."""
    square_px = np.linalg.norm(np.diff(corners[:, 0], axis=0), axis=1).min()
    reach, until = max(round(share * square_px), 2), (cv2.TERM_CRITERIA_COUNT, 20, 0.0)
    return np.asarray(
        cv2.cornerSubPix(grey, corners.astype(np.float32), (reach, reach), (-1, -1), until)
    )
