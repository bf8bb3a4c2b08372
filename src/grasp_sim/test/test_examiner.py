"""The bullet engine, against the fast engine and against geometry."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.sensors.observation import project
from grasp_sim.randomization.looks import Look, Room, examiner_looks
from grasp_sim.tasks.lift import teacher
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene
from grasp_sim.world.devices import Halt

CELL = load_cell()
BARE = Look(room=Room(clutter=0, cables=0, glare=0, projector=0, blur_px=0), noise=0)


def started(count, look=BARE, engine="bullet"):
    task = Lift(CELL, count, look=look, engine=engine, threads=1, rng=np.random.default_rng(4))
    task.reset(task.all)
    return task


def test_the_teacher_lifts():
    task = started(4)
    worlds = task.all
    while len(worlds):
        worlds = worlds[~task.step(worlds, teacher.teach(task, worlds)).over]
    assert task.worlds.lifted.all()
    gaps, sizes = task.worlds.scenes[:, scene.OPENING], task.worlds.dynamics["half_size_m"]
    assert gaps == pytest.approx(2 * sizes[:, :2].mean(axis=1), abs=0.004)


def test_the_servos_lag_and_the_table_halts_the_arm():
    state, world = started(1).worlds, np.zeros(1, int)
    low = np.array([[0.5, 1.1, 0, -1.3, 0, 0.74, 0]])
    state.targets[world] = low
    state.advance(world, 30)
    assert 0.002 < state.arm.joints[0, 0] - state.joints[0, 0] < 0.02
    state.targets[world] = low
    state.advance(world, 150)
    assert state.halt[0] == Halt.TABLE


def test_the_cube_falls_where_the_miscalibrated_camera_puts_it():
    task = started(6)
    scenes = task.worlds.scenes.copy()
    scenes[:, 0] = 0.7  # the arm is out of the way
    images, cameras = task.picture(task.all, scenes) / 255, task.cameras.appearances["camera"]
    red = (images[..., 0] - images[..., 1]) / (images[..., 0] + 0.05)
    red = np.where((red > 0.15) & (images[..., 1] < 0.6), red, 0)
    red[:, :30] = 0
    found = [np.average(np.indices((84, 84)).reshape(2, -1), 1, each.ravel()) for each in red]
    errors = np.fliplr(found) + 0.5 - project(scenes[:, scene.OBJECT_POSITION], cameras, task.lens)
    assert np.abs(errors.mean(axis=0)).max() < 0.25 and np.abs(errors).max() < 0.6
    moved = cameras @ np.linalg.inv(CELL.camera.to_base)
    assert np.trace(moved[:, :3, :3], axis1=1, axis2=2) == pytest.approx(
        1 + 2 * np.cos(0.01745), abs=1e-5
    )
    assert np.linalg.norm(cameras[:, :3, 3] - CELL.camera.position_m, axis=1) == pytest.approx(0.01)


def test_its_depth_agrees_with_the_fast_engines():
    theirs, ours = started(1), started(1, "plain", "mujoco")
    ours.cameras.appearances["camera"] = theirs.cameras.appearances["camera"]
    shot = theirs.all, theirs.worlds.scenes, theirs.worlds.dynamics["half_size_m"]
    errors = (
        theirs.cameras.render_depth(*shot, theirs.rng) - ours.cameras.render_ground_truth(*shot)[0]
    )
    assert 0.005 < np.isnan(errors).mean() < 0.2 and np.nanmedian(np.abs(errors)) < 0.001
    assert (np.abs(errors) > 0.01).mean() < 0.04


def test_the_looks_run_from_bright_to_dark():
    images = {
        look: started(1, look).observe(np.zeros(1, int))["image"] for look in examiner_looks()
    }
    assert len(images) >= 6 and images["exam-bright"].mean() > 180
    red, green, _ = images["exam-dark"].mean(axis=(0, 1, 2))
    assert 1.3 * red < green < 50


@pytest.mark.parametrize(("engine", "look"), [("bullet", "heavy"), ("mujoco", "exam-dark")])
def test_training_and_the_examiner_share_no_look(engine, look):
    with pytest.raises(GraspError, match="bullet engine"):
        started(1, look, engine)
