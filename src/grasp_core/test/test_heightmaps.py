"""Depth to heightmaps, and the checks against them, on boxes drawn by plain ray casting."""

import numpy as np
import pytest

from grasp_core.cell import check_cell, load_cell
from grasp_core.collision.heightmap import FIXED, UNSEEN, extent_of_removed, moved_places
from grasp_core.collision.registration import Pinhole, Sighting
from grasp_core.collision.swept_volume import ObstacleCheck
from grasp_core.control.guard import Guard
from grasp_core.control.paths import PathFollower
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.robot.joint_interpolator import JointInterpolator
from grasp_core.robot.kinematics import (
    displace,
    pointing_down,
    rotation,
    solve_along_line,
    tool_pose,
)
from grasp_core.sensors.observation import View
from grasp_core.tasks.leftovers import HIDDEN, NO_ROOM, OUT_OF_REACH, find_leftovers
from grasp_core.tasks.proposals import PROPOSAL, is_sound
from grasp_core.twin.perception import find_bin, mapper_for
from grasp_core.twin.pick_choice import PickChoice
from grasp_core.twin.pick_paths import Pick, PickPaths
from grasp_description.surfaces import body_of

CELL = load_cell("euro-box")
VIEW, FLOOR_M = View.for_heightmaps(CELL), 0.003
CAMERA = Pinhole(CELL.camera.to_base, VIEW.lens(CELL.camera))
BIN = [
    ((-1, -1, -1), (2, 1, 0)),
    ((0.45, -0.2, 0), (0.75, 0.2, FLOOR_M)),
    *(((x, -0.2, 0), (x + 0.02, 0.2, 0.147)) for x in (0.45, 0.73)),
    *(((0.45, y, 0), (0.75, y + 0.02, 0.147)) for y in (-0.2, 0.18)),
]
GREY = np.full((VIEW.size, VIEW.size, 3), 128, np.uint8)


def block(x, y, size=(0.03, 0.03, 0.04)):
    low = np.array([x - size[0] / 2, y - size[1] / 2, FLOOR_M])
    return low, low + size


@pytest.fixture(scope="module")
def mapper():
    return mapper_for(CELL, CAMERA, CELL.task.model)


@pytest.fixture(scope="module")
def seen(mapper, depth_of_boxes):
    return lambda *boxes: mapper.build(depth_of_boxes([*BIN, *boxes], *CAMERA, GREY.shape), GREY)


def paths_on(heightmap, mapper, cell=CELL):
    return PickPaths(cell, cell.limits(mapped=True), body_of(cell.robot), heightmap, mapper.empty)


def grasp_at(x, y, z=0.015, yaw=0.0, lean=(0.0, 0.0), score=0.9):
    proposal = np.zeros(1, PROPOSAL)
    proposal["pose"] = rotation(*lean, 0.0) @ pointing_down(yaw)
    proposal["pose"][0, :3, 3] = x, y, z
    proposal[["opening_m", "width_m", "extent_m", "score"]] = 0.055, 0.03, 0.04, score
    return proposal


def test_a_block_has_its_place_and_height_and_an_empty_bin_has_nothing(seen):
    heightmap = seen(block(0.55, 0.1))
    places = heightmap.places(*np.nonzero(heightmap.objects))
    assert places.mean(axis=0) == pytest.approx((0.55, 0.1), abs=0.0015)
    assert np.ptp(places, axis=0) == pytest.approx((0.03, 0.03), abs=0.005)
    assert np.median(heightmap.surface_m[heightmap.objects]) == pytest.approx(0.043, abs=0.0005)
    assert heightmap.clearance_m[heightmap.cells(np.array([0.567, 0.1]))] > 0.045
    assert (seen().kinds == FIXED).all() and find_leftovers(seen(), 0.085, ()) == []


def test_colour_shows_an_object_with_no_depth_and_a_large_hole_is_occupied(mapper, depth_of_boxes):
    empty_m = depth_of_boxes(BIN, *CAMERA, GREY.shape)
    for size in (0.012, 0.09):
        box = block(0.6, 0.05, (size, size, 0.012))
        is_black = depth_of_boxes([*BIN, box], *CAMERA, GREY.shape) < empty_m - 1e-4
        holed_m = np.where(is_black, np.float32(np.nan), empty_m)
        heightmap = mapper.build(holed_m, GREY * ~is_black[..., None])
        assert heightmap.clearance_m[heightmap.cells(np.array([0.6, 0.05]))] > box[1][2]
        assert [each.reason for each in find_leftovers(heightmap, 0.085, ())] == ["no depth"]


def test_a_bin_whose_floor_a_wall_hides_is_not_called_empty(depth_of_boxes):
    pose = displace(CAMERA.to_base, np.array([0.45, 0, 0, 0, 0.36, 0]))
    depth_m = depth_of_boxes([*BIN, block(0.715, 0, (0.02,) * 3)], pose, CAMERA.lens, GREY.shape)
    heightmap = mapper_for(CELL, Pinhole(pose, CAMERA.lens), CELL.task.model).build(depth_m, GREY)
    behind = heightmap.cells(np.array([0.715, 0.0]))
    assert heightmap.kinds[behind] == UNSEEN
    assert heightmap.clearance_m[behind] > 0.023
    assert [each.reason for each in find_leftovers(heightmap, 0.085, ())] == [HIDDEN]


def test_a_cable_beside_the_robot_is_no_obstacle_and_a_post_elsewhere_is(mapper, depth_of_boxes):
    cable, post = ((0.6, 0.1, 0.4), (0.61, 0.11, 0.45)), ((0.5, 0.38, 0), (0.52, 0.4, 0.3))
    depth_m = depth_of_boxes([*BIN, cable, post], *CAMERA, GREY.shape)
    heightmap = mapper.build(depth_m, GREY, body_of(CELL.robot).points(CELL.home, 0.085))
    at_cable, at_post = heightmap.clearance_m[
        heightmap.cells(np.array([[0.605, 0.105], [0.518, 0.385]]))
    ]
    assert at_cable < 0.2 < at_post


def test_leftovers_say_why(seen):
    heightmap = seen(block(0.55, -0.08, (0.1, 0.1, 0.05)), block(0.65, 0.1, (0.04, 0.04, 0.005)))
    assert [each.reason for each in find_leftovers(heightmap, 0.085, ())] == [
        "too wide",
        "too flat",
    ]


def test_two_looks_tell_what_has_moved_and_how_far_a_removed_object_reaches(seen):
    rod, other = block(0.6, 0.0, (0.02, 0.16, 0.02)), block(0.52, 0.12)
    before = seen(rod, other)
    assert not len(moved_places(before, seen(rod, other)))
    moved = moved_places(before, seen(rod, block(0.528, 0.12)))
    assert len(moved) and np.abs(moved - (0.524, 0.12)).max() < 0.025
    extent_m = extent_of_removed(before, seen(other), np.array([0.6, -0.06, 0.01]))
    assert extent_m == pytest.approx(0.14, abs=0.006)


def test_the_walls_correct_a_camera_that_is_off_and_a_wrong_cell_is_refused(depth_of_boxes):
    def found(change):
        true = displace(CAMERA.to_base, np.array(change))
        depth_m = depth_of_boxes([*BIN, block(0.6, 0.1)], true, CAMERA.lens, GREY.shape)
        return find_bin(CELL, [Sighting(depth_m, *np.empty((2, 0, 3)))]).build(depth_m, GREY)

    heightmap = found([0.008, -0.006, 0.004, 0.012, -0.01, 0.008])
    places = heightmap.places(*np.nonzero(heightmap.objects))
    assert np.median(places, axis=0) == pytest.approx((0.6, 0.1), abs=0.0025)
    with pytest.raises(GraspError, match="cell file"):
        found([0, 0, 0.3, 0, 0, 0])


@pytest.mark.parametrize(
    ("proposal", "refusal"),
    [
        (grasp_at(0.6, 0.02), NO_ROOM),  # a finger would land on the block
        (grasp_at(0.6, 0.0, z=0.005), OUT_OF_REACH),  # under the height floor
        (grasp_at(0.71, 0.1), NO_ROOM),  # the palm would meet the wall
        (grasp_at(0.6, 0.0, lean=(0.0, 0.6)), OUT_OF_REACH),  # past the tilt limit
    ],
)
def test_the_twin_refuses_a_grasp_that_would_touch(seen, mapper, proposal, refusal):
    assert paths_on(seen(block(0.6, 0.0)), mapper).pick(proposal[0], CELL.home) == refusal


def test_no_path_that_is_let_through_touches_a_true_box(seen, mapper, in_true_boxes):
    rng, body, accepted = np.random.default_rng(0), body_of(CELL.robot), 0
    boxes = [
        block(*rng.uniform((0.5, -0.15), (0.7, 0.15)), rng.uniform(0.015, (0.04, 0.04, 0.12)))
        for _ in range(6)
    ]
    paths = paths_on(seen(*boxes), mapper)
    for _ in range(80):
        place = rng.uniform((0.47, -0.18, 0.01), (0.73, 0.18, 0.08))
        (proposal,) = grasp_at(*place, rng.uniform(0, np.pi), rng.uniform(-0.35, 0.35, 2))
        if isinstance(pick := paths.pick(proposal, CELL.home), Pick):
            accepted += 1
            for joints in np.vstack([pick.approach.joints, pick.carry.joints])[::12]:
                assert not in_true_boxes(body.points(joints, 0.055), [*BIN[1:], *boxes]).any()
    assert 5 < accepted < 60


@pytest.mark.parametrize("acceleration", [0.7, 6.0])
def test_a_lagging_arm_keeps_to_the_path_and_to_every_limit(seen, mapper, acceleration):
    limits, chain = CELL.limits(mapped=True), body_of(CELL.robot).chain
    (proposal,) = grasp_at(0.52, 0.1, z=0.025, yaw=0.5, lean=(0.0, 0.4))
    path = paths_on(seen(), mapper).pick(proposal, CELL.home).approach
    arm, first = JointInterpolator(1, limits.step_rad / limits.period_s), np.zeros(1, int)
    arm.reset(first, CELL.home[None], np.array([acceleration]), np.array([2]))
    follower, guard, tips = PathFollower(path, chain, limits), Guard(limits), []
    while not follower.has_arrived(arm.joints[0]) and len(tips) < 300:
        target = follower.target(arm.joints[0])
        assert not guard.refusal(target, arm.joints[0])
        tips.append(tool_pose(arm.follow(first, target[None], 10)[0, -1], chain)[:3, 3])
    low = np.array([each for each in tips if each[2] < limits.slow_below_m - 0.01])
    assert tips[-1] == pytest.approx((0.52, 0.1, 0.025), abs=0.001)
    assert np.linalg.norm(low[:, None] - path.tips_m, axis=2).min(axis=1).max() < 0.002
    assert 0.1 * (len(low) - 1) > 0.95 * np.ptp(low[:, 2]) / CELL.workspace.slow_speed_m_s


def test_after_a_miss_another_grasp_comes_first_and_in_the_end_it_gives_up(seen, mapper):
    paths, still = paths_on(seen(block(0.6, 0.0), block(0.6, 0.1)), mapper), np.empty((0, 2))
    proposals, choice, tried = (
        np.append(grasp_at(0.6, 0), grasp_at(0.6, 0.1, score=0.6)),
        PickChoice(0.085),
        [],
    )
    near_first = choice.choose(proposals, paths, CELL.home, np.array([[0.6, -0.03]]))
    assert near_first.proposal["pose"][1, 3] == 0.1  # something beside the better one is moving
    while isinstance(found := choice.choose(proposals, paths, CELL.home, still), Pick):
        tried.append(found.proposal["pose"][1, 3])
        choice.note(found.proposal, lifted=False)
    assert tried[:2] == [0.0, 0.1] and len(tried) <= 6
    assert [each.reason for each in found] == ["missed again and again"] * 2


def test_an_obstacle_of_the_cell_file_stops_paths_and_targets(seen, mapper):
    post = {"name": "post", "min_m": [0.56, 0.24, 0], "max_m": [0.6, 0.26, 0.6]}
    cell = check_cell(merged(CELL.model_dump(), {"obstacles": [post]}, ""), "")
    assert isinstance(paths_on(seen(), mapper).pick(grasp_at(0.6, 0)[0], CELL.home), Pick)
    assert not isinstance(paths_on(seen(), mapper, cell).pick(grasp_at(0.6, 0)[0], CELL.home), Pick)
    check, swing = ObstacleCheck(cell, body_of(cell.robot)), np.eye(7)[0]
    assert not check.refusal(cell.home + 0.05 * swing, cell.home)
    assert "'post'" in check.refusal(cell.home + 0.3 * swing, cell.home + 0.2 * swing)


@pytest.mark.parametrize(
    ("field", "value"),
    [("score", np.nan), ("opening_m", 0.2), ("extent_m", -1), ("push_m", 0.1), ("pose", 1.0)],
)
def test_a_broken_proposal_is_not_sound(field, value):
    proposal = grasp_at(0.6, 0)
    assert is_sound(proposal, 0.085)
    proposal[field] = value
    assert not is_sound(proposal, 0.085)


def test_a_corner_is_not_rounded_where_the_open_fingers_would_touch(seen, mapper):
    """The arm stands low in the drop zone, beside something as tall as the bin."""
    start = pointing_down(0.0)
    start[:3, 3] = 0.58, 0.33, 0.08
    start = solve_along_line(CELL.home, start, body_of(CELL.robot).chain)[0]
    for y_m in np.arange(0.23, 0.27, 0.005):
        paths = paths_on(seen(((0.55, 0.21, 0), (0.61, y_m, 0.15))), mapper)
        assert isinstance(paths.pick(grasp_at(0.6, 0.0)[0], start), Pick)
