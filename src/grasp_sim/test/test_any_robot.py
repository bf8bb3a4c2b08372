"""Every shipped arm and gripper, in each engine that takes them."""

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.tasks.published import Rules
from grasp_sim.tasks.factory import make_task
from grasp_sim.tasks.lift.teacher import teach


@pytest.mark.parametrize(("engine", "count"), [("mujoco", 32), ("bullet", 3)])
def test_the_teacher_lifts_the_cube(any_cell, engine, count):
    options = {"engine": engine, "look": "plain", "threads": 1, "rng": np.random.default_rng(0)}
    task = make_task(Rules(), any_cell, count, **options)
    task.reset(worlds := task.all)
    while len(worlds):
        worlds = worlds[~task.step(worlds, teach(task, worlds)).over]
    assert task.worlds.lifted.all() and not task.worlds.halt.any()


@pytest.mark.parametrize(("rules", "engine"), [("published", "mujoco"), ("cell", "robosuite")])
def test_the_published_system_keeps_to_its_own_robot(rules, engine):
    with pytest.raises(GraspError, match="only with the KUKA LBR iiwa 14 R820"):
        make_task(Rules(name=rules), load_cell("panda"), 1, engine=engine)


def test_one_arm_is_not_driven_by_the_cell_file_of_another():
    with pytest.raises(GraspError, match="has the Franka Emika Panda"):
        make_task(Rules(), load_cell("panda"), 1, stated=load_cell())
