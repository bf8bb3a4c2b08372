"""A wrist camera's viewpoints, registration and merged maps, on depth that is cast at boxes."""

import numpy as np
import pytest

from grasp_core.cell import check_cell, load_cell
from grasp_core.collision.heightmap import UNSEEN
from grasp_core.collision.swept_volume import Obstacles, penetrations
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.policy_card import card_to_run
from grasp_core.robot.kinematics import difference, displace, tool_pose
from grasp_core.sensors.lens import Rectifier
from grasp_core.sensors.observation import Capture, View
from grasp_core.sensors.viewpoints import plan_viewpoints
from grasp_core.tasks.bin import BinSpec
from grasp_core.twin.wrist_perception import Shot, WristMapper
from grasp_description.surfaces import body_of

CELL = load_cell("ur5e-wrist")
VIEW = View.for_heightmaps(CELL)
TRUE_MOUNT = displace(CELL.camera.to_mount, np.array([0.01, -0.008, 0.006, 0.012, -0.01, 0.015]))


def changed(changes):
    return check_cell(merged(CELL.model_dump(), changes, "test"), "test")


def euro_box(x, y):
    """The table, the floor and four walls."""
    boxes = [((-1, -1, -0.1), (2, 1, 0)), ((x - 0.13, y - 0.18, 0), (x + 0.13, y + 0.18, 0.003))]
    for side in (-0.15, 0.13):
        boxes.append(((x + side, y - 0.2, 0), (x + side + 0.02, y + 0.2, 0.147)))
    for side in (-0.2, 0.18):
        boxes.append(((x - 0.15, y + side, 0), (x + 0.15, y + side + 0.02, 0.147)))
    return boxes


@pytest.fixture
def shoot(depth_of_boxes):
    def shots(boxes, viewpoints):
        for joints in viewpoints:
            pose = tool_pose(joints, CELL.robot.to_flange) @ TRUE_MOUNT
            depth_m = depth_of_boxes(boxes, pose, VIEW.lens(CELL.camera), VIEW.shape)
            depth_m[depth_m < 0.28] = np.nan
            yield Shot(
                Capture(0.0, np.zeros((*depth_m.shape, 3), np.uint8), depth_m), joints, 0.085
            )

    return lambda *arguments: [*shots(*arguments)]


def test_a_nudged_bin_is_told_from_a_hand_eye_error(shoot):
    stops = plan_viewpoints(CELL, BinSpec(CELL).model)
    survey = shoot(euro_box(0.478, 0.021), [*stops.turned, stops.drop_zone, *stops.bin])
    found = WristMapper(CELL, body_of(CELL.robot), survey)
    assert found.model[:2] == pytest.approx((0.478, 0.021), abs=0.001)
    errors = np.abs(difference(found.camera.to_base, TRUE_MOUNT))
    assert errors[:3].max() < 0.001 and errors[3:].max() < 0.003


def test_under_a_low_ceiling_several_views_are_merged(shoot):
    cell = changed({"workspace": {"max_m": [0.68, 0.4, 0.37]}})
    stops = plan_viewpoints(cell, BinSpec(cell).model)
    blocks = [((x, y, 0), (x + 0.03, y + 0.03, 0.04)) for x, y in ((0.372, -0.17), (0.597, 0.14))]
    shots = shoot(euro_box(0.5, 0) + blocks, [*stops.turned, *stops.bin])
    mapper = WristMapper(cell, body_of(cell.robot), shots)
    heightmap = mapper.heightmap(shots[2:])
    assert len(stops.bin) > 1
    for low_m, _ in blocks:
        cells = heightmap.cells(np.add(low_m[:2], 0.015))
        assert heightmap.surface_m[cells] == pytest.approx(0.04, abs=0.002)
    assert heightmap.objects.sum() * 0.002**2 == pytest.approx(2 * 0.03**2, rel=0.3)

    # A hole in one view counts as occupied, until another view shows the floor there.
    shots[0].capture.depth_m[100:260, 240:400] = np.nan
    alone, both = mapper.heightmap(shots[:1]), mapper.heightmap([shots[0], *shots[2:]])
    cells = alone.cells(np.array([0.5, 0.06]))
    assert alone.kinds[cells] == UNSEEN and alone.clearance_m[cells] > 0.02
    assert both.clearance_m[cells] < 0.01


def test_the_cameras_body_is_part_of_the_robot():
    x, y, z = CELL.camera_pose(CELL.home)[:3, 3]
    post = {"name": "post", "min_m": [x + 0.005, y - 0.04, 0], "max_m": [x + 0.05, y, z]}
    obstacles = Obstacles.of(changed({"obstacles": [post]}))
    for cell, hits in ((CELL, True), (load_cell("ur5e"), False)):
        assert penetrations(CELL.home[None], 0.085, body_of(cell.robot), obstacles).any() == hits


def test_another_lens_gives_no_depth_beyond_its_frame():
    narrower = CELL.camera.model_copy(update={"fx": 960.0, "fy": 960.0})
    depth_m = Rectifier(VIEW, CELL.camera, narrower).depth(np.ones((720, 1280), np.float32))
    assert depth_m.shape == (360, 640) and np.isnan(depth_m[:, 0]).all()
    assert np.isfinite(depth_m).mean() == pytest.approx((915 / 960) ** 2, abs=0.01)


@pytest.mark.parametrize(
    ("policy", "changes", "cause"),
    [
        ("lift", {}, "needs a fixed camera"),
        ("bin", {"camera": {"least_range_m": 0.6}}, "raise its z to 0.61"),
        ("bin", {"camera": {"rotation": [[1, 0, 0], [0, -1, 0], [0, 0, -1]]}}, "camera.rotation"),
        ("bin", {"camera": {"position_m": [0.7, 0, 1.2]}}, "in the flange's frame"),
    ],
)
def test_what_cannot_work_is_refused(policy, changes, cause):
    with pytest.raises(GraspError, match=cause):
        card_to_run(policy, changed(changes))
