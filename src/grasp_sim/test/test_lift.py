import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.robot.kinematics import tool_poses
from grasp_sim.randomization.dynamics import draw_dynamics
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.tasks.lift.teacher import teach
from grasp_sim.tasks.lift.worlds import CubeWorlds
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

CELL = load_cell()
ONE = np.zeros(1, int)


def make(count=1, place=None, **layout):
    task = Lift(CELL, count, layout=ActionLayout(**layout), rng=np.random.default_rng(0))
    task.reset(task.all)
    if place:
        dynamics = draw_dynamics(CELL, task.rng, 1, spread=0)
        dynamics["place"] = place
        task.worlds.reset(ONE, dynamics)
    return task


def finish(task, act=teach):
    worlds, lifted = task.all, 0
    while len(worlds):
        outcome = task.step(worlds, act(task, worlds))
        lifted, worlds = lifted + outcome.lifted.sum(), worlds[~outcome.over]
    return lifted


@pytest.mark.parametrize(
    "layout", [{}, {"axes": 6}, {"step_mode": "settle", "move_m": 0.05, "turn_rad": 0.5}]
)
def test_the_teacher_lifts(layout):
    task = make(60, **layout)
    assert finish(task) == 60
    assert (task.worlds.rise_m >= 0.05).all()


def test_three_axes_suffice_for_a_cube_that_lies_square():
    assert finish(make(place=(0.62, 0.1, 0.1), axes=3)) == 1


def test_a_lift_counts_only_after_a_second_aloft():
    task, aloft = make(), 0
    while not task.step(ONE, teach(task, ONE)).lifted[0]:
        aloft += task.worlds.rise_m[0] >= 0.05
    assert 10 <= aloft <= 14  # the second grip follows


def test_a_settled_decision_covers_its_whole_move():
    task = make(step_mode="settle", move_m=0.05)
    before = task.observe(ONE)["state"][0, :3]
    task.step(ONE, np.array([[1.0, -1, 1, 0, -1]]))
    assert task.observe(ONE)["state"][0, :3] - before == pytest.approx(
        [0.05, -0.05, 0.05], abs=5e-4
    )
    assert task.control_periods > 7


def test_a_fingertip_pressed_on_the_cube_is_a_halt():
    task = make(place=(0.672, 0.045, 0.0))
    assert finish(task, lambda *_: np.array([[0, 0, -1.0, 0, -1]])) == 0
    assert task.worlds.halt[0] == Halt.OBJECT
    assert task.worlds.touches[0].tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("joint", "change", "halt"), [(1, 0.2, Halt.TABLE), (6, 2.0, Halt.JOINT_LIMIT)]
)
def test_unguarded_targets_halt_the_arm(joint, change, halt):
    worlds = make(place=(0.6, 0.15, 0.0)).worlds
    for _ in range(60):
        worlds.targets[ONE] = CELL.home + change * np.eye(7)[joint]
        worlds.advance(ONE, 10)
    assert worlds.halt[0] == halt


def test_the_fingers_close_at_the_cells_speed_and_an_empty_grip_holds_nothing():
    worlds = CubeWorlds(CELL, 1)
    worlds.reset(ONE, draw_dynamics(CELL, np.random.default_rng(0), 1, spread=0))
    worlds.fingers.command(ONE, np.zeros(1))
    gaps = []
    for _ in range(10):
        worlds.targets[ONE] = CELL.home
        worlds.advance(ONE, 10)
        gaps.append(worlds.scenes[0, scene.OPENING])
    assert (gaps[1] - gaps[5]) / 0.4 == pytest.approx(0.12, rel=0.02)
    assert [value.item() for value in worlds.fingers.read(ONE)] == [0, True, False, False]


def test_a_drop_shows_only_on_a_second_grip():
    task = make()
    worlds, on_table = task.worlds, task.worlds.scenes.copy()
    finish(task)
    holding = worlds.fingers.read(ONE)
    worlds.engine.put_object(ONE, on_table)
    worlds.targets[ONE] = worlds.arm.joints.copy()
    worlds.advance(ONE, 50)
    assert holding.holding[0] and worlds.fingers.read(ONE) == holding and not worlds.gripped[0]
    worlds.fingers.command(ONE, np.zeros(1), again=True)
    for _ in range(8):
        worlds.targets[ONE] = worlds.arm.joints.copy()
        worlds.advance(ONE, 10)
    assert not worlds.fingers.read(ONE).holding[0]


def test_an_unstable_world_is_counted_and_the_others_go_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = make(8)
    task.worlds.engine.put_object(ONE, np.full((1, scene.SIZE), np.nan))
    outcome = task.step(task.all, teach(task, task.all))
    assert outcome.over.tolist() == [True] + [False] * 7
    assert task.unstable_count == 1 and np.isfinite(outcome.reward).all()
    task.reset(ONE)
    assert finish(task) == 8
    assert not list(tmp_path.iterdir())


def test_the_image_is_late_and_the_state_is_not():
    task = make(32)
    for _ in range(4):
        task.step(task.all, np.tile([0, 0, 1.0, 0, -1], (32, 1)))
    pictured = tool_poses(task.pictured(task.all)[:, :7].copy(), task.limits.chain)
    behind_m = task.observe(task.all)["state"][:, 2] - pictured[:, 2, 3]
    assert 0.001 < behind_m.min() < behind_m.max() / 2


def test_a_cube_that_nothing_touches_stays_at_rest():
    """With a loose solver one in fifty hopped by centimetres."""
    worlds, every = CubeWorlds(CELL, 200), np.arange(200)
    worlds.reset(every, worlds.sample_dynamics(np.random.default_rng(0), 200))
    for period in range(60):
        nod = 0.1 * (period // 6 % 2) * np.eye(7)[1]
        worlds.targets[every] = np.tile(CELL.home - nod, (200, 1))
        worlds.advance(every, 10)
        assert worlds.rise_m.max() < 1e-4
