"""Videos: the policy's own image, beside an onlooker's view where the scene is known."""

import struct
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np

from grasp_core.arrays import Floats, Pixels
from grasp_core.cell import Cell
from grasp_core.errors import GraspError
from grasp_core.sensors.observation import for_people
from grasp_sim.randomization.looks import Look
from grasp_sim.render.cpu.cameras import Cameras

_HEIGHT, _WIDTH = 336, 448
_WORLD = np.zeros(1, int)


class VideoWriter:
    """Renders the frames of episodes, and encodes them as MP4."""

    def __init__(self, cell: Cell) -> None:
        self._fps, self._rng = 1 / cell.control_period_s, np.random.default_rng(0)
        lens = np.array([560.0, 560.0, _WIDTH / 2, _HEIGHT / 2])
        self._cameras = Cameras(cell, Look(), lens, (_HEIGHT, _WIDTH), detail="fine")
        self._cameras.resample(_WORLD, self._rng)
        x, y = cell.object.area_centre_m
        eye = np.array([x + 0.85 * x + 1.4 * y, y + 0.85 * y - 1.4 * x, cell.table.height_m + 0.6])
        forward = (0.72 * x, 0.72 * y, cell.table.height_m + 0.22) - eye
        right = np.cross(forward, (0, 0, 1))
        axes = np.column_stack([right, np.cross(forward, right), forward])
        self._cameras.appearances["camera"][0, :3] = np.column_stack(
            [axes / np.linalg.norm(axes, axis=0), eye]
        )

    def frame(self, image: Pixels, scene: Floats | None, props: Floats | None) -> Pixels:
        panels = [
            cv2.resize(each, (_HEIGHT, _HEIGHT), interpolation=cv2.INTER_NEAREST)
            for each in for_people(image)
        ]
        if scene is not None and props is not None:
            panels.insert(0, self._cameras.render(_WORLD, scene[None], props[None], self._rng)[0])
        return np.hstack(panels, dtype=np.uint8)

    def write(self, path: Path, frames: Iterable[Pixels]) -> None:
        """Encode frames as H.264, in real time. No frames give no file."""
        frames = iter(frames)
        if (first := next(frames, None)) is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        writer = imageio_ffmpeg.write_frames(
            str(path.resolve()),
            first.shape[1::-1],
            fps=self._fps,
            quality=None,
            output_params=["-preset", "veryfast", "-crf", "26", "-f", "mp4"],
            ffmpeg_log_level="quiet",
        )
        with closing(writer):
            writer.send(None)
            with suppress(OSError):  # ffmpeg has given up, which its file shows
                for frame in chain([first], frames):
                    writer.send(frame)
        if not (path.is_file() and _is_whole_mp4(path.read_bytes())):
            raise GraspError(f"cannot write a video in {path.parent}; is the disk full?")


def _is_whole_mp4(content: bytes) -> bool:
    """Whether it ends with a complete `moov` box. imageio_ffmpeg hides ffmpeg's exit status."""
    at, kind = 0, b""
    while at + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        at += max(size, 8)
    return kind == b"moov" and at == len(content)
