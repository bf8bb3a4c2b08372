import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.policy_card import load_card
from grasp_core.sensors.camera_info import CameraInfo
from grasp_core.sensors.lens import CameraError
from grasp_core.sensors.observation import HEIGHT_STEP_M, LOWEST_HEIGHT_M, full_lens, rays
from zivid_bridge.frames import Frames

CELL, CARD = load_cell(), load_card("lift")


def test_a_stream_may_be_bgr_and_the_zivid_may_not():
    camera = CELL.camera.model_copy(update={"stream_topic": "/image"})
    frames = Frames(CELL.model_copy(update={"camera": camera}), CARD)
    frames.check_format(1944, 1200, "bgr8")
    assert (
        frames.reduce(np.full((1200, 1944, 3), (10, 20, 200), np.uint8), "bgr8") == (200, 20, 10)
    ).all()
    with pytest.raises(CameraError, match="rgba8"):
        Frames(CELL, CARD).check_format(1944, 1200, "bgr8")


def test_depth_becomes_height_over_the_table_and_holes_stay_holes():
    down = -rays(CELL.camera.to_base, full_lens(CELL.camera), (1200, 1944))[2]
    frame_m = np.float32(CELL.camera.position_m[2] - 0.03) / down  # a plane 3 cm over the table
    frame_m[::3, ::2], frame_m[: CARD.view.top + CARD.view.side // 4] = np.nan, np.nan
    frames, colour = Frames(CELL, CARD), np.zeros((84, 84, 3), np.uint8)
    steps = frames.add_depth(colour, frame_m)[..., 3]
    assert not steps[:21].any()
    assert (steps[21:] - 1.0) * HEIGHT_STEP_M + LOWEST_HEIGHT_M == pytest.approx(0.03, abs=0.001)
    with pytest.raises(CameraError, match="mostly holes"):
        frames.add_depth(colour, frame_m * np.nan)


def test_the_crop_follows_camera_info():
    frames, rng = Frames(CELL, CARD), np.random.default_rng(0)
    frame = rng.integers(255, size=(25, 41, 3), dtype=np.uint8).repeat(48, 0).repeat(48, 1)
    stated, camera = frames.reduce(frame[:, :1944], "rgb8"), CELL.camera
    uncalibrated = CameraInfo(0, 0, "", (), (0.0,) * 9, (0.0,) * 9, (0.0,) * 12)
    frames.follow_info(uncalibrated)
    assert not frames.info_problem and not frames.described
    shifted = [camera.fx, 0, camera.cx - 24, 0, camera.fy, camera.cy, 0, 0, 1]
    info = uncalibrated._replace(width=1944, height=1200, distortion_model="plumb_bob", k=shifted)
    frames.follow_info(info)
    assert np.abs(frames.reduce(frame[:, 24:], "rgb8") - stated.astype(int)).mean() < 2
    frames.follow_info(info._replace(distortion_model="equidistant", d=(0.1,) * 4))
    with pytest.raises(CameraError, match="equidistant"):
        frames.reduce(frame[:, :1944], "rgb8")
