"""The `warp` engine against the `mujoco` engine, on a GPU or else on Warp's CPU device."""

import gymnasium
import numpy as np
import pytest

from grasp_core.cell import BIN_CELL, load_cell
from grasp_core.sensors.observation import View
from grasp_sim import engines
from grasp_sim.engines.warp import engine as warp_engine
from grasp_sim.randomization.looks import load_look
from grasp_sim.render.cameras import make_cameras
from grasp_sim.tasks.bin.task import Bin
from grasp_sim.tasks.bin.worlds import TrayWorlds
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.tasks.lift.teacher import teach
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

BOTH = ("mujoco", "warp")
CELL = load_cell()


def started(kind, cell, count, **options):
    tasks = [kind(cell, count, engine=e, rng=np.random.default_rng(0), **options) for e in BOTH]
    for task in tasks:
        task.reset(task.all)
    return tasks


def test_warp_lifts_and_halts_as_mujoco_does():
    """The last world's fingers are sent 4 cm to one side, so one comes down on the cube."""
    tasks, worlds = started(Lift, CELL, 3), np.arange(3)
    while len(worlds):
        actions = teach(tasks[0], worlds)
        way_m = (
            tasks[0].misalignment(worlds)[0]
            + 0.046 * tasks[0].observe(worlds, False)["state"][:, 3:6]
        )
        aside = np.column_stack([way_m / 0.015, actions[:, 3], -np.ones(len(worlds))])
        aside[:, 2] *= np.linalg.norm(way_m[:, :2], axis=1) < 0.005
        actions[worlds == 2] = aside[worlds == 2]
        ours, theirs = (task.step(worlds, actions) for task in tasks)
        assert theirs.reward == pytest.approx(ours.reward, abs=0.05)
        worlds = worlds[~ours.over]
    for task in tasks:
        assert task.worlds.lifted.tolist() == [True, True, False]
        assert task.worlds.halt.tolist() == [Halt.NONE, Halt.NONE, Halt.OBJECT]
    assert tasks[1].worlds.scenes[:2, :11] == pytest.approx(
        tasks[0].worlds.scenes[:2, :11], abs=1e-3
    )


def test_warp_gives_each_tray_its_own_objects_and_divider():
    cell = load_cell(BIN_CELL)
    (task := Bin(cell, 2, rng=np.random.default_rng(0))).reset(task.all)
    dynamics, at_rest = task.worlds.dynamics.copy(), scene.object_poses(task.worlds.scenes)
    dynamics["poses"] = at_rest
    worlds = TrayWorlds(cell, 2, "warp")
    worlds.reset(task.all, dynamics)
    worlds.targets[task.all] = worlds.arm.joints
    worlds.advance(task.all, 15)  # time enough to fall 11 cm
    dividers_m = worlds.engine._rollouts._data.geom_xpos.numpy()[:, worlds.engine._divider, :2]
    assert dividers_m == pytest.approx(dynamics["contents"]["divider"][:, :2])
    assert not worlds.unstable.any()
    assert scene.object_poses(worlds.scenes)[..., :3] == pytest.approx(at_rest[..., :3], abs=0.006)


def test_contacts_that_warp_has_no_room_for_count_as_unstable(monkeypatch):
    for room, unstable in ((4, False), (2, True)):  # a cube rests on four corners
        task = started(Lift, CELL, 1)[1]
        monkeypatch.setattr(task.worlds.engine._rollouts._data, "naconmax", room)
        assert task.step(task.all, np.zeros((1, 5))).truncated.all() == unstable
        assert task.unstable_count == unstable


@pytest.mark.parametrize(("kind", "cell"), [(Lift, None), (Bin, BIN_CELL)])
def test_warp_draws_what_the_rasteriser_draws(kind, cell, monkeypatch):
    monkeypatch.setattr("grasp_sim.render.warp.cameras._MOST_SAMPLES", 2 * 168**2)  # two at a time
    cell, some, images = load_cell(cell), np.array([4, 0, 2]), []
    (task := kind(cell, 5, view=View.of(cell), rng=np.random.default_rng(3))).reset(task.all)
    for engine in BOTH:
        cameras = make_cameras(engine, cell, load_look("heavy"), task.lens, (84, 84), 5)
        rng, drawn = np.random.default_rng(1), []
        for worlds in (task.all, some):
            cameras.resample(worlds[:2] if drawn else worlds, rng)
            drawn.append(
                cameras.render(worlds, task.worlds.scenes[worlds], task.worlds.props[worlds], rng)
            )
        images.append(np.concatenate(drawn).astype(int))
    assert (np.abs(images[0] - images[1]) > 3).mean(axis=(1, 2, 3)).max() < 0.005


def test_warp_is_the_default_of_a_batch_only_with_a_gpu(monkeypatch, tmp_path):
    def engine_of(count):
        return type(gymnasium.make_vec("grasp/Lift-v0", count).task.worlds.engine)

    monkeypatch.setattr(engines, "_DRIVERS", [tmp_path])
    for has_gpu in (False, True):
        monkeypatch.setattr("torch.cuda.is_available", lambda answer=has_gpu: answer)
        assert (engine_of(2) is warp_engine.WarpEngine) == has_gpu
    assert engine_of(1) is not warp_engine.WarpEngine
