"""`grasp calibrate` and `grasp align` on files, with a camera that is not where its cell says."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from grasp_cli.main import main
from grasp_core.calibration.boards import Board
from grasp_core.calibration.hand_eye import apart
from grasp_core.calibration.poses import write_poses
from grasp_core.calibration.tour import plan_tour
from grasp_core.cell import DEFAULT_CELL, find_cell, load_cell
from grasp_core.robot.kinematics import displace, solve, solve_along_line, tool_pose
from grasp_core.sensors.observation import full_lens, project
from grasp_emulator.optics import MountedBoard
from grasp_sim.randomization.looks import load_look
from grasp_sim.render.cameras import make_cameras

CELL = load_cell()
TOOL = CELL.limits().chain


def moved(*change):
    pose = displace(CELL.camera.to_base, np.array(change, float))
    place = {"position_m": tuple(pose[:3, 3]), "rotation": tuple(map(tuple, pose[:3, :3]))}
    return CELL.model_copy(update={"camera": CELL.camera.model_copy(update=place)})


ACTUAL = moved(0.04, -0.08, 0.045, 0.05, 0.06, -0.11)


@pytest.fixture
def grasp(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        failed, said = main([*line.split(), "--json"]), capsys.readouterr()
        return said.err if failed else json.loads(said.out)

    return run


def photograph(folder, board, count):
    """Returns the grip points, which serve as well as flanges."""
    folder.mkdir()
    mounted, poses = MountedBoard(Board.parse(board), ACTUAL), plan_tour(CELL)[:: 20 // count]
    for number, pose in enumerate(poses, 5):
        frame = np.full((1200, 1944, 4), 120, np.uint8)
        mounted.paint(frame, solve(CELL.home, pose, TOOL)[0], ACTUAL.camera.to_base)
        Image.fromarray(frame[..., 0]).save(folder / f"Image_{number}.BMP")
    return poses


def assert_found(metrics):
    errors = apart(np.array(metrics["camera_to_base"]), ACTUAL.camera.to_base)
    assert (errors < (0.002, np.radians(0.2))).all()


def test_pose_files_to_the_cell_file(grasp, tmp_path):
    flanges = plan_tour(CELL)
    boards = np.linalg.inv(ACTUAL.camera.to_base) @ flanges
    boards[7, 0, 3] += 0.03
    for name, poses in (("robot", flanges), ("board", boards)):
        angles = Rotation.from_matrix(poses[:, :3, :3]).as_euler("ZYX", degrees=True)
        np.savetxt(name, np.hstack([1000 * poses[:, :3, 3], angles]), "%.2f")
    shutil.copy(DEFAULT_CELL, "mine.yaml")
    line = "calibrate --robot-poses robot --board-poses board --format kuka --cell mine.yaml"
    metrics = grasp(line)
    assert_found(metrics)
    assert metrics["dropped"] == [7] and metrics["residuals"][7]["mm"] == pytest.approx(30, abs=0.1)
    assert metrics["moved_mm"] == pytest.approx(100, abs=0.5) and not metrics["policy_fits"]
    assert load_cell("mine.yaml") == CELL and Image.open(metrics["picture"]).width > 500
    assert load_cell(grasp(f"{line} --write")["backup"]) == CELL
    assert load_cell("mine.yaml").camera.to_base == pytest.approx(ACTUAL.camera.to_base, abs=2e-4)


def test_a_wrist_cameras_tour_to_the_cell_file(grasp, tmp_path):
    shutil.copy(find_cell("ur5e-wrist"), "mine.yaml")
    cell = load_cell("mine.yaml")
    truth = displace(cell.camera.to_mount, np.array([0.012, -0.008, 0.01, 0.03, -0.02, 0.04]))
    place = {"position_m": tuple(truth[:3, 3]), "rotation": tuple(map(tuple, truth[:3, :3]))}
    actual = cell.model_copy(update={"camera": cell.camera.model_copy(update=place)})
    board, flanges = MountedBoard(Board.parse("9x6:25"), actual), []
    (tmp_path / "shots").mkdir()
    for number, pose in enumerate(plan_tour(cell)[::2]):
        joints = solve_along_line(cell.home, pose, cell.robot.to_grip_point)[0]
        frame = np.full((720, 1280, 4), 120, np.uint8)
        board.paint(frame, joints, actual.camera_pose(joints))
        Image.fromarray(frame[..., 0]).save(f"shots/{number}.bmp")
        flanges.append(tool_pose(joints, cell.robot.to_flange))
    write_poses(tmp_path / "shots" / "poses.txt", np.array(flanges))
    shutil.copy("mine.yaml", "shots/cell.yaml")  # as a tour leaves it

    line = "calibrate --images shots --board 9x6:25 --format quat --write"
    metrics, written = grasp(f"{line} --cell mine.yaml"), load_cell("mine.yaml").camera
    assert written.on_wrist and metrics["policy_fits"] and not metrics["board_not_found"]
    assert (apart(written.to_mount, truth) < (0.002, np.radians(0.2))).all()
    assert np.array(metrics["board_to_base"])[2, 3] == pytest.approx(0.003, abs=0.002)
    shutil.copy(DEFAULT_CELL, "fixed.yaml")
    assert "camera.mount: wrist" in grasp(f"{line} --eye-in-hand --cell fixed.yaml")
    np.save("depth.npy", np.full((720, 1280), 0.5))
    assert "give --camera-pose" in grasp("plan --cell mine.yaml --depth depth.npy")


def test_a_tray_cell_is_checked_against_the_bin_policy(grasp, tmp_path):
    cell, flanges = DEFAULT_CELL.with_name("bin_cell.yaml"), plan_tour(CELL)
    write_poses(tmp_path / "robot", flanges)
    write_poses(tmp_path / "board", np.linalg.inv(load_cell(cell).camera.to_base) @ flanges)
    metrics = grasp(
        f"calibrate --robot-poses robot --board-poses board --format quat --cell {cell}"
    )
    assert metrics["policy"] == "bin" and metrics["policy_fits"]


def test_checkerboard_images_with_a_pose_file_each(grasp, tmp_path):
    for number, pose in enumerate(photograph(tmp_path / "in", "9x7:25", 10), 5):
        np.savetxt(f"in/pose{number:03}.txt", pose)
    Image.new("L", (1944, 1200)).save("in/Image_6.BMP")
    metrics = grasp("calibrate --images in --board 8x6:25 --format matrix")
    assert_found(metrics)
    assert metrics["dropped"] == metrics["board_not_found"] == [1]


def test_charuco_images_with_one_pose_file(grasp, tmp_path):
    write_poses(tmp_path / "all.csv", photograph(tmp_path / "in", "8x6:30:4x4_50", 10))
    line = "calibrate --images in --robot-poses all.csv --format quat --board 8x6:{}:DICT_4X4_50"
    assert_found(grasp(line.format(30)))
    assert "the true squares are 1.2" in grasp(line.format(25))


@pytest.mark.parametrize("change", [(0, 0, 0, 0, 0, 0), (0, 0.03, 0.02, 0, 0.02, 0.03)])
def test_align_measures_how_far_another_renderers_robot_lies(grasp, change):
    actual, joints = moved(*change), np.array([0.1, 0.8, 0, -1.35, 0, 1.0, 0.5])
    lens, world, rng = full_lens(CELL.camera), np.zeros(1, int), np.random.default_rng(0)
    cameras = make_cameras("bullet", actual, load_look("exam-wood"), lens / 3, (400, 648))
    cameras.resample(world, rng)
    cameras.appearances["camera"] = actual.camera.to_base
    scene = np.array([[*joints, 0.085, 0.65, -0.1, 0.02, 1, 0, 0, 0]])
    Image.fromarray(cameras.render(world, scene, np.full((1, 3), 0.02), rng)[0]).save("photo.png")
    metrics = grasp(f"align --image photo.png --joints {','.join(map(str, joints))}")
    wrist = tool_pose(joints, CELL.robot.arm.chain(np.eye(4)))[:3, 3]
    truth = np.subtract(*(project(wrist, cell.camera.to_base, lens) for cell in (CELL, actual)))
    assert metrics["apart_px"] == pytest.approx(np.linalg.norm(truth), rel=0.15, abs=3)
    assert metrics["agrees"] == (not any(change))
    Image.open("photo.png").crop((0, 300, 162, 400)).resize((648, 400)).save("table.png")
    assert grasp("align --image table.png --joints 0,0.88,0,-1.3,0,0.9,0")["apart_mm"] is None
