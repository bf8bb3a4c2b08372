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
from grasp_core.robot.kinematics import displace, rotation
from grasp_core.sensors.observation import full_lens

POSE = displace(np.diag([1.0, -1, -1, 1]), np.array([0.0, 0.15, 0.8, -0.2, 0, 0]))
LENS, SHAPE = np.array([600.0, 600, 320, 240]), (480, 640)
TABLE = (-1, -1, -1), (2, 1, 0)
ROD, CUBE = ((-0.1, -0.01, 0), (0.0, 0.01, 0.03)), ((0.06, 0.04, 0), (0.1, 0.08, 0.04))
WHERE = ["--region", "-0.15,-0.15,0.15,0.15", "--floor", "0"]
DEPTH = ["--intrinsics", "600,600,319.5,239.5", "--camera-pose", "pose.txt", *WHERE]


@pytest.fixture(autouse=True)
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


def test_a_mask_names_what_to_take_and_a_bare_tilted_table_gives_nothing(capsys, depth_of_boxes):
    found = grasps(capsys, "--depth", "depth.npy", *DEPTH, "--mask", "mask.png")
    assert found and all(each["pose"][0][3] > 0.05 for each in found)
    noise = np.random.default_rng(0).normal(0, 0.001, SHAPE)
    np.save("bare.npy", depth_of_boxes([TABLE], rotation(0.04, 0, 0) @ POSE, LENS, SHAPE) + noise)
    assert grasps(capsys, "--depth", "bare.npy", *DEPTH, "--picture", "bare.png") == []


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
        (["--depth", "pose.txt", *DEPTH], "is not a depth image"),
        (["--depth", "cloud.npy", *DEPTH], "look at the region|nothing of the region|shape"),
        (["--depth", "mm.npy", *DEPTH], "not in metres"),
        (["--depth", "depth.npy", *DEPTH, "--intrinsics", "600,600"], "four numbers"),
        (["--depth", "depth.npy", *DEPTH, "--floor", "0.1"], "a floor at"),
        (["--depth", "depth.npy", *DEPTH, "--region=5,5,5.2,5.2"], "region"),
        (["--depth", "depth.npy", "--cell", "euro-box"], "give its --intrinsics"),
        (["--depth", "depth.npy", *DEPTH, "--policy", "lift"], "moves in steps"),
    ],
)
def test_bad_input_is_named(words, cause, capsys):
    np.save("mm.npy", 1000 * np.load("depth.npy"))
    assert main(["plan", *words]) == 1
    assert re.search(cause, capsys.readouterr().err)
