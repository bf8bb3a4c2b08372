import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.observation import View
from zivid_bridge.frames import BadFrameError, Frames

CELL = load_cell()


def test_a_stream_may_be_bgr_and_the_zivid_may_not():
    camera = CELL.camera.model_copy(update={"stream_topic": "/image"})
    frames = Frames(CELL.model_copy(update={"camera": camera}), View.of(CELL))
    frames.check_format(1944, 1200, "bgr8")
    assert (
        frames.reduce(np.full((1200, 1944, 3), (10, 20, 200), np.uint8), "bgr8") == (200, 20, 10)
    ).all()
    with pytest.raises(BadFrameError, match="rgba8"):
        Frames(CELL, View.of(CELL)).check_format(1944, 1200, "bgr8")
