"""`grasp plan`, on boxes whose places are known."""

import json
import re

import numpy as np
import pytest
import trimesh
from PIL import Image
from pypcd4 import PointCloud

from grasp_cli.main import main
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.files.depth import read_cloud, read_depth
from grasp_core.files.images import read_mask
from grasp_core.robot.kinematics import displace, rotation
from grasp_core.sensors.observation import full_lens

POSE = displace(np.diag([1.0, -1, -1, 1]), np.array([0.0, 0.15, 0.8, -0.2, 0, 0]))
LENS, SHAPE = np.array([600.0, 600, 320, 240]), (480, 640)
TABLE = (-1, -1, -1), (2, 1, 0)
ROD, CUBE = ((-0.1, -0.01, 0), (0.0, 0.01, 0.03)), ((0.06, 0.04, 0), (0.1, 0.08, 0.04))
WHERE = ["--region", "-0.15,-0.15,0.15,0.15", "--floor", "0"]
DEPTH = ["--intrinsics", "600,600,319.5,239.5", "--camera-pose", "pose.txt", *WHERE]

DEPTH_M = np.array([[0.8, 0.75, np.nan], [0.7, 0.65, 0.6]])
DEPTH_MM = np.uint16([[800, 750, 0], [700, 650, 600]])
POINTS = np.array([[0.125, -0.25, 0.75], [0.25, 0.5, 1.0]])
ROWS = b"0.125 -0.25 0.75\nnan nan nan\n0.25 0.5 1\n"
ORGANISED = np.insert(POINTS, 1, np.nan, axis=0)[None]
PACKED = ORGANISED.astype("<f4").tobytes()
PLY = b"ply\nformat %s 1.0\nelement vertex 3\n" + b"property float %b\n" * 3 + b"end_header\n"
TEXT_PLY, BINARY_PLY = (PLY % (f, b"x", b"y", b"z") for f in (b"ascii", b"binary_little_endian"))
PCD = b"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nPOINTS 3\nDATA "
PCL_END = b"element face 0\nelement camera 1\nproperty float view_px\nend_header"


@pytest.fixture
def files(tmp_path, monkeypatch, depth_of_boxes):
    monkeypatch.chdir(tmp_path)
    depth_m = depth_of_boxes([TABLE, ROD, CUBE], POSE, LENS, SHAPE)
    np.save("depth.npy", depth_m)
    np.savetxt("pose.txt", POSE)
    Image.fromarray(np.rint(1000 * depth_m).astype(np.uint16)).save("depth.png")
    rows, columns = np.indices(SHAPE) + 0.5
    points = (
        np.dstack([(columns - 320) / 600, (rows - 240) / 600, 1 + 0 * rows]) * depth_m[..., None]
    )
    np.save("cloud.npy", points.reshape(-1, 3) @ POSE[:3, :3].T + POSE[:3, 3])
    trimesh.PointCloud(points.reshape(-1, 3)).export("cloud.ply")
    PointCloud.from_xyz_points(points.reshape(-1, 3)).save("cloud.pcd")
    Image.fromarray(np.uint8(255 * (columns > 350))).save("mask.png")


def grasps(capsys, *words):
    assert main(["plan", *words, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert Image.open(found["picture"]).width > 100
    return found["grasps"]


@pytest.mark.parametrize(
    "source",
    [
        ["--depth", "depth.npy", *DEPTH],
        ["--depth", "depth.png", *DEPTH],
        ["--cloud", "cloud.npy", *WHERE],
        ["--cloud", "cloud.ply", "--camera-pose", "pose.txt", *WHERE],
        ["--cloud", "cloud.pcd", "--camera-pose", "pose.txt", *WHERE],
    ],
)
@pytest.mark.usefixtures("files")
def test_grasps_have_a_box_between_fingers_that_touch_nothing(source, capsys, in_true_boxes):
    found = grasps(capsys, *source)
    scores = [each["score"] for each in found]
    assert len(found) > 5 and scores == sorted(scores, reverse=True) and scores[0] > 0.5
    # A pad is 22 mm wide, 6 mm thick and 37 mm long.
    pad = np.mgrid[-0.011:0.011:5j, 0:0.006:2j, -0.037:0:8j].reshape(3, -1).T
    for each in found:
        pose, half_m = np.array(each["pose"]), each["opening_m"] / 2
        pads = np.vstack([(pad + np.array([0, half_m, 0])) * (1, side, 1) for side in (1, -1)])
        assert not in_true_boxes(pads @ pose[:3, :3].T + pose[:3, 3], [TABLE, ROD, CUBE]).any()
    for each in found[:5]:
        pose = np.array(each["pose"])
        assert in_true_boxes(pose[None, :3, 3], [ROD, CUBE])[0] and pose[2, 2] < -0.85


@pytest.mark.usefixtures("files")
def test_a_mask_names_what_to_take_and_a_bare_tilted_table_gives_nothing(capsys, depth_of_boxes):
    found = grasps(capsys, "--depth", "depth.npy", *DEPTH, "--mask", "mask.png")
    assert found and all(each["pose"][0][3] > 0.05 for each in found)
    noise = np.random.default_rng(0).normal(0, 0.001, SHAPE)
    np.save("bare.npy", depth_of_boxes([TABLE], rotation(0.04, 0, 0) @ POSE, LENS, SHAPE) + noise)
    assert grasps(capsys, "--depth", "bare.npy", *DEPTH, "--picture", "bare.png") == []


@pytest.mark.usefixtures("files")
def test_a_cell_supplies_the_rest_and_act_plans_too(capsys, depth_of_boxes):
    camera, cube = load_cell("euro-box").camera, ((0.58, 0.03, 0), (0.62, 0.07, 0.04))
    floor = (-1, -1, -1), (2, 1, 0.003)
    np.save(
        "full.npy", depth_of_boxes([floor, cube], camera.to_base, full_lens(camera), (1200, 1944))
    )
    Image.new("RGB", (1944, 1200), "tan").save("photo.png")
    best = grasps(capsys, "--cell", "euro-box", "--depth", "full.npy")[0]
    assert np.array(best["pose"])[:2, 3] == pytest.approx((0.6, 0.05), abs=0.015)
    assert (
        main(["act", "bin", "--image", "photo.png", "--depth", "full.npy", "--picture=a.png"]) == 0
    )
    assert main(["act", "bin", "--image", "photo.png"]) == 1
    assert "needs --depth" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (DEPTH, "either --depth or --cloud"),
        (["--depth", "depth.npy", *WHERE], "give --camera-pose"),
        (["--depth", "mask.png", *DEPTH], "not a 16-bit"),
        (["--depth", "pose.txt", *DEPTH], "not a whole image"),
        (["--depth", "cloud.npy", *DEPTH], "3×307200 pixels of cloud.npy"),
        (["--depth", "mm.npy", *DEPTH], "not in metres"),
        (["--depth", "depth.npy", *DEPTH, "--intrinsics", "600,600"], "four numbers"),
        (["--depth", "depth.npy", *DEPTH, "--floor", "0.1"], "a floor at"),
        (["--depth", "depth.npy", *DEPTH, "--region=5,5,5.2,5.2"], "region"),
        (["--depth", "depth.npy", "--cell", "euro-box"], "give its --intrinsics"),
        (["--depth", "depth.npy", *DEPTH, "--policy", "lift"], "moves in steps"),
        (["--depth", "depth.npy", *DEPTH, "--camera-pose", "mm.txt"], "mm.txt is not in metres"),
        (["--depth", "depth.npy", *DEPTH, "--intrinsics", "900,900,960,540"], "outside the 640"),
        (["--cloud", "cloud.ply", *WHERE], "a floor at .*camera's pose"),
        (["--cloud", "opengl.npy", "--camera-pose", "pose.txt", *WHERE], "behind the camera"),
    ],
)
@pytest.mark.usefixtures("files")
def test_bad_input_is_named(words, cause, capsys):
    np.save("mm.npy", 1000 * np.load("depth.npy"))
    np.save("opengl.npy", POINTS * (1, -1, -1))
    np.savetxt("mm.txt", displace(POSE, np.array([0.0, 150, 800, 0, 0, 0])))
    assert main(["plan", *words]) == 1
    assert re.search(cause, capsys.readouterr().err)


def saved(path, content):
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".npy":
        np.save(path, content)
    else:
        Image.fromarray(content).save(path)
    return path


def short(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("channel.npy", DEPTH_M[..., None]),
        ("mm.npy", DEPTH_MM),
        ("far holes.npy", np.nan_to_num(DEPTH_M, nan=1e300)),
        ("white holes.png", np.where(DEPTH_MM, DEPTH_MM, np.uint16(65535))),
        ("metres.tif", np.float32(DEPTH_M)),
    ],
    ids=short,
)
def test_depth_saved_another_way_is_the_same(tmp_path, name, content):
    np.testing.assert_allclose(read_depth(saved(tmp_path / name, content)), DEPTH_M, 1e-6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("organised.npy", ORGANISED),
        ("fields.npy", np.rec.fromarrays(POINTS.T, names="x,y,z")),
        ("windows.PLY", b"\xef\xbb\xbf" + (TEXT_PLY + b"\n" + ROWS).replace(b"\n", b"\r\n")),
        ("pcl.ply", BINARY_PLY.replace(b"end_header", PCL_END) + PACKED + bytes(4)),
        ("big.ply", BINARY_PLY.replace(b"little", b"big") + ORGANISED.astype(">f4").tobytes()),
        ("tabs.pcd", b"# 20 \xb0C\n" + PCD + b"ascii\n" + ROWS.replace(b" ", b"\t ")),
        ("padded.pcd", PCD + b"binary\n" + PACKED + bytes(99)),
    ],
    ids=short,
)
def test_a_cloud_saved_another_way_is_the_same(tmp_path, name, content):
    np.testing.assert_array_equal(read_cloud(saved(tmp_path / name, content)), POINTS)


@pytest.mark.parametrize(
    ("name", "colours"),
    [
        ("labels.png", np.uint16([0, 1])),
        ("bits.png", np.array([False, True])),
        ("cut out.png", np.uint8([(255, 255, 255, 0), (0, 0, 1, 255)])),
        ("lossy.jpg", np.uint8([0, 255])),
    ],
    ids=short,
)
def test_a_mask_saved_another_way_is_the_same(tmp_path, name, colours):
    disc = np.hypot(*np.indices((32, 32)) - 15) < 9
    assert (read_mask(saved(tmp_path / name, colours[1 * disc])) == disc).all()


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (read_depth, "a.npy", b"", "is empty"),
        (read_depth, "a.npy", b"0.8 0.7\n", "saved by np.save"),
        (read_depth, "a.npy", DEPTH_M / 1000, "not in metres"),
        (read_depth, "a.npy", -DEPTH_M, "negative"),
        (read_depth, "a.png", DEPTH_MM // 500, "not in millimetres"),
        (read_cloud, "a.ply", TEXT_PLY + ROWS[:17], "1 of its 3 points"),
        (read_cloud, "a.ply", TEXT_PLY + ROWS.replace(b".", b","), "decimal points.*0,125"),
        (read_cloud, "a.ply", TEXT_PLY.replace(b"x 3", b"x 16000001"), "16 million"),
        (read_cloud, "a.ply", ROWS, "no PLY header"),
        (read_cloud, "a.pcd", PCD + b"binary\n" + PACKED[:24], "2 of its 3 points"),
        (read_cloud, "a.pcd", PCD.replace(b"z", b"w") + b"ascii\n" + ROWS, "needs x, y and z"),
        (read_mask, "a.png", np.zeros((4, 4), np.uint8), "all black"),
    ],
    ids=short,
)
def test_a_bad_file_is_named(tmp_path, read, name, content, cause):
    with pytest.raises(GraspError, match=f"{name}.*{cause}"):
        read(saved(tmp_path / name, content))
