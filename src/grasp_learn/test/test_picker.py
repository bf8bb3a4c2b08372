"""The picker under the twin's own logic, judged by the simulated world's truth."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grasp_core.cell import check_cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.policy import Policy
from grasp_core.robot.kinematics import tool_pose
from grasp_core.twin.supervisor import Mode
from grasp_learn.algorithms.ranking.outcomes import OUTCOME, fit_ranking
from grasp_learn.algorithms.ranking.trainer import RankerTrainer
from grasp_learn.evaluation.rehearsal import Rehearsal
from grasp_learn.runs.recipe import load_recipe
from grasp_sim.tasks.bin.library import library
from grasp_sim.world import scene

WORLD = np.zeros(1, int)
BARE = {"tray": {"wall_height_m": 0, "floor_m": 0}}


def cell_with(count, changes=None):
    values = merged(load_cell("euro-box").model_dump(), changes or {}, "")
    return check_cell(merged(values, {"tray": {"count": count}}, ""), "")


def bench_with(places, changes=None, actual=None, policy="bin"):
    """Toy bricks of 6 cm, lying flat at those x, y and yaw."""
    cell, policy = cell_with(len(places), changes), Policy.load(policy)
    world = cell_with(len(places), actual) if actual else cell
    bench = Rehearsal(policy.card, cell, world, objects="train")
    bench.set_up(np.random.default_rng(0))
    bench.use(policy)
    worlds, shapes = bench.task.worlds, library(cell).shapes[library(cell).sets["train"]]
    sizes = np.ptp(shapes["corners"][:, 0], axis=1)
    is_box = (shapes["parts"] == 1) & (shapes["volume"] > 0.99 * sizes.prod(axis=1))
    row = np.where(is_box, np.abs(np.sort(sizes) - (0.4, 0.5, 1)).sum(axis=1), np.inf).argmin()
    dynamics = worlds.dynamics.copy()
    dynamics["contents"]["shapes"], dynamics["contents"]["lengths_m"] = row, 0.06
    dynamics["masses_kg"] = 0.05
    axes = np.eye(3)[np.argsort(-sizes[row])]
    axes[2] *= np.linalg.det(axes)
    for pose, (x, y, yaw) in zip(dynamics["poses"][0], places, strict=True):
        turn = Rotation.from_rotvec((0, 0, yaw)) * Rotation.from_matrix(axes)
        pose[:] = (
            x,
            y,
            world.floor_height_m + 0.03 * sizes[row].min(),
            *turn.as_quat(scalar_first=True),
        )
    worlds.reset(WORLD, dynamics)
    return bench


def until(bench, done):
    deadline_s = bench.now_s + 90
    bench.run(lambda: done() or bench.now_s > deadline_s)
    assert done(), bench.twin.reason


def places_of(bench):
    return scene.object_poses(bench.task.worlds.scenes[0])[:, :3]


def empty(bench):
    bench.twin.empty_bin()
    until(bench, lambda: bool(bench.twin.bin_outcome))
    assert not bench.task.worlds.halt[0]
    return bench.twin.bin_outcome


@pytest.mark.parametrize(
    ("changes", "actual"),
    [(None, {"object": {"area_centre_m": [0.59, -0.02], "area_yaw_deg": 2}}), (BARE, None)],
    ids=["nudged bin", "bare table"],
)
def test_one_command_empties_the_bin_into_the_drop_zone(changes, actual):
    bench = bench_with([(0.6, 0, 0.4), (0.52, 0.1, 2), (0.66, -0.12, 1)], changes, actual)
    assert (empty(bench), bench.twin.reason) == ("emptied", "the bin is empty")
    assert bench.twin.picked == 3 and np.abs(places_of(bench)[:, :2] - (0.58, 0.33)).max() < 0.12


def test_start_ends_holding_and_the_next_start_takes_another_object():
    bench, policy = bench_with([(0.6, -0.06, 0), (0.6, 0.08, 1)]), Policy.load("bin")
    for held in (1, 2):
        assert bench.run_episode(policy) == "lifted" and bench.task.worlds.lifted[0]
        assert (places_of(bench)[:, 1] > 0.22).sum() == held
        bench.wait(11)  # the drop zone is then looked at again
    bench.twin.home()
    until(bench, lambda: bench.twin.phase == "idle")
    assert bench.run_episode(policy) == "no_object", bench.twin.leftovers
    assert not bench.task.worlds.halt[0]


def test_an_object_is_let_go_just_over_the_table():
    bench = bench_with([(0.6, 0, 0)])
    bench.run_episode(Policy.load("bin"))
    bench.twin.home()
    until(bench, lambda: not bench.task.worlds.fingers.holding(WORLD)[0])
    assert 0.015 < places_of(bench)[0, 2] < 0.08


def test_a_lift_beside_a_wall_drifts_away_from_it():
    bench = bench_with([(0.6, 0.14, np.pi / 2)])
    bench.twin.start()
    until(bench, lambda: bench.task.worlds.fingers.holding(WORLD)[0])
    until(bench, lambda: bench.twin._motions.height_m > 0.1)
    tips_m = tool_pose(bench.task.worlds.joints[0], bench.cell.robot.to_grip_point)[:3, 3]
    assert tips_m[1] < bench.twin.proposal["pose"][1, 3] - 0.01 and places_of(bench)[0, 2] > 0.08


def test_a_stop_in_the_bin_holds_and_home_gets_out_without_a_touch():
    bench = bench_with([(0.7, 0.1, np.pi / 2)])
    bench.twin.empty_bin()
    until(bench, lambda: bench.twin._motions.height_m < 0.06)
    bench.twin.stop()
    bench.wait(0.5)
    stood = bench.task.worlds.joints.copy()
    bench.wait(1)
    assert bench.twin.bin_outcome == "stopped" and bench.task.worlds.joints == pytest.approx(stood)
    bench.twin.home()
    until(bench, lambda: bench.twin.phase != "homing")
    assert bench.twin.phase == "idle" and bench.task.worlds.peak_force_n[0] < 1


def test_with_no_good_grasp_it_pushes_an_object_along_a_wall():
    bench = bench_with([(0.505, 0.085, np.pi / 2)])
    planner = bench._policy.planner
    planner.propose = planner.pushes
    before = places_of(bench)[0].copy()
    bench.twin.empty_bin()
    until(
        bench, lambda: bench.twin.reason == "pushing objects apart" or bool(bench.twin.bin_outcome)
    )
    until(bench, lambda: bench.twin.reason != "pushing objects apart")
    moved = places_of(bench)[0] - before
    assert np.linalg.norm(moved) > 0.015 and moved[1] < 0 and bench.task.worlds.peak_force_n[0] < 10
    assert bench.twin.episode == 0  # a push is no attempt


def test_single_step_waits_before_each_pick_and_shadow_moves_nothing():
    bench = bench_with([(0.6, 0.0, 0.8)])
    bench.twin._mode = Mode(single_step=True)
    bench.twin.empty_bin()
    until(bench, lambda: bench.twin.next_step is not None)
    bench.wait(3)
    assert bench.twin.next_step.grip == "close" and bench.twin._motions.height_m > 0.15
    bench.twin.stop()
    bench.twin._mode, aside = Mode(shadow=True), bench.task.worlds.joints.copy()
    bench.twin.start()
    until(bench, lambda: bench.twin.decisions > 1)
    assert bench.task.worlds.joints == pytest.approx(aside)
    assert bench.twin.proposal["pose"][:2, 3] == pytest.approx((0.6, 0), abs=0.025)


def test_a_bin_that_is_far_from_its_place_is_a_fault_before_any_descent():
    bench = bench_with([(0.6, -0.1, 0)], actual={"camera": {"position_m": [0.7, 0, 1.5]}})
    assert empty(bench) == "fault" and "camera" in bench.twin.reason
    assert bench.twin._motions.height_m > 0.2


def test_the_twin_keeps_a_stepping_policy_off_an_object():
    policy, cell = Policy.load("bin-maps"), load_cell("tray")
    (bench := Rehearsal(policy.card, cell, objects="train")).set_up(np.random.default_rng(1))
    x, y, _ = places_of(bench)[places_of(bench)[:, 2].argmax()]

    def land_a_finger_on_it(seen):
        change = np.zeros((1, 6))
        change[0, :2] = (x, y + 0.046) - seen["state"][0, :2]
        change[0, 2] = -0.25 * (np.abs(change).max() < 0.002)
        return policy.card.action.encode(change, np.zeros(1, bool)), np.zeros(1, bool)

    policy.decide = land_a_finger_on_it
    assert bench.run_episode(policy) == "timeout"
    assert bench.task.worlds.peak_force_n[0] == 0 and bench.twin._motions.height_m < 0.09
    with pytest.raises(GraspError, match="only the picker"):
        bench.twin.empty_bin()


def test_the_picker_refuses_an_environments_observation():
    with pytest.raises(GraspError, match="bin-maps"):
        Policy.load("bin").act({})


def test_the_ranking_learns_which_grasps_lift_and_which_halt():
    rng, recipe = (
        np.random.default_rng(0),
        load_recipe("bin", ["network.channels=4", "batch=128", "replay=60"]),
    )
    outcomes, policy = np.zeros(512, OUTCOME), Policy(recipe.card(cell_with(1)))
    outcomes["features"] = rng.random(outcomes["features"].shape)
    outcomes["lifted"] = outcomes["features"][:, 0] < 0.5  # against the geometric ranking
    outcomes["halted"] = outcomes["features"][:, 1] > 0.8
    fit_ranking(
        policy.network, outcomes, 40, recipe.learning.model_copy(update={"learning_rate": 0.02})
    )
    lifts, halts = policy.rank(outcomes["patch"].copy(), outcomes["features"].copy())
    assert ((lifts > 0) == outcomes["lifted"]).mean() > 0.85
    assert halts[outcomes["halted"]].mean() > halts[~outcomes["halted"]].mean() + 1


def test_training_tries_grasps_and_resumes_with_their_outcomes():
    recipe = load_recipe("bin", ["samples=4", "look=plain"])
    trainer = RankerTrainer(recipe, cell_with(2), 0)
    metrics = trainer.round()
    assert trainer.samples >= 4 and 0 < metrics["episodes/lifted"] <= 1 and "loss/lift" in metrics
    (resumed := RankerTrainer(recipe, cell_with(2), 0, trainer.samples)).restore(trainer.state())
    assert resumed.state()["outcomes"].equal(trainer.state()["outcomes"])


@pytest.mark.parametrize(
    ("acceleration_rad_s2", "arm"),
    [(0.7, {}), (6.0, {}), (2.0, {"driver": "ros2_control", "stack": "lbr"})],
)
def test_the_gripper_rises_as_it_closes_however_the_arm_lags(acceleration_rad_s2, arm):
    bench = bench_with([(0.6, 0, 0)], {"arm": arm})
    worlds = bench.task.worlds
    worlds.dynamics["acceleration_rad_s2"] = acceleration_rad_s2
    worlds.reset(WORLD, worlds.dynamics.copy())
    bench.twin.start()
    until(bench, lambda: worlds.touches[0, :2].all())
    risen_m = bench.twin._motions.height_m - bench.twin.proposal["pose"][2, 3]
    before_m = bench.twin._motions.height_m
    until(bench, lambda: worlds.fingers.holding(WORLD)[0])
    assert 0.002 < risen_m < 0.008 and bench.twin._motions.height_m > before_m + 0.003


ON_UR = {"arm": {"driver": "ros2_control", "stack": "ur"}}


def test_with_force_it_backs_out_of_an_object_that_the_camera_does_not_show():
    slowly = ON_UR | {"workspace": {"slow_speed_m_s": 0.005, "slow_height_m": 0.05}}
    bench = bench_with([(0.6, 0.0, 0), (0.6, 0.035, 0)], slowly)
    worlds, capture = bench.task.worlds, bench.capture

    def without_the_second():
        true = worlds.scenes.copy()
        scene.take_away(scene.object_poses(worlds.scenes)[0], np.array([False, True]))
        seen, worlds.scenes[:] = capture(), true
        return seen

    bench.capture = without_the_second
    assert bench.run_episode(Policy.load("bin")) == "missed" and 10 < worlds.peak_force_n[0] < 40
    assert bench.twin._motions.height_m > 0.1 and not worlds.force_n.any()


@pytest.mark.parametrize(("mass_kg", "outcome"), [(1.0, "lifted"), (2.0, "missed")])
def test_with_force_it_lets_go_of_a_lift_that_pulls_too_hard(mass_kg, outcome):
    bench = bench_with([(0.6, 0, 0)], ON_UR)
    worlds = bench.task.worlds
    worlds.dynamics["masses_kg"], worlds.dynamics["pad_friction"] = mass_kg, 1.0
    worlds.reset(WORLD, worlds.dynamics.copy())
    assert bench.run_episode(Policy.load("bin")) == outcome and not worlds.halt[0]
    assert outcome == "lifted" or bench.twin._robot.gripper.opening_m > 0.035


def test_with_force_a_touch_on_the_way_home_is_a_fault_after_it_has_backed_off():
    bench = bench_with([(0.6, 0, 0)], ON_UR)
    bench.run_episode(Policy.load("bin"))
    bench.twin.home()
    until(bench, lambda: not bench.is_gripping)
    until(bench, lambda: bench.task.worlds.joints[0, 0] < 0.3)
    worlds, step = bench.task.worlds, bench.task.worlds.advance

    def against_a_hand(*arguments):
        step(*arguments)
        worlds.force_n[0, 1] = 12.0 * (worlds.joints[0, 0] < 0.25)

    worlds.advance = against_a_hand
    until(bench, lambda: bench.twin.phase != "homing")
    assert "touched something, with 12 N" in bench.twin.reason and worlds.joints[0, 0] > 0.25
