"""A real lens against OpenCV's projection, and the cell file's camera being rewritten."""

import cv2
import numpy as np
import pytest

from grasp_core.cell import DEFAULT_CELL, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.cell_editing import write_camera
from grasp_core.sensors.lens import Rectifier, with_lens
from grasp_core.sensors.observation import View, project

CELL = load_cell()
VIEW = View.of(CELL)
K, D = np.array([[1700, 0, 940], [0, 1710, 630], [0, 0, 1.0]]), [-0.27, 0.3, 0.002, -0.001, 0.1]


@pytest.mark.parametrize("point", [(0.6, -0.19, 0.12), (0.72, 0.19, 0.0), (0.65, 0.0, 0.02)])
def test_a_point_falls_on_the_same_policy_pixel_through_any_lens(point):
    to_camera = np.linalg.inv(CELL.camera.to_base)
    seen = cv2.projectPoints(
        to_camera[None, :3] @ [*point, 1], np.zeros(3), np.zeros(3), K, np.array(D)
    )
    (x, y), (rows, columns) = seen[0].ravel(), np.ogrid[:1200, :1944]
    spot = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 400).astype(np.float32)
    rectifier = Rectifier(VIEW, CELL.camera, with_lens(CELL.camera, K, D))
    colour = rectifier.colour(np.dstack([255 * spot] * 3).round().astype(np.uint8))[..., 0]
    wanted = project(np.array(point), CELL.camera.to_base, VIEW.lens(CELL.camera))
    for image in (colour, rectifier.depth(1 + spot) - 1):
        found = np.average(np.indices((84, 84)).reshape(2, -1), 1, image.ravel())[::-1] + 0.5
        assert found == pytest.approx(wanted, abs=0.05)


def test_a_lens_that_does_not_show_the_policys_view_is_refused():
    with pytest.raises(GraspError, match="more than this camera's lens shows"):
        Rectifier(VIEW, CELL.camera, with_lens(CELL.camera, K * [[3], [3], [1]], []))


@pytest.mark.parametrize("key", ["position_m", "Position_M"])
def test_writing_the_camera_keeps_every_comment_and_each_old_file(tmp_path, key):
    (path := tmp_path / "cell.yaml").write_text(
        text := DEFAULT_CELL.read_text().replace("position_m", key)
    )
    turned = {"rotation": ((0, 1, 0), (1, 0, 0), (0, 0, -1)), "position_m": (0.612345, 1e-06, 1.5)}
    camera = with_lens(CELL.camera.model_copy(update=turned), K * 1.000123, D)
    backups = [write_camera(path, each) for each in (camera, CELL.camera, camera)]
    assert load_cell(path) == CELL.model_copy(update={"camera": camera})
    assert backups[0].read_text() == text and len(set(backups)) == 3
    lines = list(zip(text.splitlines(), path.read_text().splitlines(), strict=True))
    assert all(old.partition("#")[2] == new.partition("#")[2] for old, new in lines)
    assert sum(old != new for old, new in lines) == 9
