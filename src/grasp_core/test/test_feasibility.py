"""Cells that cannot work are refused, and a policy acts in its running cell or does not fit it."""

import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.cell import BIN_CELL, Cell, check_cell, load_cell, load_stored_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged, write_yaml
from grasp_core.policy import Policy
from grasp_core.policy_card import NetworkShape, find_policy, load_card
from grasp_core.robot.kinematics import difference, displace

LIFT, BIN = load_cell(), load_cell(BIN_CELL)


def changed(cell, **changes):
    return check_cell(merged(cell.model_dump(), changes, "test"), "test")


def area_at(x_m, **workspace):
    return {"object": {"area_centre_m": [x_m, 0]}, "workspace": workspace}


@pytest.mark.parametrize(
    ("cell", "changes", "message"),
    [
        (LIFT, area_at(0.15, min_m=[0, -0.3, -0.1]), "area_centre_m.*too near the arm's base"),
        (LIFT, area_at(1.0, max_m=[1.15, 0.3, 0.3]), "area_centre_m.*out of the arm's reach"),
        (LIFT, area_at(0.77, max_m=[0.9, 0.3, 0.3]), r"\(0.82, 0.15\) is out of the arm's reach"),
        (LIFT, {"arm": {"joint_limits_deg": [170, 56, 170, 120, 170, 120, 110]}}, "joint 2"),
        (LIFT, {"workspace": {"max_m": [1.6, 0.3, 1.0]}}, "workspace.*hit the camera"),
        (LIFT, {"camera": {"position_m": [0.65, 0, 0.55]}}, "workspace.*hit the camera"),
        (LIFT, {"workspace": {"min_m": [-0.2, -0.3, -0.1]}}, "workspace.*hit the arm's base"),
        (LIFT, {"workspace": {"max_m": [8, 0.3, 0.3]}}, "max_m: its x of 8 m is beyond"),
        (LIFT, {"workspace": {"min_m": [0.45, -3, -0.1]}}, "min_m: its y of -3 m is beyond"),
        (LIFT, {"workspace": {"floor_margin_m": 0.05}}, "floor_margin_m.*no room to grip"),
        (LIFT, {"workspace": {"max_m": [0.8, 0.3, 0.07]}}, "max_m leaves no room to lift"),
        (LIFT, {"workspace": {"slow_height_m": 0.3}}, "slow_height_m leaves no room to travel"),
        (BIN, {"workspace": {"floor_margin_m": 0.05}}, "floor_margin_m.*no room to grip"),
        (
            BIN,
            {"workspace": {"max_m": [0.75, 0.7, 0.3]}, "tray": {"drop_zone_m": [0.58, 0.65]}},
            "drop_zone_m is out of the arm's reach",
        ),
    ],
)
def test_a_cell_that_cannot_work_is_refused(cell, changes, message):
    with pytest.raises(GraspError, match=message):
        changed(cell, **changes)


@pytest.mark.parametrize("bearing_deg", [-150, 90, 150])
def test_a_cell_may_lie_on_any_side_of_the_arm(bearing_deg):
    centre = 0.65 * np.array([np.cos(np.radians(bearing_deg)), np.sin(np.radians(bearing_deg))])
    changed(
        LIFT,
        arm={"home_rad": [np.radians(bearing_deg), *LIFT.home[1:]]},
        object={"area_centre_m": centre.tolist(), "area_yaw_deg": bearing_deg},
        workspace={"min_m": [*centre - 0.2, -0.1], "max_m": [*centre + 0.2, 0.3]},
        table={"min_m": [-1, -1], "max_m": [1, 1]},
    )


def test_what_was_stored_with_such_a_cell_still_opens(tmp_path):
    folder = shutil.copytree(find_policy("lift"), tmp_path / "policy")
    card = json.loads((folder / "policy.json").read_text())
    card["cell"]["workspace"]["max_m"] = [1.6, 0.3, 1.0]
    (folder / "policy.json").write_text(json.dumps(card))
    write_yaml(cell := Policy.load(folder).card.cell, tmp_path / "cell.yaml")
    assert load_stored_cell(tmp_path / "cell.yaml") == cell
    with pytest.raises(GraspError, match="hit the camera"):
        load_cell(tmp_path / "cell.yaml")


@pytest.mark.parametrize("short_rad", [0, 1e-9, 1e-4, 0.09, 0.11, 2])
def test_a_turn_is_measured_up_to_half_a_revolution(short_rad):
    axes = [*np.eye(3), *Rotation.random(10, rng=0).apply([1, 0, 0])]
    for axis, start in zip(axes, Rotation.random(len(axes), rng=1), strict=True):
        pose, goal = np.eye(4), np.eye(4)
        pose[:3, :3] = start.as_matrix()
        goal[:3, :3] = (Rotation.from_rotvec((np.pi - short_rad) * axis) * start).as_matrix()
        change = difference(pose, goal)
        assert np.linalg.norm(change) == pytest.approx(np.pi - short_rad)
        assert displace(pose, change) == pytest.approx(goal, abs=1e-7)


@pytest.mark.parametrize("signs", [(-1, -1, 1), (1, -1, -1), (-1, 1, -1)])
def test_a_camera_that_is_turned_half_round_does_not_fit(signs):
    turned = changed(LIFT, camera={"rotation": np.multiply(LIFT.camera.rotation, signs).tolist()})
    with pytest.raises(GraspError, match=r"camera\.rotation"):
        load_card("lift").require_fit(turned)


@pytest.mark.parametrize(
    ("policy", "changes", "named"),
    [
        ("lift", {"workspace": {"floor_margin_m": 0.015}}, "floor_margin_m"),
        ("lift", {"tool": {"adapter_m": 0.0439, "grip_point_m": 0.135}}, "tool"),
        ("bin-maps", {"workspace": {"floor_margin_m": 0.02}}, "floor_margin_m"),
        ("bin-maps", {"tray": {"divider_height_m": 0.06}}, "divider_height_m"),
    ],
)
def test_what_a_network_has_learnt_must_stay(policy, changes, named):
    card = load_card(policy)
    with pytest.raises(GraspError, match=named):
        card.require_fit(Cell.model_validate(merged(card.cell.model_dump(), changes, "test")))


def test_only_a_q_network_minds_a_floor_that_is_3_mm_higher():
    higher = {"floor_margin_m": 0.008}
    load_card("lift").require_fit(changed(LIFT, workspace=higher))
    (card := load_card("bin-maps")).require_fit(cell := changed(BIN, workspace=higher))
    with pytest.raises(GraspError, match="floor_margin_m"):
        card.model_copy(update={"network": NetworkShape(kind="q")}).require_fit(cell)
