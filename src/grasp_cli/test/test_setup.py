"""`grasp setup` with no graph: its measurements, its first motions, and its folder."""

import io
import re
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from grasp_cli.main import main
from grasp_core.calibration.tour import plan_tour
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import rotation, solve_along_line, tool_pose
from grasp_core.sensors.observation import full_lens, rays
from grasp_core.setup import scene
from grasp_core.setup.devices import interview
from grasp_core.setup.folder import Start
from grasp_core.setup.measurement import measure_cell
from grasp_core.setup.random_cell import random_cell
from grasp_core.setup.scans import Cloud, Scan
from grasp_core.setup.survey import plan_scans, plan_wrist_tour, survey_cell
from grasp_core.setup.tool import tool_by_touch
from grasp_description.surfaces import body_of
from grasp_experiments import guided_setup
from grasp_sim.randomization.looks import Look
from grasp_sim.render.cameras import make_cameras
from grasp_sim.world.scene import make_scenes

WORLD = np.zeros(1, int)
BOX = load_cell("euro-box")


def draft_of(**answers):
    return interview(lambda question: answers.get(question.key, question.default))[1]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_graph(monkeypatch):
    monkeypatch.setattr(guided_setup, "open_frame_grabber", lambda *_, **__: pytest.fail("a graph"))


def cloud_of(boxes, depth_of_boxes, yaw_rad=0.0):
    """Boxes that are turned about the base's axis, from the shipped camera over the Euro box."""
    pose, lens, shape = BOX.camera.to_base, full_lens(BOX.camera) / 2, (600, 972)
    depth_m = depth_of_boxes(np.array(boxes), rotation(0.0, 0.0, -yaw_rad) @ pose, lens, shape)
    depth_m += np.random.default_rng(0).normal(0, 0.0005, shape)
    points_m = (rays(pose, lens, shape) * depth_m).reshape(3, -1).T + pose[:3, 3]
    cloud = Cloud(points_m, np.broadcast_to(pose[:3, 3], points_m.shape))
    return scene.under(cloud, np.array([0.6, 0.06, 0.25]))


TABLE = [(0, -1, -0.1), (2, 1, -0.02)]


def test_a_turned_bin_is_found_among_other_things(depth_of_boxes):
    floor = [(0.49, -0.17, -0.02), (0.73, 0.15, -0.014)]
    walls = [[(x, -0.185, -0.02), (x + 0.015, 0.165, 0.1)] for x in (0.475, 0.73)]
    walls += [[(0.475, y, -0.02), (0.745, y + 0.015, 0.1)] for y in (-0.185, 0.15)]
    things = [[(0.55, -0.05, 0), (0.65, 0.05, 0.04)], [(0.5, 0.25, -0.02), (0.6, 0.3, 0.18)]]
    cloud = cloud_of([TABLE, floor, *walls, *things], depth_of_boxes, 0.12)
    found = scene.find_bin(cloud, np.array([0.6, 0.06]))
    x_m, y_m = rotation(0.0, 0.0, 0.12)[:2, :2] @ (0.61, -0.01)
    true = x_m, y_m, 0.12, 0.12, 0.16, -0.014, -0.02, 0.1, 0.0, 0.015
    assert found[:2] + found[3:] == pytest.approx(true[:2] + true[3:], abs=0.001)
    assert found.yaw_rad == pytest.approx(0.12, abs=0.003)


def test_leaning_walls_are_measured():
    rng = np.random.default_rng(0)
    offsets_m = rng.uniform(-0.3, 0.3, (400_000, 2))
    beyond_m = (np.abs(offsets_m) - (0.12, 0.17)).max(axis=1)
    heights_m = np.interp(beyond_m, (0, 0.03, 0.04, 0.0401), (0.005, 0.065, 0.065, 0))
    points_m = np.column_stack([offsets_m + np.array([0.6, 0]), rng.normal(heights_m, 0.0004)])
    found = scene.find_bin(Cloud(points_m, points_m + np.array([0, 0, 1])), np.array([0.6, 0]))
    assert found == pytest.approx((0.6, 0, 0, 0.12, 0.17, 0.005, 0, 0.065, 0.03, 0.01), abs=0.0015)


def test_a_bare_table_has_no_bin(depth_of_boxes):
    with pytest.raises(GraspError, match="no bin was found"):
        scene.find_bin(cloud_of([TABLE], depth_of_boxes), np.array([0.6, 0.06]))


def test_tool_table_and_cube_are_measured_in_rendered_depth():
    draft, rng = draft_of(task="lift"), np.random.default_rng(1)
    actual = random_cell(draft, "lift", rng)
    camera, size_m = actual.camera, actual.object.size_m
    draft = draft.model_copy(update={"camera": camera})
    cameras = make_cameras(
        "mujoco", actual, Look(), full_lens(camera) / 3, (400, 648), detail="fine"
    )
    cameras.resample(WORLD, rng)
    cube = np.array(
        [[*actual.object.area_centre_m, actual.table.height_m + size_m / 2, 1, 0, 0, 0]]
    )
    scans = []
    for pose in plan_scans(survey_cell(draft, actual.home), camera):
        joints = solve_along_line(actual.home, pose, draft.robot.to_grip_point)[0]
        shot = make_scenes(joints[None], 0.085, cube), np.full((1, 3), size_m / 2)
        depth_m = cameras.render_depth(WORLD, *shot, rng)[0]
        scans.append(Scan(depth_m.repeat(3, axis=0).repeat(3, axis=1), joints))
    found = measure_cell(draft, "lift", body_of(draft.robot), scans, actual.home, None)
    assert abs(draft.tool.adapter_m - actual.tool.adapter_m) > 0.005
    assert found.tool.adapter_m == pytest.approx(actual.tool.adapter_m, abs=0.001)
    assert found.tool.yaw_deg == pytest.approx(actual.tool.yaw_deg, abs=1)
    assert found.table.height_m == pytest.approx(actual.table.height_m, abs=0.001)
    assert found.object.size_m == pytest.approx(size_m, abs=0.002)
    assert found.object.area_centre_m == pytest.approx(actual.object.area_centre_m, abs=0.005)
    assert not (found.arm.collision_stop_confirmed or found.arm.load_data_confirmed)


def test_a_touch_gives_the_tools_length():
    joints = np.array([0, 0.88, 0, -1.30, 0, np.pi - 2.18, 0])  # straight down
    wrist_m = 0.36 + 0.42 * np.cos(0.88) + 0.4 * np.cos(2.18)
    tips_m = wrist_m - (0.126 + 0.01 + 0.1493)  # a standard flange, and open fingers
    tool = tool_by_touch(BOX, joints, 0.085, tips_m)
    assert (tool.flange_m, tool.adapter_m) == (None, pytest.approx(0.01, abs=0.001))
    with pytest.raises(GraspError, match="cannot be touching"):
        tool_by_touch(BOX, joints, 0.085, tips_m - 0.2)


@pytest.mark.parametrize("arm", ["iiwa14", "ur5e"])
def test_the_first_motions_never_go_lower_than_the_jogged_pose(arm):
    draft = draft_of(arm=arm)
    actual = random_cell(draft, "bin", np.random.default_rng(0))
    survey, wrist = survey_cell(draft, actual.home), load_cell("ur5e-wrist").camera
    tours = plan_tour(survey), plan_wrist_tour(survey, 0.4)
    poses = np.concatenate([*tours, plan_scans(survey, actual.camera), plan_scans(survey, wrist)])
    start = tool_pose(actual.home, draft.robot.to_grip_point)
    tips_m = [(x, y, draft.robot.tip_m, 1) for x, y in product((-0.011, 0.011), (-0.05, 0.05))]
    assert (poses @ np.transpose(tips_m))[:, 2].min() > (start @ np.transpose(tips_m))[2].max()
    assert np.linalg.norm(poses[:, :2, 3] - start[:2, 3], axis=1).max() < 0.28


def test_a_leaning_start_is_refused():
    with pytest.raises(GraspError, match="leans by 29°"):
        survey_cell(BOX, BOX.home + np.array([0, 0, 0, 0, 0, 0.5, 0]))


def test_typed_answers_make_a_draft_that_a_real_arm_waits_on(no_graph, monkeypatch, capsys):
    typed = "bin", "kuka", "UR5e", "", "modbus", "/dev/serial/by-id/FTDI", "realsense", "wrist"
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    assert main(["setup", "--out=lab"]) == 1
    said, draft = capsys.readouterr().err, load_cell("lab/draft.yaml")
    assert "no arm 'kuka'" in said and "collision_stop_confirmed" in said
    assert (draft.arm.stack, draft.gripper.port) == ("ur", "/dev/serial/by-id/FTDI")
    assert draft.camera.on_wrist and not draft.arm.collision_stop_confirmed

    path = Path("lab/draft.yaml")
    path.write_text(edited := path.read_text().replace("confirmed: false", "confirmed: true"))
    assert main(["setup", "--resume=lab", "--yes"]) == 1  # --yes is no consent for a real arm
    assert "not confirmed" in capsys.readouterr().err
    assert main(["setup", "--out=lab", "--yes"]) == 1 and path.read_text() == edited


def test_a_stopped_tour_goes_on_from_the_next_pose(monkeypatch, capsys):
    visited, commands = [], []

    def go_to(goal):
        if len(visited) in (2, 5):
            visited.append(None)
            raise KeyboardInterrupt
        visited.append(goal)

    def look(self, draft):
        return Start(joints_rad=BOX.arm.home_rad, camera=draft.camera, board_m=1.0)

    client = SimpleNamespace(wait_until_ready=lambda _: None, command=commands.append)
    shot = SimpleNamespace(frame=np.zeros((8, 8, 3), np.uint8), joints=BOX.home)
    grabber = SimpleNamespace(client=client, cell=BOX, go_to=go_to, shoot=lambda: shot)
    monkeypatch.setattr(guided_setup, "open_frame_grabber", lambda *_, **__: nullcontext(grabber))
    monkeypatch.setattr(guided_setup.GuidedSetup, "_look", look)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\nno\n"))
    assert main(["setup", "sim_only", "--cell=euro-box", "--out=lab"]) == 1 and not visited
    for _ in range(2):
        assert main(["setup", "--resume=lab", "--yes"]) == 130
    assert "grasp setup --resume lab" in capsys.readouterr().err and commands == ["stop"] * 3
    tour = plan_tour(survey_cell(BOX, BOX.home))
    assert np.allclose([each for each in visited if each is not None], tour[:4])
    assert len(list(Path("lab/tour").glob("*.jpg"))) == 4


def test_the_printed_board_is_true_to_scale(no_graph):
    main(["setup", "--out=lab", "--yes"])
    pdf = Path("lab/board.pdf").read_bytes()
    page_pt = [float(each) for each in re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()]
    assert np.multiply(page_pt, 25.4 / 72) == pytest.approx((297, 210), abs=0.05)
    assert re.search(rb"/Width 5940\s+/Height 4200", pdf)  # so 20 mm is 400 pixels


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--set arn=ur5e", "no question 'arn'"),
        ("--set mount=wrist", "answers no question"),
        ("--board 40x30:25", "does not fit"),
        ("--seed 1", "add sim_only"),
        ("policy:=lift", "sets policy:= itself"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(line, cause, no_graph, capsys):
    assert main(["setup", "--yes", "--out=lab", *line.split()]) == 1
    assert cause in capsys.readouterr().err and not Path("lab").exists()
