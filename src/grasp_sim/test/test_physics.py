"""Loose objects in both engines, against textbook answers. Gravity is tilted to make a slope."""

import weakref

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from grasp_core.cell import check_cell, load_cell
from grasp_core.files.settings import merged
from grasp_core.robot.kinematics import pointing_down, rotation, solve_along_line
from grasp_sim.engines.bullet import engine as bullet
from grasp_sim.engines.bullet import model
from grasp_sim.tasks.bin.library import library
from grasp_sim.tasks.bin.worlds import TrayWorlds
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt
from grasp_sim.world.worlds import worlds_of

G, ONE = 9.81, np.zeros(1, int)
both_engines = pytest.mark.parametrize("engine", ["mujoco", "bullet"])


def changed(name, **groups):
    return check_cell(merged(load_cell(name).model_dump(), groups, "test"), "test")


CELL = changed("tray", tray={"count": 1, "divider_height_m": 0})


@pytest.fixture
def on_a_slope():
    """How far (m) a part goes downhill in 0.3 s, and how far (°) it turns."""

    def run(engine, name, turn, height_m, degrees, friction):
        worlds, parts = TrayWorlds(CELL, 1, engine), library(CELL)
        row = next(row for row in parts.sets["parts"] if parts.objects["name"][row] == name)
        drawn = worlds.sample_dynamics(np.random.default_rng(0), 1)
        drawn["contents"]["shapes"], drawn["contents"]["lengths_m"] = (
            row,
            parts.shapes["length_m"][row, 0],
        )
        drawn["masses_kg"], drawn["table_friction"] = parts.objects["mass_kg"][row], friction
        drawn["poses"] = (
            0.6,
            -0.12,
            CELL.floor_height_m + height_m,
            *turn.as_quat(scalar_first=True),
        )
        worlds.reset(ONE, drawn)
        worlds.advance(ONE, 30)
        start, down = (
            worlds.scenes[0].copy(),
            Rotation.from_euler("x", degrees, degrees=True).apply([0, 0, -G]),
        )
        if engine == "mujoco":
            worlds.engine._rollouts._models[0].opt.gravity = down
        else:
            bullet._simulator(worlds.engine._simulator(), CELL).bullet.setGravity(*down)
        worlds.engine.put_object(ONE, start[None] + 1e-9)  # wakes it
        worlds.advance(ONE, 30)
        before, after = (
            Rotation.from_quat(each[scene.OBJECT_QUATERNION], scalar_first=True)
            for each in (start, worlds.scenes[0])
        )
        return worlds.scenes[0, 9] - start[9], np.degrees((after * before.inv()).magnitude())

    yield run
    bullet._simulator.cache_clear()


@both_engines
def test_a_can_rolls_as_a_solid_cylinder_does(on_a_slope, engine):
    moved_m, turned_deg = on_a_slope(engine, "can_330ml_full", Rotation.identity(), 0.033, 12, 0.6)
    assert moved_m == pytest.approx(2 / 3 * G * np.sin(np.radians(12)) * 0.3**2 / 2, rel=0.15)
    assert np.radians(turned_deg) * 0.033 == pytest.approx(moved_m, rel=0.06)


@both_engines
def test_a_block_on_its_end_tips_at_the_angle_of_its_diagonal(on_a_slope, engine):
    upright, tips_deg = (
        Rotation.from_euler("yz", [90, 90], degrees=True),
        np.degrees(np.arctan(25 / 60)),
    )
    assert on_a_slope(engine, "block_aluminium", upright, 0.03, tips_deg - 2, 1.0)[1] < 1
    assert on_a_slope(engine, "block_aluminium", upright, 0.03, tips_deg + 2, 1.0)[1] > 20


@both_engines
def test_a_block_slips_at_the_friction_limit(on_a_slope, engine):
    flat, slips_deg = Rotation.identity(), np.degrees(np.arctan(0.4))
    assert abs(on_a_slope(engine, "block_aluminium", flat, 0.0125, slips_deg - 2, 0.4)[0]) < 0.001
    slope = np.radians(slips_deg + 6)
    moved_m = on_a_slope(engine, "block_aluminium", flat, 0.0125, slips_deg + 6, 0.4)[0]
    assert moved_m == pytest.approx(
        G * (np.sin(slope) - 0.4 * np.cos(slope)) * 0.3**2 / 2, rel=0.12
    )


@both_engines
def test_a_wrist_that_meets_a_deep_bins_wall_halts_the_arm(engine):
    """The gripper leans into the bin, and stays clear of everything itself."""
    cell = changed(
        "euro-box",
        object={"area_centre_m": [0.55, 0.0], "area_size_m": [0.2, 0.3]},
        tray={"count": 1, "wall_height_m": 0.29},
        workspace={"min_m": [0.37, -0.25, -0.1], "max_m": [0.75, 0.36, 0.5]},
        arm={"home_rad": [0, 0.5, 0, -0.85, 0, 1.79, 0]},
    )
    worlds = TrayWorlds(cell, 1, engine)
    drawn = worlds.sample_dynamics(np.random.default_rng(0), 1)
    scene.take_away(drawn["poses"], np.ones((1, 1), bool))

    def joints_at(lean_rad):
        goal = rotation(-lean_rad, 0.0, 0.0) @ pointing_down(np.pi / 2)
        goal[:3, 3] = 0.55, 0.0, 0.04
        return solve_along_line(cell.home, goal, cell.robot.to_grip_point)[0]

    drawn["joints"] = joints_at(0.0)
    worlds.reset(ONE, drawn)
    for lean_rad, halt in (
        (0.2, Halt.NONE),
        (0.6, Halt.TRAY if engine == "bullet" else Halt.OBJECT),
    ):
        worlds.targets[0] = joints_at(lean_rad)
        for _ in range(20):
            worlds.advance(ONE, 10)
        assert worlds.halt[0] == halt


@pytest.mark.parametrize(("engine", "count"), [("mujoco", 12), ("bullet", 2)])
def test_filling_never_touches_the_arm(engine, count, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    trimesh.creation.box([100, 100, 100]).export(tmp_path / "large.stl")
    worlds = TrayWorlds(changed("tray", tray={"count": 10}), count, engine, objects=str(tmp_path))
    assert "large.stl cannot be picked: it is at least 100 mm wide" in capsys.readouterr().err
    worlds.reset(every := np.arange(count), worlds.sample_dynamics(np.random.default_rng(0), count))
    worlds.come_to_rest(every)
    worlds.advance(every, 50)
    assert not (worlds.halt.any() or worlds.touches.any() or worlds.unstable.any())
    assert (~scene.is_absent(scene.object_poses(worlds.scenes))).sum() > 6 * count


def test_thirty_parts_come_to_rest_in_a_euro_box():
    cell = changed("euro-box", tray={"count": 30})
    worlds = TrayWorlds(cell, 1, objects="parts")
    worlds.reset(ONE, worlds.sample_dynamics(np.random.default_rng(0), 1))
    worlds.come_to_rest(ONE)
    before = scene.object_poses(worlds.scenes[0]).copy()
    worlds.advance(ONE, 50)
    assert cell.task.is_inside(before[:, :2]).sum() >= 28 and not worlds.unstable[0]
    assert (
        np.median(np.abs(scene.object_poses(worlds.scenes[0]) - before)[:, :3].max(axis=1)) < 0.001
    )


def test_a_full_bullet_client_is_closed_and_its_successor_steps_alike(monkeypatch):
    def poured():
        worlds = TrayWorlds(load_cell("tray"), 1, "bullet")
        worlds.reset(ONE, worlds.sample_dynamics(np.random.default_rng(0), 1))
        for _ in range(3):
            worlds.advance(ONE, 10)
        return worlds.scenes, bullet._simulator(worlds.engine._simulator(), worlds.cell).bullet

    usual, client = poured()
    first = weakref.ref(client)
    del client
    monkeypatch.setattr(model, "_MOST_KEPT_KB", 0)
    assert poured()[0] == pytest.approx(usual, abs=1e-4)
    assert first() is None


@both_engines
def test_a_held_cube_pulls_the_robot_down_with_its_weight(engine):
    cell = load_cell()
    worlds = worlds_of(cell)(cell, 1, engine)
    drawn = worlds.sample_dynamics(np.random.default_rng(0), 1, (0.6, 0.0, 0.0))
    drawn["mass_kg"], goal = 0.5, pointing_down(0.0)
    goal[:3, 3] = 0.6, 0.0, 0.025
    drawn["joints"] = solve_along_line(cell.home, goal, cell.robot.to_grip_point)[0]
    worlds.reset(ONE, drawn)
    worlds.fingers.command(ONE, np.zeros(1))
    for height_m in (0.025, 0.06):
        goal[2, 3] = height_m
        worlds.targets[0] = solve_along_line(cell.home, goal, cell.robot.to_grip_point)[0]
        for _ in range(15):
            worlds.advance(ONE, 10)
    assert worlds.force_n[0] == pytest.approx([0, 0, -0.5 * G], abs=0.3)
