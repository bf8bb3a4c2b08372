"""robosuite as an engine, and as the oracle for the translation, the reward and the camera."""

import os
import signal

import cv2
import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError
from grasp_core.robot.kinematics import difference, tool_poses
from grasp_core.sensors.observation import View
from grasp_core.tasks.published import Rules
from grasp_sim.engines.robosuite.engine import environment
from grasp_sim.processes import in_processes
from grasp_sim.tasks.factory import make_task
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.tasks.lift.teacher import teach

CELL = load_cell()
OSC = ActionLayout(move_m=0.05, turn_rad=0.5, response="osc", grip_steps=4, step_mode="settle")


def started(count, engine, rules="published", **options):
    options |= {"engine": engine, "threads": 1, "rng": np.random.default_rng(0)}
    task = make_task(Rules(name=rules), CELL, count, **options)
    task.reset(task.all)
    return task


def poses(task):
    return tool_poses(task.worlds.joints.copy(), task.limits.chain)


@pytest.mark.slow
def test_random_actions_move_the_grip_point_as_osc_pose_does():
    actions = np.random.default_rng(1).uniform(-1, 1, (14, 3, 5))
    actions[:4, :, 2] = 1  # clear of the cube
    steps = []
    for engine in ("mujoco", "robosuite"):
        task = started(3, engine, layout=OSC)
        for action in actions:
            before = poses(task)
            task.step(task.all, action)
            steps += map(difference, before, poses(task))
    ours, theirs = np.reshape(steps, (2, -1, 2, 3))
    apart_m, apart_rad = np.percentile(np.linalg.norm(ours - theirs, axis=2), 95, axis=0)
    assert apart_m < 0.003 and np.degrees(apart_rad) < 1.5
    assert np.linalg.norm(theirs[:, 0], axis=1).mean() > 0.012


def test_the_published_reward_is_robosuites_on_the_same_states():
    task, env, rewards = started(1, "mujoco", layout=OSC), environment(CELL, "OSC_POSE"), []
    for _ in range(90):
        reward = task.step(task.all, teach(task, task.all)).reward[0]
        env.show(task.worlds.scenes[0], task.worlds.dynamics["half_size_m"][0])
        rewards.append((reward, env.reward()))
    ours, theirs = np.transpose(rewards)
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert ours.min() < 0.2 and ((ours > 1 / 2.25) & (ours < 1)).any() and ours.max() == 1


@pytest.mark.parametrize("engine", ["mujoco", "robosuite"])
def test_the_published_arm_gives_way_when_it_presses_on_the_cube(engine):
    task = started(1, engine, layout=OSC)
    for step in range(30):
        sideways = 30 * task.misalignment(task.all)[0][0, :2]
        outcome = task.step(task.all, np.array([[*sideways, -(step > 15), 0, 1]]))
    assert task.worlds.touches[0, 2] and not outcome.terminated
    assert poses(task)[0, 2, 3] == pytest.approx(0.04 + 0.008, abs=0.005)


def test_the_cube_falls_on_the_same_pixel():
    centres = []
    for engine in ("mujoco", "robosuite"):
        task = started(6, engine, "cell", view=View.of(CELL))
        appearances = task.cameras.appearances  # keeps each world's random camera pose and zoom
        appearances["paints"], appearances["surface_colours"] = [[0] * 3] * 5 + [[1] * 3], 0
        appearances["lighting"], appearances["noise"] = (1, 0, 0, 0), 0
        for image in task.observe(task.all)["image"]:
            moments = cv2.moments(image[..., 0])
            centres.append(np.array([moments["m10"], moments["m01"]]) / moments["m00"])
    assert np.array(centres[:6]) == pytest.approx(np.array(centres[6:]), abs=0.25)


def test_the_teacher_lifts_behind_the_cabinet():
    task = Lift(CELL, 1, engine="robosuite", rng=np.random.default_rng(0))
    task.reset(task.all)
    while not (outcome := task.step(task.all, teach(task, task.all))).over:
        assert task.worlds.joints == pytest.approx(task.worlds.arm.joints, abs=0.002)
    assert outcome.lifted and task.worlds.fingers.read(task.all).holding


def test_a_dead_worker_is_replaced_and_its_work_done_again(tmp_path):
    def doubled(rows, lives=1):
        if rows[0] == 0 and len(list(tmp_path.iterdir())) < lives:
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return 2 * rows

    assert in_processes(doubled, np.arange(5), 2).tolist() == [0, 2, 4, 6, 8]
    assert len(list(tmp_path.iterdir())) == 1
    with pytest.raises(GraspError, match="died 3 times"):
        in_processes(lambda rows: doubled(rows, lives=99), np.arange(5), 2)
