"""Calibration against poses that are made from a known camera."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.calibration.hand_eye import apart, calibrate
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError

inv = np.linalg.inv


def pose(places, turns):
    places = np.atleast_2d(places)
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = (
        Rotation.from_rotvec(turns, degrees=True).as_matrix(),
        places,
    )
    return poses


SHIPPED = pose(
    load_cell().camera.position_m, Rotation.from_matrix(load_cell().camera.rotation).as_rotvec(True)
)[0]
STRAIGHT_DOWN = pose([0.65, 0, 1.3], [180, 0, 0])[0]
DOWN = pose([0, 0, 0], [0, 180, 0])[0]
MOUNT = pose([-0.1, 0.02, 0.05], [10, 40, 5])[0]


def made(seed, count=20, camera=SHIPPED, turns=(25, 25, 35), noise=1.0, outliers=()):
    """Noise is 0.4 mm and 0.1° on each axis."""
    rng = np.random.default_rng(seed)

    def around(*sizes):
        return rng.uniform(-1, 1, (count, 3)) * sizes

    flanges = pose(around(0.12, 0.18, 0.1) + np.array([0.65, 0, 0.38]), around(*turns)) @ DOWN
    errors = rng.normal(size=(2, count, 3))
    for number in outliers:
        errors[:, number] *= 40 / np.linalg.norm(errors[:, number], axis=1, keepdims=True)
    return flanges, inv(camera) @ flanges @ MOUNT @ pose(
        4e-4 * noise * errors[0], 0.1 * noise * errors[1]
    )


@pytest.mark.parametrize("camera", [SHIPPED, STRAIGHT_DOWN], ids=["shipped", "straight down"])
def test_exact_pairs_give_the_exact_camera(camera):
    found = calibrate(*made(0, 8, camera, noise=0))
    assert found.camera_pose == pytest.approx(camera, abs=1e-6) and found.kept.all()


def test_outliers_are_named_and_the_uncertainty_holds_the_truth():
    errors, covered = [], 0
    for seed in range(12):
        found = calibrate(*made(seed, outliers=(3, 11)))
        assert np.flatnonzero(~found.kept).tolist() == [3, 11]
        assert (found.held_out > found.rms).all()
        errors.append(apart(found.camera_pose, SHIPPED))
        covered += (errors[-1] < found.uncertainty).all()
    assert (np.median(errors, axis=0) < (0.0012, np.radians(0.1))).all() and covered >= 11


@pytest.mark.parametrize("turned", [[4], [0, 5, 6, 9, 12, 13, 18]])
@pytest.mark.parametrize("corner", [(0, 0), (0.2, 0.125)], ids=["centre", "corner"])
def test_boards_that_are_half_a_turn_round_are_put_right(turned, corner):
    flanges, boards = made(1)
    boards[turned] = boards[turned] @ pose([*corner, 0], [0, 0, 180])
    found = calibrate(flanges, boards)
    assert np.flatnonzero(found.turned).tolist() == turned and found.kept.all()
    assert apart(found.camera_pose, SHIPPED)[0] < 0.002


def test_a_camera_on_the_flange():
    flanges, camera = made(2)[0], pose([0.06, 0.01, 0.04], [0, -10, 90])[0]
    boards = inv(flanges @ camera) @ pose([0.6, 0, -0.2], [180, 0, 0])
    assert calibrate(flanges, boards, eye_in_hand=True).camera_pose == pytest.approx(
        camera, abs=1e-6
    )
    with pytest.raises(GraspError, match="add --eye-in-hand"):
        calibrate(flanges, boards)


def scaled(poses, factor):
    poses = poses.copy()
    poses[:, :3, 3] *= factor
    return poses


def test_a_slightly_wrong_square_size_is_allowed_for():
    flanges, boards = made(3)
    found = calibrate(flanges, scaled(boards, 25 / 25.4))
    assert found.scale == pytest.approx(25 / 25.4, abs=0.002)
    assert apart(found.camera_pose, SHIPPED)[0] < 0.003


F, B = made(4)
OPTICAL_TO_LINK = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])  # REP 103


@pytest.mark.parametrize("tilt_deg", [(0, 0), (-25, 0), (25, 0), (-20, 35), (20, -35)])
def test_boards_in_camera_link_are_named_wherever_they_lie_in_the_view(tilt_deg):
    camera = SHIPPED @ pose([0, 0, 0], [*tilt_deg, 0])[0]
    flanges, boards = made(7, 8, camera, noise=0)
    with pytest.raises(GraspError, match="look to be in camera_link"):
        calibrate(flanges, OPTICAL_TO_LINK @ boards)


def test_boards_at_the_right_edge_of_the_view_are_not_taken_for_camera_link():
    camera = SHIPPED @ pose([0, 0, 0], [0, -38, 0])[0]
    flanges, boards = made(7, 8, camera, noise=0)
    assert np.median(boards[:, 0, 3] / boards[:, 2, 3]) > 0.7
    assert calibrate(flanges, boards).camera_pose == pytest.approx(camera, abs=1e-6)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ((F[:4], B[:4]), "too few"),
        ((F, B[:-1]), "unequal counts: 20 robot poses and 19"),
        (made(5, turns=(0, 0, 0)), "only translate"),
        (made(5, turns=(0, 0, 60)), "about one axis"),
        ((scaled(F, 1e-3), B), "robot poses.*looks like metres"),
        ((F, scaled(B, 1e3)), "board poses.*looks like millimetres"),
        ((inv(F), B), "inverted"),
        ((F, inv(B)), "inverted"),
        ((inv(F), inv(B)), "inverted"),
        ((B, F), "swapped"),
        ((F, scaled(B, 30 / 25)), "square size is wrong: the true squares are 0.83"),
        ((F, np.roll(B, 1, axis=0)), "same order"),
        (made(6, 7, turns=(5, 5, 5), noise=8), "only to within"),
    ],
)
def test_a_flawed_set_gets_its_cause_and_no_answer(pairs, cause):
    with pytest.raises(GraspError, match=cause):
        calibrate(*pairs)
