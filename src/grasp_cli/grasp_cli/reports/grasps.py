"""A picture of ranked grasps."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from grasp_cli.reports.pictures import enlarged, labelled
from grasp_core.arrays import Pixels
from grasp_core.collision.heightmap import CELL_M, Heightmap
from grasp_core.tasks.proposals import outline

_TIMES, _DRAWN, _APART_M = 3, 12, 0.02
_BEST, _OTHER = (230, 0, 150), (20, 20, 20)


def draw_grasps(heightmap: Heightmap, grasps: Sequence[Mapping[str, Any]]) -> Pixels:
    """The heightmap, with x down and y to the right. Of grasps at one place only the best shows."""
    picture, drawn = enlarged(heightmap.picture(), _TIMES), list[Any]()
    for rank, grasp in enumerate(grasps, 1):
        pose = np.array(grasp["pose"])
        if len(drawn) < _DRAWN and all(np.linalg.norm(pose[:2, 3] - at) > _APART_M for at in drawn):
            drawn.append(pose[:2, 3])
            lines_m = outline(pose, grasp["opening_m"])[..., :2] - heightmap[:2]
            lines = (lines_m[..., ::-1] * _TIMES / CELL_M).astype(np.int32)
            colour = _BEST if rank == 1 else _OTHER
            cv2.polylines(picture, [*lines], False, colour, 2, cv2.LINE_AA)
            for tip in (lines[0, 0], lines[2, 1]):
                cv2.circle(picture, tip.tolist(), 5, colour, -1, cv2.LINE_AA)
            at = (lines[0, 0] + (7, -7)).tolist()
            cv2.putText(picture, str(rank), at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 2)
    return labelled(picture, "From above: x down, y right. Dots are fingertips; black is unseen.")
