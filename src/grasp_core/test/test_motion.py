"""Kinematics, translation, guard and follower, against a DH model built from the data sheet."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.cell import load_cell
from grasp_core.control import osc
from grasp_core.control.action_controller import ActionController, fingertip_heights
from grasp_core.control.actions import ActionLayout
from grasp_core.control.guard import Guard
from grasp_core.robot import kinematics
from grasp_core.robot.gripper import GripperReading
from grasp_core.robot.joint_interpolator import JointInterpolator

CELL = load_cell()
LIMITS = CELL.limits()
UPRIGHT = np.array([0, 0.88, 0, -1.3, 0, np.pi - 2.18, 0])
STEP_RAD = np.radians([17, 17, 20, 15, 26, 27, 27]) / 10
RANGE_RAD = np.radians([170, 120, 170, 120, 170, 120, 110])
OPEN = GripperReading(0.085, False, False, False)
ARM = np.zeros(1, int)


def dh_pose(joints, last_m=0.3299):
    joints = np.atleast_2d(joints)
    pose = np.tile(np.eye(4), (len(joints), 1, 1))
    offsets, twists = (0.36, 0, 0.42, 0, 0.4, 0, last_m), np.radians([-90, 90, 90, -90, -90, 90, 0])
    for theta, d, alpha in zip(joints.T, offsets, twists, strict=True):
        c, s, ca, sa, link = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha), 0 * pose
        link[:, 0, :3] = np.column_stack([c, -s * ca, s * sa])
        link[:, 1, :3] = np.column_stack([s, c * ca, -c * sa])
        link[:, 2:] = [[0, sa, ca, d], [0, 0, 0, 1]]
        pose = pose @ link
    return pose


def grip_point(joints):
    return dh_pose(joints)[0, :3, 3]


def at(x, y, z):
    goal = dh_pose(UPRIGHT)[0]
    goal[:3, 3] = x, y, z
    joints, found = kinematics.solve(UPRIGHT, goal, LIMITS.chain)
    assert found
    return joints


def step(joints, action, gripper=OPEN, controller=None):
    controller = controller or ActionController(LIMITS, ActionLayout(move_m=0.05, turn_rad=0.5))
    controller.aim(ARM, joints[None], controller.layout.decode(np.array([action], float))[0])
    return controller.step(ARM, joints[None], gripper)[0]


def test_the_flange_is_at_the_published_check_value():
    flange = np.eye(4)
    flange[2, 3] = 0.126
    pose = kinematics.tool_pose(CELL.home, CELL.robot.arm.chain(flange))
    assert pose[:3, 3] == pytest.approx([0.65951, 0, 0.27296], abs=1e-5)
    expected = Rotation.from_euler("ZYX", [180, 3.529, 180], degrees=True).as_matrix()
    assert pose[:3, :3] == pytest.approx(expected, abs=1e-4)


def test_poses_agree_with_the_dh_model():
    joints = np.random.default_rng(0).uniform(-2, 2, (200, 7))
    assert kinematics.tool_poses(joints, LIMITS.chain) == pytest.approx(dh_pose(joints), abs=1e-9)


@pytest.mark.parametrize(("axis", "mm"), [(0, 6.5), (1, 19), (2, 18)])
def test_a_full_step_covers_what_the_cabinet_allows(axis, mm):
    moved = grip_point(step(UPRIGHT, np.eye(5)[axis])) - grip_point(UPRIGHT)
    assert 1000 * moved[axis] == pytest.approx(mm, rel=0.2)


def test_a_full_turn_is_about_three_degrees():
    pose = dh_pose(step(UPRIGHT, [0, 0, 0, 1, 0]))
    assert np.degrees(kinematics.heading(pose)) == pytest.approx(2.7, abs=0.2)


@pytest.mark.parametrize(
    "start", [(0.65, 0, 0.15), (0.797, 0, 0.15), (0.65, 0.296, 0.1), (0.6, 0, 0.016)]
)
def test_a_limited_step_keeps_its_direction(start):
    direction = np.array([0.5, 1.0, -0.6])
    moved = grip_point(step(at(*start), [*direction, 0, 0])) - start
    assert np.linalg.norm(moved) > 5e-4
    assert moved / np.linalg.norm(moved) == pytest.approx(
        direction / np.linalg.norm(direction), abs=2e-3
    )


def test_no_action_is_no_motion():
    assert step(UPRIGHT, np.zeros(5)) == pytest.approx(UPRIGHT, abs=1e-7)


def test_descent_slows_near_the_table_and_ends_above_it():
    joints, tips = at(0.65, 0, 0.2), []
    for _ in range(40):
        tips.append(dh_pose(joints, 0.1749 + 0.163)[0, 2, 3])
        joints = step(joints, [0, 0, -1, 0, 0])
    drops = -np.diff(tips)
    assert drops[0] > 0.01
    assert drops[np.array(tips[:-1]) < 0.06].max() <= 0.004 + 1e-5
    assert tips[-1] == pytest.approx(0.006, abs=1e-4)


def test_closed_fingers_are_not_pressed_on_an_object():
    joints = at(0.65, 0, 0.2)
    for _ in range(40):
        joints = step(joints, [0, 0, -1, 0, 1], GripperReading(0.0, True, False, False))
    assert fingertip_heights(joints[None], LIMITS)[0] == pytest.approx(0.06, abs=1e-4)


def test_fingers_that_report_an_object_do_not_come_back_into_the_slow_zone():
    controller, holding = (
        ActionController(LIMITS, ActionLayout()),
        GripperReading(0.04, True, True, False),
    )
    joints, heights = at(0.65, 0, 0.03), []
    for up in [-1] * 3 + [1] * 5 + [-1] * 30:
        joints = step(joints, [0, 0, up, 0, 1], holding, controller)
        heights.append(grip_point(joints)[2])
    assert max(heights) > 0.08
    assert min(heights) > 0.03 - 1e-4
    assert fingertip_heights(joints[None], LIMITS)[0] == pytest.approx(0.06, abs=2e-4)


def test_joints_slow_down_near_a_singularity():
    wide = LIMITS._replace(box_max_m=np.full(3, 2.0))
    straight_elbow = np.array([0, 1.3, 0, -0.1, 0, np.pi - 1.4, 0])
    target = step(
        straight_elbow, [-1, 0, 0, 0, 0], controller=ActionController(wide, ActionLayout())
    )
    assert 0.02 < (np.abs(target - straight_elbow) / STEP_RAD).max() < 0.4


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_action_that_is_not_finite_is_refused(bad):
    with pytest.raises(ValueError, match="finite"):
        ActionLayout().decode(np.array([[0, bad, 0, 0, 0]]))


@pytest.mark.parametrize(
    ("measured", "target", "reason"),
    [
        ((0.65, 0, 0.1), (0.65, 0.01, 0.1), ""),
        ((0.65, 0, 0.1), (0.65, 0.08, 0.1), "too far ahead"),
        ((0.65, 0, 0.015), (0.65, 0, 0.008), "below the height floor"),
        ((0.65, 0.295, 0.1), (0.65, 0.305, 0.1), "outside the workspace"),
        ((0.65, 0.34, 0.1), (0.65, 0.33, 0.1), ""),
    ],
)
def test_the_guard(measured, target, reason):
    refusal = Guard(LIMITS).refusal(at(*target), at(*measured))
    assert reason in refusal and bool(refusal) == bool(reason)


def test_the_guard_cannot_be_crept_past():
    guard, z = Guard(LIMITS), 0.014
    while not guard.refusal(at(0.65, 0, z - 0.0005), at(0.65, 0, z)):
        z -= 0.0005
    assert z - 0.0078 > 0.0015


def test_the_follower_keeps_its_speed_and_acceleration_and_stops_on_target():
    follower, target = (
        JointInterpolator(1, 10 * STEP_RAD),
        np.array([[0.3, -0.1, 0, 0.2, 0, 0, 0.05]]),
    )
    follower.reset(ARM, np.zeros(7), 1.5, 0)
    path = np.vstack([np.zeros((2, 7)), follower.follow(ARM, target, 200)[0]])
    speeds = np.diff(path, axis=0) / 0.01
    assert np.abs(speeds[:, 0]).max() == pytest.approx(np.radians(17))
    assert np.abs(np.diff(speeds, axis=0)).max() / 0.01 == pytest.approx(1.5)
    assert path[:, 0].max() < 0.3 + 1e-4
    assert path[-1] == pytest.approx(target[0])


def test_the_published_controller_stays_sane_with_the_arm_stretched_out():
    rng, velocity = np.random.default_rng(0), np.zeros(6)
    stretched = np.array([0, 1.08, -0.03, 0.03, 0, 2.09, -0.18])
    for change in rng.uniform(-1, 1, (300, 6)) * (0.05, 0.05, 0.05, 0, 0, 0.5):
        made = osc.respond(stretched, LIMITS.chain, change, velocity, 0.1)
        assert np.linalg.norm(made[:3]) < 0.1 and np.linalg.norm(velocity[:3]) < 2
