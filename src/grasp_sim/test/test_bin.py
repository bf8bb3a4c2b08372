import gymnasium
import numpy as np
import pytest
import trimesh
from gymnasium.utils.env_checker import check_env

from grasp_core.cell import BIN_CELL, DEFAULT_CELL, check_cell, load_cell
from grasp_core.control.guard import Guard
from grasp_core.errors import GraspError
from grasp_core.files.settings import merged
from grasp_core.picking import Grasps, Picker
from grasp_core.policy import Policy
from grasp_core.robot.kinematics import pointing_down, solve
from grasp_core.tasks.tray_grid import ANGLES, REACH_M, TrayGrid
from grasp_sim.render.things import CLASSES
from grasp_sim.tasks.bin.heightmap import Heightmap
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.task import Bin
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

CELL = load_cell(BIN_CELL)
BAR = len(library(CELL).sets["train"]) - 200  # the first of the solids, a box
ONE = np.zeros(1, int)


def changed(**groups):
    return check_cell(merged(CELL.model_dump(), groups, "test"), "test")


def make(count=1, cell=CELL, **options):
    return Bin(cell, count, rng=np.random.default_rng(0), threads=1, **{"look": "plain"} | options)


def lay_out(task, place=None, divider_y=-0.1):
    """One bar along x at a place, or none; the other objects lie far beside the tray."""
    drawn = task.worlds.sample_dynamics(task.rng, len(task.all))
    drawn["contents"]["shapes"], drawn["contents"]["lengths_m"] = BAR, 0.06
    drawn["contents"]["divider"], drawn["masses_kg"] = (0.6, divider_y, 0), 0.05
    drawn["poses"] = [[1.0 + 0.15 * i, -0.4, 0.03, 1, 0, 0, 0] for i in range(5)]
    if place:
        drawn["poses"][:, 0, :2] = place
    task.reset(task.all)
    task.worlds.reset(task.all, drawn)
    task.worlds.come_to_rest(task.all)


def grasp(task, place, heading=0.0):
    picker = Picker(TrayGrid(task.cell), task.layout)
    wanted, rewards = Grasps(np.array([place]), np.array([heading]), np.ones(1)), []
    for _ in range(5):
        outcome = task.step(ONE, picker.toward(wanted, task.observe(ONE, False)["state"]))
        rewards.append(outcome.reward[0])
        if outcome.over[0]:
            break
    return outcome, rewards


def test_the_environment_keeps_gymnasiums_rules_and_ends_within_20_decisions():
    env = gymnasium.make("grasp/Bin-v0", terminate=True)
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0)
    stay = np.array([0, 0, 0, 0, -1, -1], np.float32)
    assert [env.step(stay)[3] for _ in range(20)] == [False] * 19 + [True]
    env.reset()
    assert env.step(stay * (1, 1, 1, 1, -1, 1))[1:4] == (0, True, False)


def test_a_policy_that_ends_its_episodes_feels_a_drop_at_height():
    env = gymnasium.make("grasp/Bin-v0", terminate=True, sensor="rgbd", look="plain")
    seen, policy, task = env.reset(seed=1)[0], Policy.load("bin-maps"), env.unwrapped.task
    in_the_tray, stay = task.worlds.scenes.copy(), np.array([0, 0, 0, 0, -1, 1], np.float32)
    while not task.worlds.lifted[0]:
        action = policy.act({name: each[None] for name, each in seen.items()})[0]
        seen, _, *over, _ = env.step(np.insert(action, 4, -1))
        assert not any(over)
    assert env.step(stay)[0]["state"][-1] == 1
    task.worlds.engine.put_object(task.all, in_the_tray)
    assert env.step(stay)[0]["state"][-1] == 0


def test_a_seed_gives_the_same_run_on_any_number_of_threads():
    def run(threads):
        envs = gymnasium.make_vec("grasp/Bin-v0", 8, threads=threads)
        envs.reset(seed=3)
        envs.action_space.seed(0)
        return [envs.step(envs.action_space.sample())[0]["image"] for _ in range(3)]

    assert np.array_equal(run(1), run(2))


def test_training_never_draws_an_unseen_shape():
    shelf = library(CELL)
    sizes = {name: len(rows) for name, rows in shelf.sets.items()}
    assert sizes["train"] >= 900 and sizes["test"] == 100 and sizes["household"] >= 9
    drawn = (
        make()
        .worlds.sample_dynamics(np.random.default_rng(0), 2000)["contents"]["shapes"]
        .astype(int)
    )
    seen = {shelf.shapes[row]["corners"].tobytes() for row in drawn.ravel()}
    assert len(seen) >= 900
    assert not seen & {shelf.shapes[row]["corners"].tobytes() for row in shelf.sets["unseen"]}


def test_objects_come_to_rest_in_the_tray_and_the_divider_moves():
    (task := make(24)).reset(task.all)
    places = scene.object_poses(task.worlds.scenes)[..., :3]
    inside = (np.abs(places[..., :2] - (0.6, 0)) < (0.165, 0.215)).all(axis=-1)
    assert inside.mean() > 0.95 and 0.003 < places[..., 2].min() < places[..., 2].max() < 0.11
    assert not task.worlds.halt.any() and not task.worlds.unstable.any()
    assert np.ptp(task.worlds.dynamics["contents"]["divider"][:, 1]) > 0.15


@pytest.mark.parametrize("engine", ["mujoco", "bullet"])
def test_a_bar_is_lifted_air_is_not_and_gripping_the_divider_fails(engine):
    task = make(engine=engine)
    lay_out(task, (0.62, 0.05))
    outcome, rewards = grasp(task, (0.62, 0.05))
    assert outcome.lifted[0] and rewards == [-0.05] * 3 + [1]
    assert task.worlds.scenes[0, scene.OBJECT_HEIGHT] > 0.15
    lay_out(task)
    assert not grasp(task, (0.62, 0.05))[0].over[0]
    lay_out(task)
    outcome, _ = grasp(task, (0.6, -0.1))
    assert not outcome.lifted[0]
    if engine == "mujoco":  # the examiner halts only once the pull is too strong
        assert outcome.terminated[0] and task.worlds.halt[0] == Halt.TRAY


@pytest.mark.parametrize("lean_m", [0.035, 0.0])
def test_no_action_brings_the_gripper_onto_a_wall(lean_m):
    """The judge is MuJoCo's collision detection, which knows nothing of the limits."""
    task = make(
        16, changed(tray={"wall_lean_m": lean_m, "divider_height_m": 0}, object={"area_yaw_deg": 5})
    )
    lay_out(task)
    engine, forces, guard = task.worlds.engine, [], Guard(task.limits)
    step = engine.step

    def watched(*arguments):
        forces.append((trace := step(*arguments)).force_n.max())
        return trace

    engine.step, lowest = watched, []
    for _ in range(10):
        task.step(task.all, task.rng.uniform((-1, -1, -1, -1, -1), (1, 1, 0.3, 1, 0.2), (16, 5)))
        lowest.append(task.observe(task.all, False)["state"][:, 2].min())
    assert max(forces) < 1 and not task.worlds.halt.any() and min(lowest) < 0.025

    def joints_at(y_m):
        goal = pointing_down(0.0)
        goal[:3, 3] = 0.6, y_m, 0.03
        return solve(solve(CELL.home, goal, task.limits.chain)[0], goal, task.limits.chain)[0]

    assert guard.refusal(joints_at(0.1), joints_at(0.1)) == ""
    assert task.limits.broken_by(joints_at(0.17)) == "below the height floor"


def test_the_true_grasps_are_across_the_bar_and_not_on_the_divider():
    lay_out(task := make(), (0.625, 0.055))
    grid = TrayGrid(CELL)
    maps = Heightmap(grid).grasps(task.worlds.scenes, task.worlds.props)[0]
    row, column, angle = np.unravel_index(maps[..., :ANGLES].argmax(), (*grid.shape, ANGLES))
    assert grid.to_base(grid.centres()[row, column]) == pytest.approx([0.625, 0.055], abs=0.011)
    assert angle == 0
    along_divider = np.abs(grid.centres()[..., 1] + 0.1) < 0.006
    assert not maps[along_divider, :ANGLES].any()
    assert maps[along_divider & (np.abs(grid.centres()[..., 0]) < 0.1), ANGLES:].all()


def test_the_drift_says_where_a_moved_camera_shows_an_object():
    lay_out(task := make(look="canonical"), (0.66, 0.1))
    grid, appearances = TrayGrid(CELL), task.cameras.appearances
    appearances["camera"][0, :3, 3] += (0.02, -0.02, 0)
    mask = task.cameras.render_ground_truth(ONE, task.worlds.scenes, task.worlds.props)[1][0]
    assert set(np.unique(mask)) == set(range(len(CLASSES)))
    shown = np.argwhere(mask == CLASSES.index("object")).mean(axis=0)[::-1] + 0.5
    (extrinsic_error,), true_m = (
        grid.extrinsic_errors(task.view, appearances["camera"], appearances["zoom"]),
        np.array([0.06, 0.1]),
    )
    plain, with_extrinsic_error = (
        grid.pixels(place, CELL.camera.to_base, task.lens)
        for place in (true_m, true_m + extrinsic_error @ [*true_m / REACH_M, 1])
    )
    assert np.linalg.norm(with_extrinsic_error - shown) < 1.5 < 3 < np.linalg.norm(plain - shown)


def test_a_labs_meshes_join_training_and_can_be_scored_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "mine").mkdir()
    trimesh.creation.box([30, 40, 50]).export(tmp_path / "mine" / "part.stl")
    (path := tmp_path / "cell.yaml").write_text(
        BIN_CELL.read_text().replace('meshes: ""', "meshes: mine")
    )
    cell = load_cell(path)
    (own,) = library(cell).sets["own"]
    shapes = make(cell=cell).worlds.sample_dynamics(np.random.default_rng(0), 200)["contents"][
        "shapes"
    ]
    assert 0.25 < (shapes == own).mean() < 0.35
    (task := make(cell=cell, objects="own")).reset(ONE)
    assert task.worlds.dynamics["contents"]["lengths_m"] == pytest.approx(0.05, abs=0.0051)
    assert task.observe(ONE)["image"].std() > 5


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: gymnasium.make("grasp/Bin-v0", cell=DEFAULT_CELL), "needs a cell with a tray"),
        (lambda: gymnasium.make("grasp/Lift-v0", cell=BIN_CELL), "without a tray"),
        (lambda: gymnasium.make("grasp/Bin-v0", objects="houshold"), "did you mean 'household'"),
        (lambda: gymnasium.make("grasp/Bin-v0", objects="own"), "tray.meshes"),
        (lambda: gymnasium.make("grasp/Bin-v0", engine="robosuite"), "has no cell with a tray"),
        (lambda: gymnasium.make("grasp/Bin-v0", step_mode="stream"), "settle"),
        (lambda: changed(tray={"drop_zone_m": [0.6, 0.22]}), "beyond the rim"),
        (lambda: changed(workspace={"max_m": [0.75, 0.36, 0.24]}), "to carry over the rim"),
    ],
)
def test_what_does_not_fit_is_refused(build, cause):
    with pytest.raises(GraspError, match=cause):
        build()
