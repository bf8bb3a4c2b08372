"""camera_info against frames that are made the way a driver and image_proc make them."""

import cv2
import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.sensors.camera_info import CameraInfo, described_camera, is_rectified
from grasp_core.sensors.lens import CameraError, camera_matrix

SIZE = 848, 480
K = np.array([[610, 0, 430], [0, 612, 236], [0, 0, 1.0]])
D = np.array([-0.2, 0.08, 0.002, -0.001, 0.0])
P = cv2.getOptimalNewCameraMatrix(K, D, SIZE, 0)[0]
INFO = CameraInfo(
    *SIZE,
    "plumb_bob",
    d=tuple(D),
    k=tuple(K.ravel()),
    r=tuple(np.eye(3).ravel()),
    p=tuple(np.column_stack([P, np.zeros(3)]).ravel()),
)
WINDOW = 104, 40, 640, 400


def camera(topic, width=848, height=480, **changes):
    changes |= {"stream_topic": topic, "width": width, "height": height}
    return load_cell().camera.model_copy(update=changes)


def pixel(point, matrix, distortion):
    still = np.zeros(3)
    return cv2.projectPoints(np.array([point]), still, still, matrix, np.array(distortion))[0][0, 0]


@pytest.mark.parametrize("point", [(-0.35, 0.2, 1.0), (0.3, -0.15, 0.9)])
@pytest.mark.parametrize("topic", ["/cam/image_raw", "/cam/image_rect_color"])
@pytest.mark.parametrize("binning", [(0, 0), (2, 2), (4, 1)])
@pytest.mark.parametrize("roi", [(0, 0, 0, 0), WINDOW])
def test_a_point_is_where_the_described_lens_puts_it(point, topic, binning, roi):
    (x, y), (rows, columns) = pixel(point, K, D), np.ogrid[: SIZE[1], : SIZE[0]]
    frame = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 30).astype(np.float32)
    if "rect" in topic:
        frame = cv2.undistort(frame, K, D, None, P)
    if any(roi):
        frame = frame[roi[1] : roi[1] + roi[3], roi[0] : roi[0] + roi[2]]
    across, down = (max(each, 1) for each in binning)
    frame = frame.reshape(len(frame) // down, down, -1, across).mean(axis=(1, 3))
    found = np.average(np.indices(frame.shape).reshape(2, -1), 1, frame.ravel())[::-1]

    info = INFO._replace(binning=binning, roi=roi)
    lens = described_camera(camera(topic, *frame.shape[::-1]), info)
    assert pixel(point, camera_matrix(lens), lens.distortion) == pytest.approx(found, abs=0.05)


@pytest.mark.parametrize(
    ("topic", "rectified"),
    [
        ("", False),
        ("/camera/camera/color/image_raw", False),
        ("/camera/image_color", False),
        ("/direct/image", False),
        ("/zed/rgb_raw/image_raw_color", False),
        ("/camera/image_rect", True),
        ("/camera/image_rect_color", True),
        ("/zed/rgb/color/rect/image", True),
        ("/camera/color/image_rect_raw", None),
        ("/camera/rgb", None),
    ],
)
def test_a_topics_name_says_whether_it_is_rectified(topic, rectified):
    assert is_rectified(topic) is rectified


def test_an_unclear_name_is_refused_only_where_it_matters():
    topic = "/camera/color/image_rect_raw"
    with pytest.raises(CameraError, match="does not say whether"):
        described_camera(camera(topic), INFO)
    ideal = INFO._replace(d=(), p=tuple(np.column_stack([K, np.zeros(3)]).ravel()))
    assert described_camera(camera(topic), ideal).fx == 610
    stated = camera(topic, fx=610, fy=612, cx=430, cy=236, distortion=tuple(D))
    assert described_camera(stated, INFO) == stated


TURNED = tuple(cv2.Rodrigues(np.array([0, 0.02, 0]))[0].ravel())


@pytest.mark.parametrize(
    ("name", "size", "changes", "words"),
    [
        ("image_raw", (640, 480), {}, "for frames of 848×480, and the cell file says 640×480"),
        ("image_raw", SIZE, {"binning": (2, 2)}, "for frames of 424×240"),
        ("image_raw", SIZE, {"width": 0, "height": 0}, "for frames of 0×0"),
        ("image_raw", (640, 400), {"roi": (300, 0, 640, 400)}, "leaves its 848×480 sensor"),
        ("image_raw", SIZE, {"d": (np.nan,) * 5}, "not numbers"),
        ("image_raw", SIZE, {"d": (0.1,) * 8}, "8 values in d"),
        ("image_raw", SIZE, {"distortion_model": "equidistant", "d": ()}, "'equidistant'"),
        ("image_raw", SIZE, {"k": tuple(K.T.ravel())}, "no usable camera matrix"),
        ("image_rect", SIZE, {"p": (0.0,) * 12}, "has no p"),
        ("image_rect", SIZE, {"r": TURNED}, "stereo pair"),
        ("image_rect", SIZE, {"p": (*INFO.p[:3], -40.0, *INFO.p[4:])}, "stereo pair"),
        ("image_rect", (640, 400), {"roi": WINDOW, "do_rectify": True}, "rectified roi"),
    ],
)
def test_a_contradiction_is_refused(name, size, changes, words):
    with pytest.raises(CameraError, match=words):
        described_camera(camera(f"/cam/{name}", *size), INFO._replace(**changes))


def test_a_rectified_fisheye_is_a_pinhole():
    info = INFO._replace(distortion_model="equidistant", d=(0.1,) * 4)
    lens = described_camera(camera("/cam/image_rect"), info)
    assert camera_matrix(lens) == pytest.approx(P) and not any(lens.distortion)
